{{- $services := list }}
{{- range $name, $service := include "cairn.topology" . | fromYaml }}
{{- if not $service.isolated }}{{ $services = append $services $name }}{{ end }}
{{- end }}

{{- if eq .Values.tls.source "generated" }}
{{- /* A hook makes the Secrets, since a key made here would be another at each rendering. */}}
{{- $it := list $ "certificates" }}
{{- $names := list }}
{{- $args := list "admin" "certificates" "--release" .Release.Name }}
{{- range $services }}
{{- $names = append $names (include "cairn.tlsSecret" (list $ .)) }}
{{- $args = append $args (printf "%s=%s" . (last $names)) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cairn.metadata" $it | nindent 2 }}
  annotations: {{- include "cairn.beforeMigration" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cairn.metadata" $it | nindent 2 }}
  annotations: {{- include "cairn.beforeMigration" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson $names }}, verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cairn.metadata" $it | nindent 2 }}
  annotations: {{- include "cairn.beforeMigration" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "cairn.name" $it }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "cairn.name" $it }}, namespace: {{ .Release.Namespace | quote }}}
---
{{- $values := set (deepCopy .Values.defaults) "resources" .Values.migration.resources }}
{{- $pod := dict "root" $ "name" "certificates" "values" $values "secrets" dict "callsKubernetes" true }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "cairn.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int .Values.migration.activeDeadlineSeconds }}
  template:
    metadata:
      labels: {{ merge (include "cairn.selector" $it | fromYaml) .Values.defaults.podLabels | toJson }}
      {{- with .Values.defaults.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      restartPolicy: Never
      {{- include "cairn.pod" $pod | nindent 6 }}
      containers:
        - {{- include "cairn.container" $pod | nindent 10 }}
          args: {{ toJson $args }}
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
