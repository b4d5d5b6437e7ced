"""Reaching Kafka: its address, credentials and topics. Every client is made from one `Broker`."""

import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Final, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer
from kafka.errors import AuthorizationError, KafkaError, RetriableError, TopicAlreadyExistsError

from ..core.errors import ThreadtoneError
from ..core.settings.streams import StreamSettings

ACL_ADVICE: Final = "The broker's ACLs refuse this. Grant Read on the input topic and group, Write on the others."
_DAY_MS: Final = 86_400_000
# A broker deletes only whole segments, and by default writes to each for a week, which would double the retention.
_SEGMENT_MS: Final = _DAY_MS // 4
_RETRY_SECONDS: Final = 0.2

T = TypeVar("T")


class BrokerError(ThreadtoneError):
    """Kafka is down, slow or refusing. The request may be tried again."""


@dataclass(frozen=True, slots=True)
class Broker:
    servers: str
    security: Mapping[str, Any] = field(repr=False)
    """TLS and SASL, under the names that kafka-python and aiokafka share."""
    settings: StreamSettings = field(repr=False)

    @property
    def timeout_ms(self) -> int:
        return int(self.settings.kafka_timeout_seconds * 1000)

    def options(self) -> dict[str, Any]:
        """The arguments that each of kafka-python's clients takes."""
        return {
            "bootstrap_servers": self.servers.split(","),
            "bootstrap_timeout_ms": min(self.timeout_ms, 10_000),
            "request_timeout_ms": self.timeout_ms,
            "reconnect_backoff_max_ms": 2_000,
            "client_id": "threadtone",
            **self.security,
        }

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a client's errors into ones that say what to check."""
        try:
            yield
        except KafkaError as error:
            protocol = self.security["security_protocol"]
            advice = "Check --kafka or THREADTONE_KAFKA, that the broker is up, and the TLS and SASL settings."
            if isinstance(error, AuthorizationError):
                advice = ACL_ADVICE
            elif protocol == "SASL_SSL" and self.settings.kafka_tls is None:
                advice += " A password is sent only over TLS, unless kafka_tls is false."
            raise BrokerError(f"Cannot use Kafka at {self.servers} ({protocol}): {error}\n{advice}") from error

    @contextmanager
    def admin(self) -> Iterator[KafkaAdminClient]:
        with self.explained(), closing(KafkaAdminClient(**self.options())) as admin:
            yield admin

    @contextmanager
    def reader(self, group: str | None = None) -> Iterator[KafkaConsumer]:
        """A consumer that joins no group, and commits to `group` only when told to."""
        options = dict[str, Any](enable_auto_commit=False, allow_auto_create_topics=False, auto_offset_reset="earliest")
        options |= {"group_id": group, "isolation_level": "read_committed", **self.options()}
        with self.explained(), closing(KafkaConsumer(**options)) as consumer:
            yield consumer

    def ensure_topics(self, *topics: str | None) -> None:
        """Create those that are missing. Where all exist, this needs no right to create any."""
        with self.admin() as admin:
            existing = set(retried(admin, admin.list_topics))
            for topic in topics:
                if topic and topic not in existing:
                    retried(admin, partial(self._create, admin, topic))

    def _create(self, admin: KafkaAdminClient, topic: str) -> None:
        settings, why = self.settings, "kafka_create_topics is false"
        if settings.kafka_create_topics:
            shape = {
                "num_partitions": 1 if topic == settings.kafka_dead_letter_topic else settings.kafka_partitions,
                # Deleting a comment cannot reach a topic, so none may keep messages for ever.
                "configs": {
                    "retention.ms": str(settings.kafka_retention_days * _DAY_MS),
                    "segment.ms": str(_SEGMENT_MS),
                },
            }
            try:
                admin.create_topics({topic: shape}, wait_for_metadata=True)
                return
            except TopicAlreadyExistsError:
                admin.wait_for_topics([topic], self.timeout_ms)
                return
            except RetriableError:
                raise
            except KafkaError as error:
                why = f"the broker would not create it ({type(error).__name__})"
        raise ThreadtoneError(
            f"Kafka at {self.servers} shows no topic {topic}, and {why}.\n"
            "Have it created, get the rights to it, or name another. The output and dead-letter topics may be `off`."
        )


def broker_from(settings: StreamSettings) -> Broker:
    if not settings.kafka:
        raise ThreadtoneError("No broker is named. Give --kafka HOST:PORT, or set THREADTONE_KAFKA.")
    guards_password = settings.kafka_password and settings.kafka_tls is not False
    tls = settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file or guards_password
    security: dict[str, Any] = {"security_protocol": "PLAINTEXT"}
    if tls:
        security = {"security_protocol": "SSL", "ssl_context": _tls_context(settings)}
    if settings.kafka_password:
        security |= {
            "security_protocol": f"SASL_{security['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return Broker(settings.kafka, security, settings)


def retried(admin: KafkaAdminClient, ask: Callable[[], T]) -> T:
    """Try until the timeout. An admin client gives up on the first broker that is gone, though the others are up."""
    deadline = time.monotonic() + admin.config["request_timeout_ms"] / 1000
    while True:
        try:
            return ask()
        except RetriableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)


def _tls_context(settings: StreamSettings) -> ssl.SSLContext:
    # With no password at all, OpenSSL would prompt for one.
    password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password)
    except OSError as error:
        raise ThreadtoneError(
            f"Cannot load Kafka's TLS files: {error}.\n"
            "Check that kafka_ca_file, kafka_cert_file and kafka_key_file are PEM files, and kafka_key_password."
        ) from None
    return context
