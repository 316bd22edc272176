{{- $services := list }}
{{- range $name, $service := include "cairn.topology" . | fromYaml }}
{{- if not $service.isolated }}{{ $services = append $services $name }}{{ end }}
{{- end }}

{{- if eq .Values.tls.source "generated" }}
{{- /* The authority's key is kept nowhere, so if one certificate is missing, all are made anew. */}}
{{- $data := dict }}
{{- range $name := $services }}
{{- with lookup "v1" "Secret" $.Release.Namespace (include "cairn.tlsSecret" (list $ $name)) }}{{ $_ := set $data $name .data }}{{ end }}
{{- end }}
{{- if ne (len $data) (len $services) }}
{{- $authority := genCA (include "cairn.name" (list $ "authority")) 3650 }}
{{- range $services }}
{{- $made := genSignedCert (printf "cairn-%s" .) nil (list (printf "cairn-%s" .)) 3650 $authority }}
{{- $_ := set $data . (dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) "ca.crt" (b64enc $authority.Cert)) }}
{{- end }}
{{- end }}
{{- range $services }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "cairn.tlsSecret" (list $ .) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "cairn.labels" (list $ .) | nindent 4 }}
data: {{- get $data . | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- if eq .Values.tls.source "certManager" }}
{{- /* A shared issuer would let any other workload ask for the name cairn-gateway. */}}
{{- $authority := include "cairn.name" (list $ "authority") }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "cairn.metadata" (list $ "self-signed") | nindent 2 }}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "cairn.metadata" (list $ "authority") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $authority }}
  secretName: {{ $authority }}
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: {{ include "cairn.name" (list $ "self-signed") }}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "cairn.metadata" (list $ "authority") | nindent 2 }}
spec:
  ca: {secretName: {{ $authority }}}
{{- range $services }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "cairn.metadata" (list $ .) | nindent 2 }}
spec:
  commonName: cairn-{{ . }}
  dnsNames: [cairn-{{ . }}]
  usages: [digital signature, server auth, client auth]
  secretName: {{ include "cairn.tlsSecret" (list $ .) }}
  duration: 720h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: {{ $authority }}}
{{- end }}
{{- end }}
