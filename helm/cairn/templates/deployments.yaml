{{- $topology := include "cairn.topology" . | fromYaml }}
{{- $called := list }}
{{- range $topology }}{{ $called = concat $called .calls }}{{ end }}
{{- range $name, $service := $topology }}
{{- $it := list $ $name }}
{{- /* Calls keep coming until the endpoint's removal has spread. Services find each other through DNS, which is
       commonly cached for 30 s: a pod that is named in an answer must outlive that answer. */}}
{{- $lingerSeconds := has $name $called | ternary 35 10 }}
{{- $values := include "cairn.values" $it | fromYaml }}
{{- /* Zones are an anti-affinity. As a second spread constraint, they would void both on nodes that have no zone. */}}
{{- $replicas := dict "matchLabels" (include "cairn.selector" $it | fromYaml) }}
{{- $apart := dict "weight" 1 "podAffinityTerm" (dict "topologyKey" "topology.kubernetes.io/zone" "labelSelector" $replicas) }}
{{- $zones := dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $apart)) }}
{{- $_ := set $values "affinity" (merge $values.affinity $zones) }}
{{- $plain := dict
  "CAIRN_LISTEN" (printf "%s:%d" $.Values.listenHost (int $service.port))
  "CAIRN_METRICS_LISTEN" (printf "%s:%s" $.Values.listenHost (include "cairn.metricsPort" $))
  "CAIRN_PUBLIC_URL" $.Values.publicUrl
  "CAIRN_PORTAL_URL" $.Values.portalUrl
  "CAIRN_LOG_FORMAT" $.Values.telemetry.logFormat
  "CAIRN_OTLP_ENDPOINT" $.Values.telemetry.otlpEndpoint
  "CAIRN_TRACE_SAMPLE_RATIO" $.Values.telemetry.traceSampleRatio
}}
{{- $pod := dict "root" $ "name" $name "values" $values "tag" $values.imageTag "extra" $values.env
  "plain" $plain "secret" dict "secrets" (deepCopy $values.secretMounts)
}}
{{- if not $service.isolated }}
{{- $_ := set $pod.secrets "tls" (include "cairn.tlsSecret" $it) }}
{{- $_ = set $plain "CAIRN_TLS_DIR" "/etc/cairn/tls" }}
{{- end }}
{{- $cpu := coalesce ($values.resources.limits).cpu ($values.resources.requests).cpu 1 | toString }}
{{- $cores := divf (trimSuffix "m" $cpu) (hasSuffix "m" $cpu | ternary 1000 1) | ceil | max 1 }}
{{- $_ := set $plain "CAIRN_CORES" $cores }}
{{- if eq $name "gateway" }}{{ $_ := set $plain "CAIRN_ORG_RATE_LIMIT" ($.Values.caps.callsPerSecond | default "") }}{{ end }}
{{- if eq $name "memory" }}{{ $_ := set $plain "CAIRN_ORG_STORAGE_LIMIT" ($.Values.caps.storage | default "") }}{{ end }}
{{- range $service.calls }}
{{- $address := printf "dns:///%s.%s.svc:%d" (include "cairn.name" (list $ .)) $.Release.Namespace (int (get $topology .).port) }}
{{- $_ := set $plain (printf "CAIRN_%s_ADDRESS" (upper .)) $address }}
{{- end }}
{{- if has "database" $service.uses }}{{ include "cairn.useDatabase" $pod }}{{ end }}
{{- if and (has "kafka" $service.uses) $.Values.kafka.brokers }}{{ include "cairn.useKafka" $pod }}{{ end }}
{{- if and (has "oidc" $service.uses) $.Values.oidc.issuer }}
{{- $_ := set $plain "CAIRN_OIDC_ISSUER" $.Values.oidc.issuer }}
{{- $_ = set $plain "CAIRN_OIDC_CLIENT_ID" (required "oidc.issuer needs oidc.clientId." $.Values.oidc.clientId) }}
{{- $_ = set $plain "CAIRN_OIDC_ORG" (required "oidc.issuer needs oidc.org." $.Values.oidc.org) }}
{{- with $.Values.oidc.existingSecret }}{{ $_ = set $pod.secret "CAIRN_OIDC_CLIENT_SECRET" (list . "client-secret") }}{{ end }}
{{- end }}
{{- if and (has "git" $service.uses) $.Values.mirror.existingSecret }}
{{- $_ := set $pod.secrets "git" $.Values.mirror.existingSecret }}
{{- $_ = set $plain "CAIRN_MIRROR_SECRETS_DIR" "/etc/cairn/git" }}
{{- end }}
{{- if and (has "smtp" $service.uses) $.Values.mail.existingSecret }}
{{- $_ := set $pod.secret "CAIRN_SMTP_URL" (list $.Values.mail.existingSecret "smtp-url") }}
{{- $_ = set $plain "CAIRN_MAIL_FROM" $.Values.mail.from }}
{{- end }}
{{- $annotations := deepCopy $values.podAnnotations }}
{{- with (get $.Values.database.logins $name | default dict).password }}
{{- /* A new login restarts the pods. The hash is cut short, so that it cannot confirm a guessed password. */}}
{{- $_ := set $annotations "checksum/login" (get $.Values.database.logins $name | toJson | sha256sum | trunc 4) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "cairn.metadata" $it | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "cairn.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "cairn.selector" $it | fromYaml) $values.podLabels | toJson }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "cairn.pod" $pod | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $lingerSeconds 35 }}  {{- /* preStop, then up to 20 s for calls in flight */}}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {{ toJson $replicas }}
          matchLabelKeys: [pod-template-hash]  {{- /* the pods that an upgrade replaces do not count */}}
      containers:
        - {{- include "cairn.container" $pod | nindent 10 }}
          args: [serve, {{ $name }}]
          env: {{- include "cairn.env" $pod | nindent 12 }}
          ports:
            - {name: {{ $service.public | default false | ternary "http" "grpc" }}, containerPort: {{ $service.port }}}
            - {name: metrics, containerPort: {{ include "cairn.metricsPort" $ }}}
          {{- /* The kubelet has no client certificate, so it asks the metrics port. */}}
          {{- range $probe, $path := dict "startup" "/healthz" "liveness" "/healthz" "readiness" "/readyz" }}
          {{ $probe }}Probe: {{ merge (dict "httpGet" (dict "path" $path "port" "metrics")) (get $values.probes $probe) | toJson }}
          {{- end }}
          lifecycle:
            preStop: {sleep: {seconds: {{ $lingerSeconds }}}}
{{- end }}
