"""Sending to Kafka, with every delivery checked."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError

from ..core.batches import BATCH_BYTES
from .broker import Broker

_IN_FLIGHT: Final = 2_000
_TOO_LARGE: Final = (MessageSizeTooLargeError, RecordListTooLargeError)


@dataclass(frozen=True, slots=True)
class Record:
    topic: str
    key: bytes | None
    value: bytes
    headers: tuple[tuple[str, bytes], ...] = ()


class Sender:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        with broker.explained():
            self._producer = KafkaProducer(
                **broker.options(),
                acks="all",
                # An idempotent producer fails for good after one refusal. Repeats do no harm, and one request at a
                # time keeps the order.
                enable_idempotence=False,
                max_in_flight_requests_per_connection=1,
                linger_ms=5,
                delivery_timeout_ms=broker.timeout_ms + 1_000,
                max_block_ms=broker.timeout_ms,
                max_request_size=broker.settings.kafka_max_bytes,
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )

    def deliver(self, records: Iterable[Record]) -> list[Record]:
        """Return the records that are too large, once all the others are confirmed. Any other failure raises."""
        too_large: list[Record] = []
        waiting: deque[tuple[Record, Any]] = deque()
        waiting_bytes = 0

        # flush() does not raise a failed delivery. Only the future does.
        def confirm(keep: int) -> None:
            nonlocal waiting_bytes
            while len(waiting) > keep or waiting_bytes > BATCH_BYTES:
                record, future = waiting.popleft()
                waiting_bytes -= len(record.value)
                try:
                    future.get(timeout=self._broker.settings.kafka_timeout_seconds + 2)
                except _TOO_LARGE:
                    too_large.append(record)

        with self._broker.explained():
            for record in records:
                try:
                    waiting.append(
                        (record, self._producer.send(record.topic, record.value, record.key, [*record.headers]))
                    )
                    waiting_bytes += len(record.value)
                except _TOO_LARGE:
                    too_large.append(record)
                confirm(keep=_IN_FLIGHT)
            confirm(keep=0)
        return too_large

    def close(self) -> None:
        # Whatever is still unconfirmed has been reported by `deliver`.
        with suppress(KafkaError):
            self._producer.close(timeout=1)
