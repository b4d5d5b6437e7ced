"""Two mends to how Faust 0.15 keeps offsets. They apply to our topics alone, and a test holds each in place."""

from collections.abc import Collection, Mapping
from typing import Any


class Offsets:
    def __init__(self, consumer: Any, topics: Collection[str]) -> None:
        self._consumer, self._topics = consumer, topics
        self._next: dict[Any, int] = {}
        self._usual_offset, self._usual_seek = consumer._new_offset, consumer.seek_to_committed
        consumer._new_offset, consumer.seek_to_committed = self._to_commit, self._rewind

    def note_done(self, message: Any) -> None:
        """Call for every message, in order."""
        self._next[message.tp] = message.offset + 1

    def _to_commit(self, partition: Any) -> int | None:
        """Transactions and compaction leave holes between offsets. Each of Faust's commits crosses one at most."""
        if partition.topic not in self._topics:
            return self._usual_offset(partition)
        consumer = self._consumer
        for ledger in (consumer._acked, consumer._acked_index, consumer._gap):
            ledger[partition].clear()
        if partition not in self._next:
            return None
        # Another agent of the same app may still be at work on a message that ours is done with.
        held = [message.offset for message in consumer.unacked if message.tp == partition and not message.acked]
        return min([self._next[partition], *held])

    async def _rewind(self) -> Mapping[Any, int | None]:
        """Faust drops what it fetches during a rebalance, and then rewinds only partitions with a commit above 0."""
        self._next.clear()
        committed = await self._usual_seek()
        from_the_start = self._consumer.app.conf.consumer_auto_offset_reset == "earliest"
        untouched = {
            partition: 0
            for partition, offset in committed.items()
            if partition.topic in self._topics and (offset == 0 or (offset is None and from_the_start))
        }
        if untouched:
            await self._consumer.seek_wait(untouched)
        return committed
