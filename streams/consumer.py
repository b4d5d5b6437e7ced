"""Our hold on the consumer of Faust 0.15: where it reads, how far ahead, and what it commits.

All of the private attributes of its consumer and of aiokafka that need a patch are here.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, Final

from aiokafka.consumer.fetcher import READ_COMMITTED
from aiokafka.errors import IllegalStateError

from ..core.batches import BATCH_BYTES
from .partitions import KEPT_IN_SQL

_FETCH_WAIT_MS: Final = 100
_ROOM_SECONDS: Final = 0.02


class PatchedConsumer:
    """Make it before the consumer subscribes. `resume` gives the offsets at which to read newly assigned partitions."""

    def __init__(
        self, consumer: Any, topics: Collection[str], resume: Callable[[Collection[Any]], Awaitable[Mapping[Any, int]]]
    ) -> None:
        self._consumer, self._topics, self._resume = consumer, topics, resume
        self._fetched_to: dict[Any, int] = {}
        self._open: dict[Any, deque[Any]] = {}
        self._open_bytes = 0
        self._must_seek = True

        self._usual_offset, consumer._new_offset = consumer._new_offset, self._to_commit
        self._usual_seek, consumer.perform_seek = consumer.perform_seek, self._seek_soon
        self._usual_fetch, consumer.getmany = consumer.getmany, self._fetch
        client = consumer._thread._consumer
        self._usual_commit, client.commit = client.commit, self._commit
        self._fetcher = client._fetcher
        # Faust reads the messages of aborted transactions, unless the app itself writes in transactions.
        self._fetcher._isolation_level = READ_COMMITTED
        # Faust fixes this at 1.5 s, and a partition that was left out of a fetch waits until that one ends.
        self._fetcher._fetch_max_wait_ms = _FETCH_WAIT_MS

    def reached(self, done: Collection[Any] = ()) -> dict[Any, int]:
        """For each partition, the offset before which every message is acknowledged or among `done`."""
        self._forget_acknowledged()
        finished = set(map(id, done))
        return {
            partition: next((each.offset for each in self._open[partition] if id(each) not in finished), end)
            for partition, end in self._fetched_to.items()
        }

    def read_anew(self) -> None:
        """Have `resume` asked again before any further message is taken."""
        self._must_seek = True

    async def _seek_soon(self) -> None:
        """Faust seeks after each rebalance, from several tasks. Only the one that fetches can do so without a race."""
        await self._usual_seek()
        self.read_anew()

    async def _seek(self) -> None:
        consumer = self._consumer
        self._must_seek, self._fetched_to, self._open, self._open_bytes = False, {}, {}, 0
        ours = {each: each for each in consumer.assignment() if each.topic in self._topics}
        starts = {ours[each]: offset for each, offset in (await self._resume(ours)).items()}
        # If a partition has gone meanwhile, that rebalance asks for another seek.
        with suppress(IllegalStateError):
            await consumer.seek_wait(starts)
            self._fetched_to, self._open = starts, {each: deque() for each in starts}
            for partition in starts:
                # Faust would commit nothing below its last commit, and nothing before a first message.
                consumer._committed_offset[partition], consumer._acked[partition] = None, []

    async def _fetch(self, timeout: float) -> AsyncIterator[tuple[Any, Any]]:
        if self._must_seek and self._is_flowing():
            await self._seek()
        async for partition, message in self._usual_fetch(timeout):
            if partition.topic not in self._topics:
                yield partition, message
            elif await self._has_room() and self._move(partition, message.offset + 1):
                self._open[partition].append(message)
                self._open_bytes += _size(message)
                yield partition, message
        if self._is_flowing() and not self._must_seek:
            # Past the last message there may be aborted ones, and the markers that end transactions.
            for partition in self._fetched_to:
                if (position := self._position(partition)) is not None:
                    self._move(partition, position)

    def _move(self, partition: Any, offset: int) -> bool:
        """Offsets fall when a topic is made again, and Faust would drop messages until they had caught up."""
        if offset < self._fetched_to.get(partition, offset + 1):
            self.read_anew()
            return False
        self._fetched_to[partition] = offset
        return True

    def _position(self, partition: Any) -> int | None:
        assignment = self._fetcher._subscriptions.subscription.assignment
        state = assignment and assignment.state_value(partition)
        return state._position if state else None

    def _is_flowing(self) -> bool:
        """False while Faust may drop what was fetched."""
        return self._consumer.flow_active and not self._consumer.app.rebalancing

    async def _has_room(self) -> bool:
        """Faust bounds its queue by the number of messages alone."""
        while self._is_flowing() and not self._must_seek and self._open_bytes >= BATCH_BYTES:
            await asyncio.sleep(_ROOM_SECONDS)
            self._forget_acknowledged()
        if not self._is_flowing():
            self.read_anew()
        return not self._must_seek

    def _forget_acknowledged(self) -> None:
        for messages in self._open.values():
            while messages and messages[0].acked:
                self._open_bytes -= _size(messages.popleft())

    def _to_commit(self, partition: Any) -> int | None:
        """Transactions and compaction leave holes between offsets. Each of Faust's commits crosses one at most."""
        if partition.topic not in self._topics:
            return self._usual_offset(partition)
        consumer = self._consumer
        for ledger in (consumer._acked, consumer._acked_index, consumer._gap):
            ledger[partition].clear()
        return self.reached().get(partition)

    async def _commit(self, offsets: Mapping[Any, Any]) -> None:
        ours = {at: each._replace(metadata=KEPT_IN_SQL) for at, each in offsets.items() if at.topic in self._topics}
        await self._usual_commit({**offsets, **ours})


def _size(message: Any) -> int:
    headers = sum(len(value or b"") for _, value in message.headers or ())
    return len(message.key or b"") + len(message.value or b"") + headers
