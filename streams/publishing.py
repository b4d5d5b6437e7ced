"""Sending comments to the input topic, with the rows that could not be read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..core.messages import comment_message
from ..core.settings.streams import StreamSettings
from .broker import broker_from
from .dead_letters import DeadLetter, deliver_cutting_letters, letter_record
from .producer import Record, Sender


def publish(settings: StreamSettings, rows: Iterable[Comment | Unreadable]) -> tuple[int, int]:
    """Send comments, keyed by thread, and unreadable rows. Count both, once every delivery is confirmed.

    After a ThreadtoneError, any of them may have arrived. Sending them again doubles nothing in the database.
    """
    broker, topic = broker_from(settings), settings.kafka_topic
    broker.ensure_topics(topic)
    comments = unreadable = 0

    def records() -> Iterator[Record]:
        nonlocal comments, unreadable
        for row in rows:
            if isinstance(row, Comment):
                comments += 1
                yield Record(topic, (row.thread_id or row.id).encode(), comment_message(row))
                continue
            if not unreadable:
                broker.ensure_topics(settings.kafka_dead_letter_topic)
            unreadable += 1
            content = row.content.encode(errors="backslashreplace")
            letter = DeadLetter(
                row.source,
                row.reason,
                content,
                platform=row.platform,
                id=row.id,
                thread_id=row.thread_id,
                of_post=row.of_post,
            )
            # A topic's messages expire, so the row also goes to the workers, which keep it in the database.
            yield from (letter_record(each, letter) for each in (topic, settings.kafka_dead_letter_topic) if each)

    with closing(Sender(broker)) as sender:
        too_large = deliver_cutting_letters(sender, records())
    if too_large:
        raise ThreadtoneError(
            f"{comments - len(too_large):,} published, but {len(too_large):,} too large for the topic. The first has "
            f"{len(too_large[0].value):,} bytes: {too_large[0].value[:60].decode(errors='ignore')}...\n"
            "Shorten them, or raise both kafka_max_bytes and the topic's max.message.bytes."
        )
    return comments, unreadable


class ToKafka:
    """A destination for `collect`."""

    def __init__(self, settings: StreamSettings) -> None:
        # A broker that is down should be known before any quota is spent.
        broker_from(settings).ensure_topics(settings.kafka_topic)
        self.name = f"topic {settings.kafka_topic}"
        self._settings = settings

    def deliver(self, items: Sequence[Comment | Unreadable]) -> None:
        publish(self._settings, items)
