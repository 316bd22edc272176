# The least that the chart needs. The names match ../../examples/cloudnative-pg.yaml.
publicUrl: https://mcp.example.com
portalUrl: https://cairn.example.com
image:
  repository: registry.example.com/cairn
database:
  host: cairn-db-rw
  caSecret: cairn-db-ca
  logins:
    migration: {existingSecret: cairn-login-migration}
    identity: {existingSecret: cairn-login-identity}
    memory: {existingSecret: cairn-login-memory}
    search: {existingSecret: cairn-login-search}
    embedder: {existingSecret: cairn-login-embedder}
    mirror: {existingSecret: cairn-login-mirror}
    comparer: {existingSecret: cairn-login-comparer}  # optional
    notifier: {existingSecret: cairn-login-notifier}  # optional, with networkPolicy.webhooks
networkPolicy:
  ingress:
    from:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  database:
    to:
      - podSelector: {matchLabels: {cnpg.io/cluster: cairn-db}}
  webhooks:
    to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 169.254.0.0/16]}}]
