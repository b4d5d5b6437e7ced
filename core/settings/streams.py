"""The settings of Kafka and the worker. docs/streaming.md explains each."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator


def _addresses(text: str) -> str:
    addresses = [address.strip().removeprefix("kafka://") for address in text.split(",")]
    for address in addresses:
        match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", address)
        if not match or int(match[1]) > 65_535:
            raise ValueError("should be HOST:PORT, or several with commas between them")
    return ",".join(addresses)


def _topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise ValueError("should be 1 to 249 letters, digits, dots, dashes and underscores")
    return name


_Topic = Annotated[str, AfterValidator(_topic)]
# A variable cannot say "nothing": an empty one counts as unset.
_OptionalTopic = Annotated[_Topic | None, AfterValidator(lambda name: None if name == "off" else name)]
_Seconds = Annotated[float, Field(gt=0, le=86_400)]


class StreamSettings(BaseModel):
    kafka: Annotated[str, AfterValidator(_addresses)] | None = None
    kafka_topic: _Topic = "threadtone.comments"
    kafka_output_topic: _OptionalTopic = "threadtone.analyses"
    kafka_dead_letter_topic: _OptionalTopic = "threadtone.dead-letters"
    kafka_group: Annotated[str, Field(min_length=1)] = "threadtone"
    kafka_start: Literal["earliest", "latest"] = "earliest"

    kafka_create_topics: bool = True
    kafka_partitions: Annotated[int, Field(gt=0)] = 12
    kafka_retention_days: Annotated[int, Field(gt=0)] = 7
    kafka_max_bytes: Annotated[int, Field(ge=20_000)] = 1_000_000
    kafka_timeout_seconds: _Seconds = 30
    kafka_session_seconds: _Seconds = 10

    kafka_tls: bool | None = None
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_key_password: SecretStr | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None

    kafka_decoder: str | None = None
    kafka_filter: str | None = None
    kafka_mapping: dict[str, str] = {}

    worker_batch_size: Annotated[int, Field(gt=0, le=8_192)] | None = None
    worker_batch_seconds: _Seconds = 0.03
    worker_host: str = "127.0.0.1"
    worker_port: Annotated[int, Field(ge=0, le=65_535)] | None = None
    worker_stall_seconds: _Seconds = 120

    @model_validator(mode="after")
    def _check_kafka(self) -> Self:
        topics = [name for name in (self.kafka_topic, self.kafka_output_topic, self.kafka_dead_letter_topic) if name]
        if len(set(topics)) < len(topics):
            raise ValueError("kafka_topic, kafka_output_topic and kafka_dead_letter_topic must differ")
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError("kafka_username and kafka_password go together")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("kafka_key_file needs kafka_cert_file")
        return self
