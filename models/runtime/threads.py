"""The threads on which the CPU engine runs, one for each core."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
R = TypeVar("R")


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> Iterable[R]:
    """Returns at once. The results can be read once, which waits for each.

    Put the longest items first, so that no core is left alone with one of them at the end.
    """
    if len(items) < 2:
        return [work(item) for item in items]
    pool, cores = _pool(os.getpid())
    size = max(1, min(8, len(items) // (4 * cores)))
    parts = pool.map(lambda start: [work(item) for item in items[start : start + size]], range(0, len(items), size))
    return chain.from_iterable(parts)


def joined(parts: Iterable[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Contiguous arrays, or their bytes, end to end in a new flat array.

    NumPy lets go of the interpreter's lock for each copy. While another thread saves a batch, winning it back takes
    up to 5 ms, which is as long as the encoder's whole run.
    """
    return np.frombuffer(bytearray().join(parts), dtype)


@cache
def _pool(process: int) -> tuple[ThreadPoolExecutor, int]:
    """One for each process, since a forked one has none of its parent's threads, and would wait for them for good."""
    # Unlike os.cpu_count, this respects a container's quota.
    from joblib import cpu_count

    return ThreadPoolExecutor(cpu_count(), "threadtone-model"), cpu_count()
