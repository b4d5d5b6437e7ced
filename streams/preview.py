"""What a worker would make of the next messages, with nothing stored, created or committed."""

from collections.abc import Iterator
from dataclasses import asdict

from ..core.errors import ThreadtoneError
from ..core.settings.streams import StreamSettings
from .broker import broker_from
from .dead_letters import DeadLetter
from .decoding import message_reader
from .partitions import read_to_end, survey
from .worker import place_of, read_message


def preview(settings: StreamSettings) -> Iterator[dict[str, object]]:
    """From the group's offsets, or from the start where it has none. It never joins, so no worker is disturbed."""
    broker, read, topic = broker_from(settings), message_reader(settings), settings.kafka_topic
    with broker.admin() as admin:
        if not survey(admin, [topic]):
            raise ThreadtoneError(f"Kafka at {broker.servers} has no topic {topic}. Name yours with --topic.")
    for messages in read_to_end(broker, topic, settings.kafka_group):
        for message in messages:
            outcome, source = read_message(read, message), place_of(message)
            if outcome is None:
                yield {"source": source, "filtered": True}
            elif isinstance(outcome, DeadLetter):
                value = outcome.value[:1_000].decode(errors="backslashreplace")
                yield {"source": source, "unreadable": outcome.reason, "message": value}
            else:
                fields = {name: value for name, value in asdict(outcome).items() if value is not None}
                yield {"source": source, "comment": fields}
