# ci/minimal-values.yaml shows the least that you must set. Unknown keys are refused.
# A key that is commented out here and marked "required" has no default.

# publicUrl: https://mcp.example.com   # required: where agents reach the gateway, without /mcp
# portalUrl: https://cairn.example.com # required: where people reach the portal

image:
  # repository: registry.example.com/cairn  # required: where you pushed the result of `make image`
  tag: ""  # the chart's appVersion when empty; may end in @sha256:…
  pullPolicy: IfNotPresent
  pullSecrets: []

# "[::]" on an IPv6 cluster. "$(POD_IP)" listens on the pod's address alone, which rules out port-forward.
listenHost: 0.0.0.0

# Any setting of docs/reference.md, for all services: {CAIRN_RATE_LIMIT: 100}. A map is passed as JSON.
settings: {}

# On each organization. Both are off by default.
caps:
  callsPerSecond: 0  # over MCP and REST, for each gateway replica
  storage: ""  # the text of all its revisions, such as 5GiB

database:
  # host: cairn-db-rw  # required
  port: 5432
  name: cairn
  sslMode: verify-full
  caSecret: ""  # a Secret with ca.crt; the image's public authorities when empty
  # Required: one login each. Give either {existingSecret: NAME}, a Secret with the keys username and
  # password, or {username: …, password: …}, from which the chart makes one.
  logins: {}
    # migration:  a member of cairn_owner
    # identity:   a member of cairn_identity alone, and likewise memory, search, embedder and mirror
    # comparer:   optional, and off without it: a member of cairn_comparer alone, and likewise notifier

kafka:
  brokers: ""  # host:port, separated by commas; when empty, PostgreSQL wakes the consumers
  topic: cairn.events
  securityProtocol: SSL
  caSecret: ""  # a Secret with ca.crt
  saslMechanism: ""  # such as SCRAM-SHA-512
  # For each of memory, embedder, mirror, comparer and notifier, one of:
  #   {certificateSecret: NAME}             with the keys user.crt and user.key
  #   {username: …, passwordSecret: NAME}   with the key password
  clients: {}

# Mutual TLS between the services.
tls:
  # generated:   a hook makes the certificates in the cluster, and keeps them on upgrade.
  # certManager: cert-manager issues and renews them, from an authority made for this release.
  # existing:    you supply them in `secrets`.
  source: generated
  # For `existing`: a Secret's name for each service, with tls.crt (for the DNS name cairn-<service>, as both
  # server and client), tls.key and ca.crt. That authority must sign for nothing but this release.
  secrets: {}

oidc:
  issuer: ""  # when empty, people sign in by one-time links alone
  clientId: ""
  existingSecret: ""  # with the key client-secret
  org: ""

mirror:
  existingSecret: ""  # with any of the keys git-credentials, ca.crt, known_hosts and ssh_key: see docs/mirror.md

mail:
  existingSecret: ""  # with the key smtp-url, such as smtp://USER:PASSWORD@HOST:587; no mail is sent when empty
  from: ""  # cairn@ the portal's host when empty

telemetry:
  logFormat: json
  otlpEndpoint: ""  # when empty, no trace leaves a pod
  traceSampleRatio: 0.1

monitoring:
  serviceMonitors: false  # these two need the Prometheus Operator
  alerts: false
  dashboard: false  # a ConfigMap for Grafana's sidecar
  interval: 30s
  labels: {}  # what your Prometheus selects by

ingress:
  enabled: true  # for the hosts of publicUrl and portalUrl
  className: ""
  annotations: {}
  tlsSecret: ""  # for both hosts; the controller's own certificate when empty

# All traffic of the release's pods is denied, but for the calls between services and what is listed here.
# `from` and `to` are lists of NetworkPolicy peers. An empty list allows nothing.
networkPolicy:
  enabled: true
  ingress: {from: []}  # required: what may reach the gateway and the portal
  scraping: {from: []}
  dns:
    to:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
        podSelector: {matchLabels: {k8s-app: kube-dns}}
  database: {to: []}  # required
  kafka: {to: [], ports: [9093]}  # from memory, embedder, mirror, comparer and notifier
  oidc: {to: [], ports: [443]}  # from identity
  git: {to: [], ports: [22, 443]}  # from mirror
  models: {to: [], ports: [443]}  # from embedder and comparer, for a model that is not in the image
  webhooks: {to: [], ports: [443]}  # from notifier; a private range also goes in settings.CAIRN_WEBHOOK_NETWORKS
  smtp: {to: [], ports: [465, 587]}  # from notifier
  otlp: {to: [], ports: [4317]}  # from every service
  # From the hook for `generated` certificates. No selector names the API server, so this `to` alone allows any
  # address while it is empty. `kubectl get endpointslice kubernetes -n default` shows the addresses and the port.
  apiServer: {to: [], ports: [443, 6443, 8443]}

migration:
  activeDeadlineSeconds: 1800
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# What every service has, unless its entry under `services` says otherwise.
defaults:
  imageTag: ""  # releases one service on its own; the image must have the same database schema
  replicas: 2  # unused while autoscaling is on
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
  disruptionBudget: {enabled: true, maxUnavailable: 1}
  # A service runs a process for each core of its CPU limit, or else its request, as far as its memory limit allows.
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 512Mi}
  probes:
    startup: {periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 90}
    readiness: {periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 3}
    liveness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
  scratchSize: 64Mi  # of /tmp, the only place that a pod can write
  env: []  # as in a container, for settings that come from a Secret
  secretMounts: {}  # {FOLDER: SECRET} puts that Secret's keys in /etc/cairn/FOLDER, for a setting that names a file
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}  # replicas prefer other nodes and zones; a preferred podAntiAffinity here replaces the zones'
  priorityClassName: ""

services:
  gateway: {}
  portal: {}
  identity:
    resources: {limits: {memory: 1Gi}}
  memory:
    resources: {limits: {memory: 1Gi}}
  search: {}
  embedder:
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  mirror:
    replicas: 1
    autoscaling: {minReplicas: 1}
    scratchSize: 1Gi
  comparer:
    replicas: 1
    autoscaling: {minReplicas: 1}
    resources:
      requests: {memory: 512Mi}
      limits: {memory: 1Gi}
  notifier:
    replicas: 1
    autoscaling: {minReplicas: 1}
