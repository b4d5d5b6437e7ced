"""Batches of Faust's events, which grow with the worker's pace while there is a backlog."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any, Final

from .worker import load_in

_MOST_GAP_SECONDS: Final = 0.5


async def batches(stream: Any, take: int, within: float, size: Callable[[], int]) -> AsyncIterator[list[Any]]:
    """A batch ends at `take` events or after `within` seconds. While more wait, it grows to a load of `size()`.

    The caller acknowledges the events, since Faust's `take()` would do so even for a batch that fails.
    """
    takes = stream.noack_take(take, within=within)
    following: asyncio.Future[list[Any] | None] | None = None
    try:
        while events := await (following or anext(takes, None)):
            following, load = None, _load(events)
            while load + take <= size() and not stream.channel.queue.empty():
                following = asyncio.ensure_future(anext(takes, None))
                # In a rebalance Faust drops what waits, and then waits for these events to be acknowledged.
                await asyncio.wait([following], timeout=within + _MOST_GAP_SECONDS)
                if not following.done() or not (more := following.result()):
                    break
                events, following, load = events + more, None, load + _load(more)
            yield events
    finally:
        if following:
            following.cancel()


def _load(events: list[Any]) -> float:
    return load_in(event.message for event in events)
