"""How a worker sizes its batches, on a Faust stream that needs no broker."""

import asyncio

import faust

from threadtone.pipeline.pace import Pace
from threadtone.streams.taking import batches


def taken(count, size, tmp_path, dropped=(), long=()):
    """The batches of a backlog of so many events. Faust takes those `dropped` off its queue and passes them over."""

    async def take():
        app = faust.App("taking", datadir=tmp_path, loop=asyncio.get_running_loop(), web_enabled=False)
        app.flow_control.resume()
        stream, found = app.stream(app.channel(maxsize=count)).noack(), []
        stream.filter(lambda value: int(value) not in dropped)
        for value in range(count):
            await stream.channel.send(value=str(value).ljust(5_000 if value in long else 50).encode())
        async for events in batches(stream, 4, 0.5, lambda: size):
            found.append([int(event.value) for event in events])
            if sum(map(len, found)) == count - len(dropped):
                break
        await stream.stop()
        return found

    return asyncio.run(asyncio.wait_for(take(), 60))


def test_a_backlog_is_taken_in_order_in_batches_of_the_workers_size(tmp_path):
    found = taken(30, 12, tmp_path)
    assert [value for batch in found for value in batch] == list(range(30))
    assert 4 < max(map(len, found)) <= 12
    assert max(map(len, taken(8, 4, tmp_path))) <= 4


def test_long_messages_make_smaller_batches(tmp_path):
    assert list(map(len, taken(28, 12, tmp_path, long=range(12, 20)))) == [12, 4, 4, 8]


def test_a_queue_is_cut_by_the_length_of_its_texts_at_the_size_of_the_moment():
    pace = Pace(size=4)
    cut = pace.cut(dict(enumerate([9, 9, 9, 9, 1_500, 0, *[9] * 9])))
    assert [next(cut), next(cut)] == [[0, 1, 2, 3], [4, 5]]
    pace.size = 8
    assert list(cut) == [list(range(6, 14)), [14]]


def test_a_batch_does_not_wait_for_events_that_never_come(tmp_path):
    assert taken(8, 12, tmp_path, dropped=range(4, 8)) == [[0, 1, 2, 3]]


def test_batches_grow_while_they_are_full_and_quick_and_shrink_when_slow():
    pace, sizes = Pace(), []
    for count, seconds in [(3, 0.1), (256, 2), (256, 9), *[(9_000, 0.5)] * 6, (8_192, 5)]:
        pace.note(count, seconds)
        sizes.append(pace.size)
    assert sizes == [256, 256, 256, 512, 1_024, 2_048, 4_096, 8_192, 8_192, 4_096]
