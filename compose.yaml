# The services with PostgreSQL and Apache Kafka, on one machine: `make compose`.
# Only the gateway and the portal are published, on loopback. Traffic inside is not encrypted.
name: cairn

x-settings: &settings
  CAIRN_PUBLIC_URL: http://127.0.0.1:7700
  CAIRN_PORTAL_URL: http://localhost:7701
  CAIRN_IDENTITY_ADDRESS: dns:///identity:7710
  CAIRN_MEMORY_ADDRESS: dns:///memory:7711
  CAIRN_SEARCH_ADDRESS: dns:///search:7712
  CAIRN_EMBEDDER_ADDRESS: dns:///embedder:7713
  CAIRN_DATABASE_URL: host=postgres dbname=cairn
  CAIRN_KAFKA_BROKERS: kafka:9092
  CAIRN_CORES: "1"  # the services share this machine

x-service: &service
  image: cairn:compose
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migration: {condition: service_completed_successfully}

services:
  postgres:
    image: pgvector/pgvector:pg17
    # These two keep memory text out of the log.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    env_file: .env
    environment: {POSTGRES_DB: cairn}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./db/cairn_db/bootstrap.sql:/docker-entrypoint-initdb.d/1-bootstrap.sql:ro
      - ./deploy/logins.sql:/docker-entrypoint-initdb.d/2-logins.sql:ro
    healthcheck:
      # By TCP, which stays closed until the scripts above have run.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 60
    restart: unless-stopped
    networks: [database]

  # It needs no volume: the consumers make up for a lost topic.
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    restart: unless-stopped
    networks: [events]

  # Also runs the operator's commands: docker compose run --rm migration admin status
  migration:
    <<: *service
    command: [admin, migrate]
    environment:
      <<: *settings
      PGUSER: cairn_migration_login
      PGPASSWORD: ${MIGRATION_PASSWORD:?}
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    networks: [database]

  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7700
    ports: ["127.0.0.1:7700:7700"]

  portal:
    <<: *service
    command: [serve, portal]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7701
    ports: ["127.0.0.1:7701:7701"]

  identity:
    <<: *service
    command: [serve, identity]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7710
      PGUSER: cairn_identity_login
      PGPASSWORD: ${IDENTITY_PASSWORD:?}
    networks: [default, database]

  memory:
    <<: *service
    command: [serve, memory]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7711
      PGUSER: cairn_memory_login
      PGPASSWORD: ${MEMORY_PASSWORD:?}
    networks: [default, database, events]

  search:
    <<: *service
    command: [serve, search]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7712
      PGUSER: cairn_search_login
      PGPASSWORD: ${SEARCH_PASSWORD:?}
    networks: [default, database]

  embedder:
    <<: *service
    command: [serve, embedder]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7713
      PGUSER: cairn_embedder_login
      PGPASSWORD: ${EMBEDDER_PASSWORD:?}
    networks: [default, database, events]

  mirror:
    <<: *service
    command: [serve, mirror]
    environment:
      <<: *settings
      CAIRN_LISTEN: 0.0.0.0:7714
      PGUSER: cairn_mirror_login
      PGPASSWORD: ${MIRROR_PASSWORD:?}
    networks: [default, database, events]

  # These two are on by COMPOSE_PROFILES in .env.
  comparer:
    <<: *service
    profiles: [comparer]
    command: [serve, comparer]
    environment:
      <<: *settings
      PGUSER: cairn_comparer_login
      PGPASSWORD: ${COMPARER_PASSWORD:-}
    networks: [default, database, events]

  notifier:
    <<: *service
    profiles: [notifier]
    command: [serve, notifier]
    environment:
      <<: *settings
      CAIRN_SMTP_URL: ${CAIRN_SMTP_URL:-}
      CAIRN_MAIL_FROM: ${CAIRN_MAIL_FROM:-}
      CAIRN_WEBHOOK_NETWORKS: ${CAIRN_WEBHOOK_NETWORKS:-}
      PGUSER: cairn_notifier_login
      PGPASSWORD: ${NOTIFIER_PASSWORD:-}
    networks: [default, database, events]

networks:
  database: {internal: true}
  events: {internal: true}

volumes:
  postgres:
