{{/* Each service's port, the services that it calls, and what it uses outside the release. */}}
{{- define "cairn.topology" -}}
gateway: {port: 7700, public: true, calls: [identity, memory, search], uses: [otlp]}
portal: {port: 7701, public: true, calls: [identity, memory, search], uses: [otlp]}
identity: {port: 7710, calls: [], uses: [database, oidc, otlp]}
memory: {port: 7711, calls: [], uses: [database, kafka, otlp]}
search: {port: 7712, calls: [embedder], uses: [database, otlp]}
embedder: {port: 7713, calls: [], uses: [database, kafka, models, otlp]}
mirror: {port: 7714, calls: [], uses: [database, kafka, git, otlp]}
{{- /* These two are optional, and on when they have a login. They make and take no call, so they have no certificate. */}}
{{- if .Values.database.logins.comparer }}
comparer: {port: 7715, isolated: true, calls: [], uses: [database, kafka, models, otlp]}
{{- end }}
{{- if .Values.database.logins.notifier }}
notifier: {port: 7716, isolated: true, calls: [], uses: [database, kafka, webhooks, smtp, otlp]}
{{- end }}
{{- end }}

{{- define "cairn.metricsPort" }}9464{{ end }}

{{- define "cairn.prefix" -}}
{{- $prefix := contains "cairn" .Release.Name | ternary .Release.Name (printf "%s-cairn" .Release.Name) -}}
{{- if gt (len $prefix) 50 }}{{ fail "The release's name is too long for its Services: use at most 44 characters." }}{{ end -}}
{{- $prefix -}}
{{- end }}

{{/* The templates below take (list $ COMPONENT). */}}

{{- define "cairn.name" }}{{ include "cairn.prefix" (first .) }}-{{ last . }}{{ end }}

{{- define "cairn.selector" -}}
app.kubernetes.io/name: cairn
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "cairn.labels" -}}
{{- $root := first . -}}
{{ include "cairn.selector" . }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: cairn-{{ $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "cairn.metadata" -}}
name: {{ include "cairn.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "cairn.labels" . | nindent 2 }}
{{- end }}

{{/* A service's values, over the defaults. */}}
{{- define "cairn.values" -}}
{{- $values := (first .).Values -}}
{{- mergeOverwrite (deepCopy $values.defaults) (get $values.services (last .) | default dict) | toYaml -}}
{{- end }}

{{- define "cairn.loginSecret" -}}
{{- (get (first .).Values.database.logins (last .)).existingSecret | default (printf "%s-db" (include "cairn.name" .)) -}}
{{- end }}

{{- define "cairn.tlsSecret" -}}
{{- $tls := (first .).Values.tls -}}
{{- eq $tls.source "existing" | ternary (get $tls.secrets (last .)) (printf "%s-tls" (include "cairn.name" .)) -}}
{{- end }}

{{/* For what the migration needs, which must exist before the rest of the release does. */}}
{{- define "cairn.beforeMigration" -}}
helm.sh/hook: pre-install,pre-upgrade
helm.sh/hook-weight: "-1"
helm.sh/hook-delete-policy: before-hook-creation
{{- end }}
