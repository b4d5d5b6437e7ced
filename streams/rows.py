"""Publishing a file's rows, of which some may be unreadable."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Final

from ..core.comments import Comment, Unreadable
from ..core.settings.streams import StreamSettings
from .broker import broker_from
from .dead_letters import DeadLetter, send_dead_letters
from .producer import Sender, publish

_HELD: Final = 1_000


def publish_rows(settings: StreamSettings, rows: Iterable[Comment | Unreadable]) -> tuple[int, int]:
    """Send the comments to their topic and the rest to the dead letters, and count both."""
    letters: list[DeadLetter] = []
    unreadable = 0

    def send_letters() -> None:
        if letters and settings.kafka_dead_letter_topic:
            broker = broker_from(settings)
            broker.ensure_topics(settings.kafka_dead_letter_topic)
            with closing(Sender(broker)) as sender:
                send_dead_letters(sender, settings.kafka_dead_letter_topic, letters)
        letters.clear()

    def comments() -> Iterator[Comment]:
        nonlocal unreadable
        for row in rows:
            if isinstance(row, Comment):
                yield row
                continue
            unreadable += 1
            letters.append(DeadLetter(row.source, row.reason, row.content.encode(errors="backslashreplace")))
            if len(letters) == _HELD:
                send_letters()
        send_letters()

    return publish(settings, comments()), unreadable


class ToKafka:
    """A destination for `collect`."""

    def __init__(self, settings: StreamSettings) -> None:
        # A broker that is down should be known before any quota is spent.
        broker_from(settings).ensure_topics(settings.kafka_topic)
        self.name = f"topic {settings.kafka_topic}"
        self._settings = settings

    def deliver(self, items: Sequence[Comment | Unreadable]) -> None:
        publish_rows(self._settings, items)
