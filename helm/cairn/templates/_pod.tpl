{{/* What all pods share. Takes (dict "root" $ "name" COMPONENT "values" ITS_VALUES "secrets" FOLDER_TO_SECRET). */}}
{{- define "cairn.pod" -}}
serviceAccountName: {{ include "cairn.name" (list .root .name) }}
automountServiceAccountToken: {{ .callsKubernetes | default false }}
enableServiceLinks: false  {{- /* they would arrive as CAIRN_* variables */}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key, $value := pick .values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
volumes:
  - {name: scratch, emptyDir: {sizeLimit: {{ .values.scratchSize | quote }}}}
  {{- range $folder, $secret := .secrets }}
  - name: {{ $folder }}
    secret:
      secretName: {{ $secret | quote }}
      defaultMode: 288  {{- /* 0440 */}}
      {{- if hasSuffix "-ca" $folder }}
      {{- /* An operator's CA Secret can hold the authority's key too. */}}
      items: [{key: ca.crt, path: ca.crt}]
      {{- end }}
  {{- end }}
{{- end }}

{{- define "cairn.container" -}}
{{- $image := .root.Values.image -}}
name: {{ .name }}
image: {{ printf "%s:%s" $image.repository (coalesce .tag $image.tag .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ toJson .values.resources }}
volumeMounts:
  - {name: scratch, mountPath: /tmp}
  {{- range $folder, $_ := .secrets }}
  - {name: {{ $folder }}, mountPath: /etc/cairn/{{ $folder }}, readOnly: true}
  {{- end }}
{{- end }}

{{/*
A container's env, with each name once. Takes (dict "root" $ "plain" NAME_TO_VALUE "secret" NAME_TO_[SECRET, KEY]
"extra" ENV_LIST). The chart's own values give way to `settings`, and those to `extra`.
*/}}
{{- define "cairn.env" -}}
{{- $all := dict -}}
{{- range $name, $value := mergeOverwrite (deepCopy .plain) .root.Values.settings }}
{{- /* toString would write a large number with an exponent. */}}
{{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
{{- if $text }}{{ $_ := set $all $name (dict "name" $name "value" $text) }}{{ end }}
{{- end }}
{{- range $name, $source := .secret }}
{{- $_ := set $all $name (dict "name" $name "valueFrom" (dict "secretKeyRef" (dict "name" (first $source) "key" (last $source)))) }}
{{- end }}
{{- range .extra }}{{ $_ := unset $all .name }}{{ end -}}
- {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
{{- range $all }}
- {{ toJson . }}
{{- end }}
{{- range .extra }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Adds the database to a pod's "plain", "secret" and "secrets". libpq reads the login, so no password needs escaping. */}}
{{- define "cairn.useDatabase" -}}
{{- $db := .root.Values.database -}}
{{- $url := printf "host=%s port=%d dbname=%s sslmode=%s" $db.host (int $db.port) $db.name $db.sslMode -}}
{{- $_ := set .plain "CAIRN_DATABASE_URL" $url -}}
{{- if $db.caSecret -}}
{{- $_ = set .secrets "database-ca" $db.caSecret -}}
{{- $_ = set .plain "PGSSLROOTCERT" "/etc/cairn/database-ca/ca.crt" -}}
{{- else if eq $db.sslMode "verify-full" -}}
{{- $_ = set .plain "PGSSLROOTCERT" "/etc/ssl/certs/ca-certificates.crt" -}}
{{- end -}}
{{- $login := include "cairn.loginSecret" (list .root .name) -}}
{{- $_ = set .secret "PGUSER" (list $login "username") -}}
{{- $_ = set .secret "PGPASSWORD" (list $login "password") -}}
{{- end }}

{{- define "cairn.useKafka" -}}
{{- $kafka := .root.Values.kafka -}}
{{- $client := get $kafka.clients .name | default dict -}}
{{- $_ := set .plain "CAIRN_KAFKA_BROKERS" $kafka.brokers -}}
{{- $_ = set .plain "CAIRN_KAFKA_TOPIC" $kafka.topic -}}
{{- $_ = set .plain "CAIRN_KAFKA_SECURITY_PROTOCOL" $kafka.securityProtocol -}}
{{- if $kafka.caSecret -}}
{{- $_ = set .secrets "kafka-ca" $kafka.caSecret -}}
{{- $_ = set .plain "CAIRN_KAFKA_CA_FILE" "/etc/cairn/kafka-ca/ca.crt" -}}
{{- end -}}
{{- if $client.certificateSecret -}}
{{- $_ = set .secrets "kafka" $client.certificateSecret -}}
{{- $_ = set .plain "CAIRN_KAFKA_CERT_FILE" "/etc/cairn/kafka/user.crt" -}}
{{- $_ = set .plain "CAIRN_KAFKA_KEY_FILE" "/etc/cairn/kafka/user.key" -}}
{{- end -}}
{{- if hasPrefix "SASL" $kafka.securityProtocol -}}
{{- $_ = set .plain "CAIRN_KAFKA_SASL_MECHANISM" (required "SASL needs kafka.saslMechanism." $kafka.saslMechanism) -}}
{{- $_ = set .plain "CAIRN_KAFKA_SASL_USERNAME" (required (printf "SASL needs kafka.clients.%s.username." .name) $client.username) -}}
{{- $_ = set .secret "CAIRN_KAFKA_SASL_PASSWORD" (list $client.passwordSecret "password") -}}
{{- end -}}
{{- end }}

{{/* The spec of a pod that holds the owner's login. Takes (list $ COMMAND_LINES). */}}
{{- define "cairn.ownerPod" -}}
{{- $root := first . -}}
{{- $values := set (deepCopy $root.Values.defaults) "resources" $root.Values.migration.resources -}}
{{- $plain := dict "CAIRN_PUBLIC_URL" $root.Values.publicUrl "CAIRN_PORTAL_URL" $root.Values.portalUrl -}}
{{- $pod := dict "root" $root "name" "migration" "values" $values "plain" $plain "secret" dict "secrets" dict -}}
{{- include "cairn.useDatabase" $pod -}}
restartPolicy: Never
{{ include "cairn.pod" $pod }}
containers:
  - {{- include "cairn.container" $pod | nindent 4 }}
    {{ last . }}
    env: {{- include "cairn.env" $pod | nindent 6 }}
{{- end }}
