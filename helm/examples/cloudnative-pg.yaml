# PostgreSQL for Cairn under the CloudNativePG operator. docs/kubernetes.md shows how to make the ConfigMap
# and the Secrets that it names. The operator makes cairn-db-rw and cairn-db-ca.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: cairn-db
spec:
  instances: 3
  # Replace this with the operator's own `standard` image of PostgreSQL 17, which has pgvector.
  imageName: registry.example.com/postgresql:17-standard
  storage:
    size: 20Gi
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 4Gi}
  postgresql:
    # Without this, a failover can lose an acknowledged write, or a revocation.
    synchronous: {method: any, number: 1}
    parameters:
      shared_buffers: 1GB
      max_connections: "300"
      # An error's detail can quote a memory, and the operator's csvlog keeps it whatever the verbosity. So errors
      # and warnings stay out of the log; Cairn's services log each one's SQLSTATE.
      log_min_messages: log
      log_min_error_statement: panic
  bootstrap:
    initdb:
      database: cairn
      owner: cairn_database  # Cairn never signs in as this role
      dataChecksums: true
      # Run once as a superuser, so that the migration needs none.
      postInitApplicationSQLRefs:
        configMapRefs:
          - {name: cairn-bootstrap, key: bootstrap.sql}
  managed:
    roles:
      - {name: cairn_migration_login, login: true, inRoles: [cairn_owner], passwordSecret: {name: cairn-login-migration}}
      - {name: cairn_identity_login, login: true, inRoles: [cairn_identity], passwordSecret: {name: cairn-login-identity}}
      - {name: cairn_memory_login, login: true, inRoles: [cairn_memory], passwordSecret: {name: cairn-login-memory}}
      - {name: cairn_search_login, login: true, inRoles: [cairn_search], passwordSecret: {name: cairn-login-search}}
      - {name: cairn_embedder_login, login: true, inRoles: [cairn_embedder], passwordSecret: {name: cairn-login-embedder}}
      - {name: cairn_mirror_login, login: true, inRoles: [cairn_mirror], passwordSecret: {name: cairn-login-mirror}}
      # An install from before these workers lacks their roles.
      - {name: cairn_comparer}
      - {name: cairn_comparer_login, login: true, inRoles: [cairn_comparer], passwordSecret: {name: cairn-login-comparer}}
      - {name: cairn_notifier}
      - {name: cairn_notifier_login, login: true, inRoles: [cairn_notifier], passwordSecret: {name: cairn-login-notifier}}
