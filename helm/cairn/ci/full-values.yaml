# Every part of the chart turned on. The Kafka names match ../../examples/strimzi.yaml.
publicUrl: https://mcp.example.com
portalUrl: https://cairn.example.com
image:
  repository: registry.example.com/cairn
  pullSecrets: [{name: registry}]
settings:
  CAIRN_RATE_LIMIT: 100
  CAIRN_MAX_REQUEST_BYTES: 4194304
  CAIRN_OIDC_GROUP_GRANTS:
    platform: [{scope: acme/platform, role: writer, cascade: true}]
database:
  host: cairn-db-rw
  caSecret: cairn-db-ca
  logins:
    migration: {username: cairn_migration_login, password: placeholder}
    identity: {username: cairn_identity_login, password: placeholder}
    memory: {existingSecret: cairn-login-memory}
    search: {existingSecret: cairn-login-search}
    embedder: {existingSecret: cairn-login-embedder}
    mirror: {existingSecret: cairn-login-mirror}
    comparer: {existingSecret: cairn-login-comparer}
    notifier: {existingSecret: cairn-login-notifier}
kafka:
  brokers: events-kafka-bootstrap:9093
  caSecret: events-cluster-ca-cert
  clients:
    memory: {certificateSecret: cairn-kafka-memory}
    embedder: {certificateSecret: cairn-kafka-embedder}
    mirror: {certificateSecret: cairn-kafka-mirror}
    comparer: {certificateSecret: cairn-kafka-comparer}
    notifier: {certificateSecret: cairn-kafka-notifier}
tls:
  source: certManager
oidc:
  issuer: https://login.example.com
  clientId: cairn
  existingSecret: cairn-oidc
  org: acme
mirror:
  existingSecret: cairn-git
mail:
  existingSecret: cairn-mail
  from: cairn@example.com
telemetry:
  otlpEndpoint: http://collector.monitoring.svc:4317
monitoring:
  serviceMonitors: true
  alerts: true
  dashboard: true
  labels: {release: prometheus}
ingress:
  className: traefik
  annotations: {cert-manager.io/cluster-issuer: public}
  tlsSecret: cairn-public-tls
networkPolicy:
  ingress:
    from:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  scraping:
    from:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
        podSelector: {matchLabels: {app.kubernetes.io/name: prometheus}}
  database:
    to:
      - podSelector: {matchLabels: {cnpg.io/cluster: cairn-db}}
  kafka:
    to:
      - podSelector: {matchLabels: {strimzi.io/cluster: events}}
  oidc:
    to: [{ipBlock: {cidr: 192.0.2.10/32}}]
  git:
    to: [{ipBlock: {cidr: 192.0.2.20/32}}]
  models:
    to: [{ipBlock: {cidr: 192.0.2.30/32}}]
  webhooks:
    to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 169.254.0.0/16]}}]
  smtp:
    to: [{ipBlock: {cidr: 192.0.2.40/32}}]
  otlp:
    to:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
        podSelector: {matchLabels: {app.kubernetes.io/name: collector}}
defaults:
  autoscaling: {enabled: true}
  podAnnotations: {example.com/team: platform}
  podLabels: {example.com/tier: internal}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: dedicated, operator: Equal, value: cairn, effect: NoSchedule}]
services:
  gateway:
    autoscaling: {maxReplicas: 12}
  identity:
    secretMounts: {provider-ca: company-authority}
    env: [{name: CAIRN_OIDC_CA_FILE, value: /etc/cairn/provider-ca/ca.crt}]
  embedder:
    serviceAccountAnnotations: {example.com/role: models}
    env:
      - {name: CAIRN_EMBEDDER, value: openai}
      - {name: CAIRN_OPENAI_API_KEY, valueFrom: {secretKeyRef: {name: cairn-models, key: api-key}}}
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 1
            preference: {matchExpressions: [{key: example.com/cpu, operator: In, values: [fast]}]}
  mirror:
    autoscaling: {enabled: false}
    disruptionBudget: {enabled: false}
