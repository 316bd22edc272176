# Kafka for Cairn under the Strimzi operator, in Cairn's namespace. The operator makes the Service
# events-kafka-bootstrap, the Secret events-cluster-ca-cert, and a Secret named after each user.
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: nodes
  labels: {strimzi.io/cluster: events}
spec:
  replicas: 3
  roles: [controller, broker]
  storage: {type: persistent-claim, size: 10Gi}
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: events
spec:
  kafka:
    listeners:
      - name: tls
        port: 9093
        type: internal
        tls: true
        authentication: {type: tls}
    authorization: {type: simple}
    config:
      offsets.topic.replication.factor: 3
      min.insync.replicas: 2
  entityOperator:
    topicOperator: {}
    userOperator: {}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: cairn.events
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 12  # no more replicas of a consumer than this get notices
  replicas: 3
  config:
    retention.ms: 86400000  # a consumer's sweep finds whatever expired unread
    compression.type: producer  # whatever the brokers' default is: Cairn has no codec but gzip
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: cairn-kafka-memory
  labels: {strimzi.io/cluster: events}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: cairn.events}, operations: [Describe, Write]}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: cairn-kafka-embedder
  labels: {strimzi.io/cluster: events}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: cairn.events}, operations: [Describe, Read]}
      - {resource: {type: group, name: cairn.events.embedder}, operations: [Read]}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: cairn-kafka-mirror
  labels: {strimzi.io/cluster: events}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: cairn.events}, operations: [Describe, Read]}
      - {resource: {type: group, name: cairn.events.mirror}, operations: [Read]}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: cairn-kafka-comparer
  labels: {strimzi.io/cluster: events}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: cairn.events}, operations: [Describe, Read]}
      - {resource: {type: group, name: cairn.events.comparer}, operations: [Read]}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: cairn-kafka-notifier
  labels: {strimzi.io/cluster: events}
spec:
  authentication: {type: tls}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: cairn.events}, operations: [Describe, Read]}
      - {resource: {type: group, name: cairn.events.notifier}, operations: [Read]}
