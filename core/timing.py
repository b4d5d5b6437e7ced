"""Where the time goes, for `threadtone benchmark`. Outside `timed()` nothing is measured."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Stage = Literal["read", "tokenise", "encode", "heads", "decode"]

_SECONDS: ContextVar[dict[Stage, float] | None] = ContextVar("seconds", default=None)


@contextmanager
def timed() -> Iterator[dict[Stage, float]]:
    """The seconds that this thread spends in each stage."""
    seconds = defaultdict[Stage, float](float)
    token = _SECONDS.set(seconds)
    try:
        yield seconds
    finally:
        _SECONDS.reset(token)


def is_timed() -> bool:
    return _SECONDS.get() is not None


@contextmanager
def stage(name: Stage) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        if (seconds := _SECONDS.get()) is not None:
            seconds[name] += time.perf_counter() - started
