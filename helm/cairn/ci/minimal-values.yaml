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
networkPolicy:
  ingress:
    from:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  database:
    to:
      - podSelector: {matchLabels: {cnpg.io/cluster: cairn-db}}
