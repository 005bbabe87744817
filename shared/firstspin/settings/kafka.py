"""Cluster mode's settings, read from FIRSTSPIN_KAFKA_* variables."""

from typing import Annotated, Literal

from pydantic import Field, FilePath, SecretStr
from pydantic_settings import SettingsConfigDict

from firstspin.settings import SettingsGroup

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]*$", max_length=200)]


class KafkaSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="FIRSTSPIN_KAFKA_")

    prefix: TopicName = ""
    """Put before the name of each of firstspin's topics and consumer groups."""
    create_topics: bool = True
    """Create missing topics when a service starts. If false, use `firstspin topics --create`."""
    partitions: int = Field(default=4, ge=1, le=1000)
    """Of a new topic. As many replicas of a service can share its work."""
    replication: int | None = Field(default=None, ge=1, le=100)
    """Copies of a new topic. By default 3, or as many as there are brokers."""
    retention_days: float = Field(default=7.0, gt=0, le=36_500)
    """How long a new topic keeps records. Kafka may take a day more to delete them."""
    session_timeout: float = Field(default=10.0, ge=1, le=300)
    """Seconds after which the partitions of a crashed replica go to the others."""
    timeout: float = Field(default=5.0, ge=1, le=300)
    """Seconds after which a write or a query fails, if the brokers have not answered."""

    tls: bool = False
    """Encrypt, and check the brokers' certificates. Either of the files below turns it on."""
    ca_file: FilePath | None = None
    """The authority that signed the brokers' certificates, as PEM. By default, the system's."""
    cert_file: FilePath | None = None
    """A client certificate, as PEM."""
    key_file: FilePath | None = None
    """The client certificate's private key, unless it is in the same file."""
    username: str | None = None
    """Setting it turns SASL on."""
    password: SecretStr | None = None
    """The SASL password."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    """How the password is checked. PLAIN sends it as it is, so use that with TLS."""

    radio_topic: TopicName | None = None
    """Your own topic of plays, as JSON. It is only read, and gets no prefix."""
    radio_fields: str | None = None
    """Where a listen's fields are, unless under their own names: `user=who.id,artist=by,...`."""
    radio_where: str | None = None
    """Which of those records are plays: `type=play,...`. By default, all."""
    radio_skip_where: str | None = None
    """Which records are skips: `type=skip,...`."""
    radio_thumb_up_where: str | None = None
    """Which records are a thumb up for their track."""
    radio_thumb_down_where: str | None = None
    """Which records are a thumb down for their track."""
    radio_min_seconds: float = Field(default=30.0, ge=0)
    """A shorter play is a skip. It needs `seconds_played` or `ms_played` among the fields."""
    radio_start: Literal["earliest", "latest"] = "earliest"
    """Where to begin, the first time that the topic is read."""
