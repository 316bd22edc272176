"""How the relay and the consumers reach Kafka."""

from typing import Literal, Self

from pydantic import Field, FilePath, PositiveInt, SecretStr, model_validator

from cairn_runtime.settings import Settings


class BrokerSettings(Settings):
    kafka_brokers: str = ""  # host:port, separated by commas. Without it, PostgreSQL wakes the workers.
    # Cairn creates it if it is missing, with a day's retention. A worker's consumer group is TOPIC.SERVICE.
    kafka_topic: str = Field(default="cairn.events", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    kafka_partitions: PositiveInt = 12  # used only if Cairn creates the topic
    # Used only if Cairn creates the topic. Without it, the broker's default applies.
    kafka_replication_factor: PositiveInt | None = None
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_ca_file: FilePath | None = None  # The brokers' certificate authority, as PEM. Host names are checked.
    kafka_cert_file: FilePath | None = None  # a client certificate, as PEM
    kafka_key_file: FilePath | None = None  # the client certificate's key
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_sasl_username: str = ""  # the login, for a SASL protocol
    kafka_sasl_password: SecretStr = SecretStr("")  # that login's password

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        protocol = self.kafka_security_protocol
        has_login = bool(self.kafka_sasl_username and self.kafka_sasl_password.get_secret_value())
        if protocol.startswith("SASL") != has_login:
            raise ValueError("for Kafka, set a SASL protocol, a SASL username and a password, or none of the three")
        if (self.kafka_ca_file or self.kafka_cert_file) and not protocol.endswith("SSL"):
            raise ValueError("certificates for Kafka need the security protocol SSL or SASL_SSL")
        return self
