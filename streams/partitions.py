"""What the broker says of a topic's partitions, and reading them outside any group."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Final

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaTimeoutError, NoError, UnknownTopicOrPartitionError, for_code

from .broker import Broker, retried

KEPT_IN_SQL: Final = "threadtone: kept in SQL"
"""The note on each offset that a worker commits to its group."""


@dataclass(frozen=True, slots=True)
class Partition:
    topic_id: str
    """It differs once the topic has been deleted and made again."""
    first: int
    end: int
    """The next offset to be written, or the start of a transaction that is still open."""
    committed: int | None = None
    note: str | None = None

    @property
    def lag(self) -> int:
        return max(self.end - max(self.committed or 0, self.first), 0)


def survey(admin: KafkaAdminClient, topics: Collection[str], group: str | None = None) -> dict[Any, Partition]:
    """Each partition of those topics that exist, with the offset of `group`.

    A consumer could tell most of this, but it waits for ever for the metadata of a broker that is gone.
    """
    return retried(admin, lambda: _survey(admin, topics, group))


def read_to_end(broker: Broker, topic: str, group: str | None = None, *, commit: bool = False) -> Iterator[list[Any]]:
    """Batches of records, from the group's offsets to where the topic ends now.

    With `commit`, a batch is committed when the next is asked for.
    """
    with broker.admin() as admin:
        unread = {place: each for place, each in survey(admin, [topic], group).items() if each.lag}
    if not unread:
        return
    with broker.reader(group) as consumer:
        consumer.assign(list(unread))
        for place, each in unread.items():
            consumer.seek(place, each.end - each.lag)
        deadline = time.monotonic() + broker.settings.kafka_timeout_seconds
        while any((consumer.position(place, timeout_ms=500) or 0) < each.end for place, each in unread.items()):
            if time.monotonic() > deadline:
                raise KafkaTimeoutError(f"{topic} gave no more records")
            for place, records in consumer.poll(timeout_ms=500).items():
                if wanted := [record for record in records if record.offset < unread[place].end]:
                    yield wanted
                    if commit:
                        consumer.commit({place: OffsetAndMetadata(wanted[-1].offset + 1, "", -1)}, broker.timeout_ms)
                    deadline = time.monotonic() + broker.settings.kafka_timeout_seconds


def _survey(admin: KafkaAdminClient, topics: Collection[str], group: str | None) -> dict[Any, Partition]:
    ids = {}
    for topic in admin.describe_topics(list(topics)):
        if (error := for_code(topic["error_code"])) not in (NoError, UnknownTopicOrPartitionError):
            raise error(topic["name"])
        for partition in topic["partitions"]:
            ids[TopicPartition(topic["name"], partition["partition_index"])] = str(topic.get("topic_id"))
    if not ids:
        return {}
    # In this order, the end is never before the others.
    done = admin.list_group_offsets({group: list(ids)})[group] if group else {}
    committed = {place: (each.offset, each.metadata) for place, each in done.items() if each.offset >= 0}
    firsts, ends = (
        admin.list_partition_offsets(dict.fromkeys(ids, spec), "read_committed")
        for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    return {at: Partition(ids[at], firsts[at].offset, ends[at].offset, *committed.get(at, ())) for at in ids}
