"""The dead-letter topic. A letter keeps its message's key, value and headers, and says why in headers of its own."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Final

from ..core.errors import ThreadtoneError
from .broker import Broker, read_to_end
from .producer import Record, Sender

_OURS: Final = "threadtone."
_MAX_REASON, _CUT_TO = 1_000, 10_000


@dataclass(frozen=True, slots=True)
class DeadLetter:
    source: str
    """Where it was found: `topic:partition:offset`, or a file's line."""
    reason: str
    value: bytes
    key: bytes | None = None
    headers: tuple[tuple[str, bytes], ...] = ()
    topic: str | None = None
    """Where a replay sends it. None for a file's row, and for a message that was cut to fit."""


def send_dead_letters(sender: Sender, topic: str, letters: Iterable[DeadLetter]) -> None:
    """Return once all are confirmed. One that is too large with its reason is cut, so that it stops nothing."""
    too_large = sender.deliver(_record(topic, letter) for letter in letters)
    if sender.deliver(_record(topic, _cut(_letter(record))) for record in too_large):
        raise ThreadtoneError(f"The topic {topic} refuses even {_CUT_TO:,} bytes. Raise its max.message.bytes.")


def waiting_letters(broker: Broker, *, replayed_too: bool = False) -> Iterator[DeadLetter]:
    with broker.reader(None if replayed_too else _replay_group(broker)) as consumer:
        for records in read_to_end(consumer, _topic(broker)):
            yield from map(_letter, records)


def replay(broker: Broker) -> tuple[int, int]:
    """Send each waiting letter back to its topic. Returns how many were sent, and how many cannot be.

    Those that fail again come back as new letters, which this call leaves alone.
    """
    sent = total = 0
    with broker.reader(_replay_group(broker)) as consumer, closing(Sender(broker)) as sender:
        for records in read_to_end(consumer, _topic(broker), commit=True):
            letters = map(_letter, records)
            messages = [Record(each.topic, each.key, each.value, each.headers) for each in letters if each.topic]
            sent += len(messages) - len(sender.deliver(messages))
            total += len(records)
    return sent, total - sent


def _topic(broker: Broker) -> str:
    if not broker.settings.kafka_dead_letter_topic:
        raise ThreadtoneError('kafka_dead_letter_topic is off. Try: threadtone sql "SELECT * FROM unreadable"')
    return broker.settings.kafka_dead_letter_topic


def _replay_group(broker: Broker) -> str:
    return f"{broker.settings.kafka_group}.replay"


def _cut(letter: DeadLetter) -> DeadLetter:
    return replace(letter, value=letter.value[:_CUT_TO], key=None, headers=(), topic=None)


def _record(topic: str, letter: DeadLetter) -> Record:
    notes = {"source": letter.source, "reason": letter.reason[:_MAX_REASON], "topic": letter.topic}
    ours = [(_OURS + name, note.encode(errors="backslashreplace")) for name, note in notes.items() if note]
    return Record(topic, letter.key, letter.value, (*_theirs(letter.headers), *ours))


def _letter(record: Any) -> DeadLetter:
    headers = dict(record.headers)
    source, reason, topic = (
        (headers.get(_OURS + name) or b"").decode(errors="replace") for name in ("source", "reason", "topic")
    )
    return DeadLetter(source, reason, record.value or b"", record.key, _theirs(record.headers), topic or None)


def _theirs(headers: Sequence[tuple[str, bytes | None]]) -> tuple[tuple[str, bytes], ...]:
    # Kafka allows a null header, and kafka-python will not send one.
    return tuple((name, value or b"") for name, value in headers if not name.startswith(_OURS))
