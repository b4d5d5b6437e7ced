"""Publishing a file's rows, of which some may be unreadable."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Final

from ..core.batches import BATCH_BYTES
from ..core.comments import Comment, Unreadable
from ..core.settings.streams import StreamSettings
from .broker import broker_from
from .dead_letters import DeadLetter, send_dead_letters
from .producer import Sender, publish

_HELD: Final = 1_000


def publish_rows(settings: StreamSettings, rows: Iterable[Comment | Unreadable]) -> tuple[int, int]:
    """Send comments and unreadable rows, and count both.

    A topic's messages expire, so an unreadable row also goes to the workers, which keep it in the database.
    """
    letters: list[DeadLetter] = []
    unreadable = held_bytes = 0

    def send_letters() -> None:
        if letters:
            broker = broker_from(settings)
            broker.ensure_topics(settings.kafka_dead_letter_topic)
            with closing(Sender(broker)) as sender:
                for topic in filter(None, (settings.kafka_topic, settings.kafka_dead_letter_topic)):
                    send_dead_letters(sender, topic, letters)
        letters.clear()

    def comments() -> Iterator[Comment]:
        nonlocal unreadable, held_bytes
        for row in rows:
            if isinstance(row, Comment):
                yield row
                continue
            unreadable += 1
            content = row.content.encode(errors="backslashreplace")
            letters.append(DeadLetter(row.source, row.reason, content, platform=row.platform, id=row.id))
            held_bytes += len(content)
            if len(letters) == _HELD or held_bytes >= BATCH_BYTES:
                send_letters()
                held_bytes = 0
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
