"""The dead-letter topic. A letter keeps its message's key, value and headers, and says why in headers of its own."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Final

from ..core.errors import ThreadtoneError
from .broker import Broker
from .partitions import read_to_end
from .producer import Record, Sender

_OURS: Final = "threadtone."
_NOTES: Final = ("source", "reason", "topic", "platform", "id", "thread_id")
_OF_POST: Final = _OURS + "of_post"
_MAX_NOTE, _CUT_TO = 1_000, 10_000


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
    platform: str | None = None
    id: str | None = None
    """With `platform`, the comment that it is a copy of, so that a deletion erases it from the database too."""
    thread_id: str | None = None
    of_post: tuple[str, ...] = ()
    """As in `Unreadable`."""


def letter_record(topic: str, letter: DeadLetter) -> Record:
    notes = {name: note[:_MAX_NOTE] for name in _NOTES if (note := getattr(letter, name))}
    ours = [(_OURS + name, note.encode(errors="backslashreplace")) for name, note in notes.items()]
    ours += [(_OF_POST, cell.encode(errors="backslashreplace")) for cell in letter.of_post]
    return Record(topic, letter.key, letter.value, (*_theirs(letter.headers), *ours))


def deliver_cutting_letters(sender: Sender, records: Iterable[Record]) -> list[Record]:
    """As `sender.deliver`, but a letter that is too large is cut, so that it stops nothing."""
    too_large = sender.deliver(records)
    cut = (letter_record(each.topic, _cut(letter_in(each))) for each in too_large if _has_reason(each))
    if refused := sender.deliver(cut):
        raise ThreadtoneError(
            f"The topic {refused[0].topic} refuses even {_CUT_TO:,} bytes. Raise its max.message.bytes."
        )
    return [each for each in too_large if not _has_reason(each)]


def waiting_letters(broker: Broker, *, replayed_too: bool = False) -> Iterator[DeadLetter]:
    for records in read_to_end(broker, _topic(broker), None if replayed_too else _replay_group(broker)):
        yield from map(letter_in, records)


def replay(broker: Broker) -> tuple[int, int]:
    """Send each waiting letter back to its topic. Returns how many were sent, and how many cannot be.

    Those that fail again come back as new letters, which this call leaves alone.
    """
    sent = total = 0
    with closing(Sender(broker)) as sender:
        for records in read_to_end(broker, _topic(broker), _replay_group(broker), commit=True):
            letters = map(letter_in, records)
            messages = [Record(each.topic, each.key, each.value, each.headers) for each in letters if each.topic]
            sent += len(messages) - len(sender.deliver(messages))
            total += len(records)
    return sent, total - sent


def is_letter(record: Any) -> bool:
    """On the input topic, a letter is a file's row that `publish` could not read."""
    return _has_reason(record) and not letter_in(record).topic


def letter_in(record: Any) -> DeadLetter:
    headers = dict(record.headers)
    source, reason, *rest = ((headers.get(_OURS + name) or b"").decode(errors="replace") for name in _NOTES)
    value, theirs = record.value or b"", _theirs(record.headers)
    topic, platform, id_, thread_id = (note or None for note in rest)
    of_post = tuple(cell.decode(errors="replace") for name, cell in record.headers if name == _OF_POST and cell)
    return DeadLetter(source, reason, value, record.key, theirs, topic, platform, id_, thread_id, of_post)


def _has_reason(record: Any) -> bool:
    return any(name == _OURS + "reason" for name, _ in record.headers or ())


def _topic(broker: Broker) -> str:
    if not broker.settings.kafka_dead_letter_topic:
        raise ThreadtoneError('kafka_dead_letter_topic is off. Try: threadtone sql "SELECT * FROM unreadable"')
    return broker.settings.kafka_dead_letter_topic


def _replay_group(broker: Broker) -> str:
    return f"{broker.settings.kafka_group}.replay"


def _cut(letter: DeadLetter) -> DeadLetter:
    reason = f"(cut from {len(letter.value):,} bytes) {letter.reason}"
    value, short = letter.value[:_CUT_TO], tuple(cell for cell in letter.of_post if len(cell) <= _MAX_NOTE)
    return replace(letter, reason=reason, value=value, key=None, headers=(), topic=None, of_post=short)


def _theirs(headers: Sequence[tuple[str, bytes | None]]) -> tuple[tuple[str, bytes], ...]:
    # Kafka allows a null header, and kafka-python will not send one.
    return tuple((name, value or b"") for name, value in headers if not name.startswith(_OURS))
