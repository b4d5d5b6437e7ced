"""Cutting a stream into batches, by number and by size."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeVar

from .comments import Comment, Unreadable

T = TypeVar("T")

# A batch is copied several times on its way to a database or a file, so memory peaks at a multiple of this.
BATCH_BYTES: Final = 8_000_000
_OBJECT_BYTES: Final = 32


def batched(items: Iterable[T], size: int, weigh: Callable[[T], int] | None = None) -> Iterator[list[T]]:
    """Lists of at most `size` items. With `weigh`, a list also ends with the item that brings it to `BATCH_BYTES`."""
    batch: list[T] = []
    load = 0
    for item in items:
        batch.append(item)
        load += weigh(item) if weigh else 0
        if len(batch) >= size or load >= BATCH_BYTES:
            yield batch
            batch, load = [], 0
    if batch:
        yield batch


def weight(value: object) -> int:
    """Roughly the bytes in a Comment, an Unreadable, or a row of plain values. A character counts as one."""
    if isinstance(value, str | bytes):
        return _OBJECT_BYTES + len(value)
    if isinstance(value, Comment):
        return weight((value.text, value.title, value.url, value.extra))
    if isinstance(value, Unreadable):
        return weight(value.content)
    if isinstance(value, dict):
        return _OBJECT_BYTES + sum(map(weight, value)) + sum(map(weight, value.values()))
    if isinstance(value, list | tuple):
        return _OBJECT_BYTES + sum(map(weight, value))
    return _OBJECT_BYTES
