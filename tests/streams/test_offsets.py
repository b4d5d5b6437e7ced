"""Offsets with holes in them, on Faust's own consumer. The test broker can make no holes."""

import asyncio
from types import SimpleNamespace

import faust
from faust.types import TP

from threadtone.streams.offsets import Offsets

OURS, THEIRS = TP("ours", 0), TP("theirs", 0)


class Message(SimpleNamespace):
    __hash__ = object.__hash__


def on_consumer(check):
    async def run():
        consumer = faust.App("offsets", broker="kafka://127.0.0.1:1").consumer
        consumer.app.topics._acking_topics.update(["ours", "theirs"])
        await check(consumer)

    asyncio.run(run())


def test_one_commit_crosses_every_hole_but_no_message_that_another_agent_holds():
    async def check(consumer):
        offsets = Offsets(consumer, ["ours"])
        messages = {n: Message(tp=OURS, topic="ours", offset=n, acked=False) for n in (0, 5, 7, 9, 2_000_000)}
        consumer.unacked.update(messages.values())
        for number, message in messages.items():
            offsets.note_done(message)
            if number != 9:
                consumer.ack(message)
        consumer.ack(Message(tp=THEIRS, topic="theirs", offset=0, acked=False))
        assert consumer._filter_committable_offsets([OURS, THEIRS]) == {OURS: 9, THEIRS: 1}
        consumer.ack(messages[9])
        assert consumer._filter_committable_offsets([OURS]) == {OURS: 2_000_001}

    on_consumer(check)


def test_a_rebalance_rewinds_the_partitions_that_have_no_commit_yet():
    async def check(consumer):
        sought = {}

        async def seek_to_committed():
            return {OURS: None, TP("ours", 1): 0, TP("ours", 2): 40, THEIRS: None}

        async def seek_wait(partitions):
            sought.update(partitions)

        consumer._thread = SimpleNamespace(seek_to_committed=seek_to_committed, seek_wait=seek_wait)
        Offsets(consumer, ["ours"])
        await consumer.perform_seek()
        assert sought == {OURS: 0, TP("ours", 1): 0}

    on_consumer(check)
