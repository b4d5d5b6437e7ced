"""Many short sequences as one array, since a call to numpy costs more than a short text does."""

from collections.abc import Iterable, Sized
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
T = TypeVar("T")


def lengths_of(items: Iterable[Sized]) -> Indices:
    return np.fromiter(map(len, items), np.intp)


def bounds_of(lengths: NDArray[Any]) -> Indices:
    """Where each starts when they are laid end to end, and then where the last ends."""
    bounds = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Indices:
    """`range(start, start + length)` for each pair, end to end."""
    bounds = bounds_of(lengths)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)


def slices(bounds: NDArray[Any]) -> list[slice]:
    edges = bounds.tolist()
    return list(map(slice, edges, edges[1:]))


def by_owner(items: Iterable[T], owners: NDArray[Any], count: int) -> list[tuple[T, ...]]:
    """The items of each of so many owners. `owners` has each item's, and does not fall."""
    return list(map(tuple(items).__getitem__, slices(owners.searchsorted(np.arange(count + 1)))))
