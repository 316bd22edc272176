{{- /* A rule with no peers would allow everyone, so an empty list makes no rule. Takes (list KEY PEERS PORTS). */}}
{{- define "cairn.rule" }}
{{- if index . 1 }}
{{- if not (last .) }}{{ fail "A networkPolicy entry has no ports, which would allow them all." }}{{ end }}
- {{ first . }}: {{ index . 1 | toJson }}
  ports:
    {{- range last . }}
    - {port: {{ int . }}, protocol: TCP}
    {{- end }}
{{- end }}
{{- end }}

{{- define "cairn.dnsRule" }}
- to: {{ toJson .Values.networkPolicy.dns.to }}
  ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}

{{- define "cairn.peer" }}
podSelector:
  matchLabels: {{- include "cairn.selector" . | nindent 4 }}
{{- end }}

{{- $policy := deepCopy .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $_ := set $policy.database "ports" (list .Values.database.port) }}
{{- $needs := dict "ingress.from" $policy.ingress.from "dns.to" $policy.dns.to "database.to" $policy.database.to }}
{{- if .Values.kafka.brokers }}{{ $_ = set $needs "kafka.to" $policy.kafka.to }}{{ end }}
{{- if .Values.oidc.issuer }}{{ $_ = set $needs "oidc.to" $policy.oidc.to }}{{ end }}
{{- if .Values.mirror.existingSecret }}{{ $_ = set $needs "git.to" $policy.git.to }}{{ end }}
{{- if .Values.database.logins.notifier }}
{{- if .Values.mail.existingSecret }}{{ $_ = set $needs "smtp.to" $policy.smtp.to }}{{ else }}{{ $_ = set $needs "webhooks.to" $policy.webhooks.to }}{{ end }}
{{- end }}
{{- if .Values.telemetry.otlpEndpoint }}{{ $_ = set $needs "otlp.to" $policy.otlp.to }}{{ end }}
{{- if .Values.monitoring.serviceMonitors }}{{ $_ = set $needs "scraping.from" $policy.scraping.from }}{{ end }}
{{- range $key, $peers := $needs }}
{{- if not $peers }}{{ fail (printf "networkPolicy.%s is empty, which would block traffic that these values need." $key) }}{{ end }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "cairn.metadata" (list $ "deny-all") | nindent 2 }}
spec:
  {{- include "cairn.peer" (list $ "") | indent 2 }}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cairn.metadata" (list $ "migration") | nindent 2 }}
  annotations: {{- include "cairn.beforeMigration" . | nindent 4 }}
spec:
  {{- include "cairn.peer" (list $ "migration") | indent 2 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "cairn.dnsRule" $ | indent 4 }}
    {{- include "cairn.rule" (list "to" $policy.database.to $policy.database.ports) | indent 4 }}
{{- if eq .Values.tls.source "generated" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cairn.metadata" (list $ "certificates") | nindent 2 }}
  annotations: {{- include "cairn.beforeMigration" . | nindent 4 }}
spec:
  {{- include "cairn.peer" (list $ "certificates") | indent 2 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        {{- range required "networkPolicy.apiServer needs ports." $policy.apiServer.ports }}
        - {port: {{ int . }}, protocol: TCP}
        {{- end }}
      {{- with $policy.apiServer.to }}
      to: {{ toJson . }}
      {{- end }}
{{- end }}
{{- $topology := include "cairn.topology" . | fromYaml }}
{{- range $name, $service := $topology }}
{{- $callers := $service.public | default false | ternary $policy.ingress.from list }}
{{- range $caller, $other := $topology }}
{{- if has $name $other.calls }}{{ $callers = append $callers (include "cairn.peer" (list $ $caller) | fromYaml) }}{{ end }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "cairn.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- include "cairn.peer" (list $ $name) | indent 2 }}
  policyTypes: [Ingress, Egress]
  {{- if or $callers $policy.scraping.from }}
  ingress:
    {{- include "cairn.rule" (list "from" $callers (list $service.port)) | indent 4 }}
    {{- include "cairn.rule" (list "from" $policy.scraping.from (list (include "cairn.metricsPort" $))) | indent 4 }}
  {{- end }}
  egress:
    {{- include "cairn.dnsRule" $ | indent 4 }}
    {{- range $service.calls }}
    {{- include "cairn.rule" (list "to" (list (include "cairn.peer" (list $ .) | fromYaml)) (list (get $topology .).port)) | indent 4 }}
    {{- end }}
    {{- range $service.uses }}
    {{- include "cairn.rule" (list "to" (get $policy .).to (get $policy .).ports) | indent 4 }}
    {{- end }}
{{- end }}
{{- end }}
