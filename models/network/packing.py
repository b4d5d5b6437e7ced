"""Readings as tensors. A window is encoded once, however many readings hold it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..text.windows import Reading, Window

_SHORTEST_ROW: Final = 64


class EncoderBatch(NamedTuple):
    """The arguments of `Encoder.forward`."""

    ids: Tensor
    positions: Tensor
    firsts: Tensor


class Layout(NamedTuple):
    """Where the rows of some readings lie among the encoder's vectors."""

    places: Tensor
    """[batch, m]"""
    kinds: Tensor
    """[batch, m]"""
    usable: Tensor
    """[batch, n]"""


class Packing:
    """The distinct windows of some readings, packed into rows. The encoder's vectors for them are laid end to end."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        distinct = {window.key: window for reading in readings for window in reading if window is not None}
        self._rows = _packed(list(distinct.values()))
        self.windows = windows = [window for row in self._rows for window in row]
        numbers = {window.key: number for number, window in enumerate(windows)}
        slots = np.array([-1 if window is None else numbers[window.key] for reading in readings for window in reading])
        lengths = np.array([*map(len, windows), 0])
        self._starts = (lengths.cumsum() - lengths)[slots].reshape(len(readings), -1)
        self.lengths = lengths[slots].reshape(len(readings), -1)
        """[readings, 4]: the positions in each window of each reading."""
        self._usable = [reading.own.usable for reading in readings]

    def encoder_batches(self, token_budget: int) -> Iterator[EncoderBatch]:
        """Batches of at most `token_budget` tokens with their padding, or of one row."""
        step = max(1, token_budget // max(sum(len(window.ids) for window in row) for row in self._rows))
        for start in range(0, len(self._rows), step):
            yield _encoder_batch(self._rows[start : start + step])

    def layout(self, readings: NDArray[np.intp]) -> Layout:
        """For the readings with these indices."""
        lengths = self.lengths[readings]
        totals, sizes = lengths.sum(1), lengths.ravel()
        within = np.arange(totals.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        places = np.repeat(self._starts[readings].ravel(), sizes) + within
        kinds = np.repeat(np.tile([1, 3, 5, 7], len(readings)), sizes) + (within > 0)
        usable = np.concatenate([self._usable[reading] for reading in readings])
        return Layout(_padded(places, totals), _padded(kinds, totals), _padded(usable, lengths[:, 0]))


def runs_within(lengths: Sequence[int], budget: int) -> Iterator[slice]:
    """Cut rising `lengths` into runs that hold at most `budget` when padded to their longest."""
    start = 0
    for index, length in enumerate(lengths):
        if index > start and (index + 1 - start) * length > budget:
            yield slice(start, index)
            start = index
    yield slice(start, len(lengths))


def _packed(windows: list[Window]) -> list[list[Window]]:
    """Rows of one width, each filled with the longest windows that still fit. Little is then left to pad."""
    by_length: dict[int, list[Window]] = {}
    for window in windows:
        by_length.setdefault(len(window.ids), []).append(window)
    lengths = sorted(by_length)
    width, rows = max(_SHORTEST_ROW, lengths[-1]), list[list[Window]]()
    while lengths:
        rows.append([])
        room = width
        while fitting := bisect_right(lengths, room):
            length = lengths[fitting - 1]
            rows[-1].append(by_length[length].pop())
            room -= length
            if not by_length[length]:
                del lengths[fitting - 1]
    return rows


def _encoder_batch(rows: Sequence[Sequence[Window]]) -> EncoderBatch:
    windows = [window for row in rows for window in row]
    filled = np.array([sum(len(window.ids) for window in row) for row in rows])
    lengths = np.array([len(window.ids) for window in windows])
    starts = lengths.cumsum() - lengths
    places = np.flatnonzero(np.arange(filled.max()) < filled[:, None])
    firsts = np.concatenate([window.firsts for window in windows]) + np.repeat(starts, list(map(len, windows)))
    return EncoderBatch(
        _padded(np.concatenate([window.ids for window in windows]), filled),
        _padded(np.arange(len(places)) - np.repeat(starts, lengths), filled),
        torch.from_numpy(places[firsts]),
    )


def _padded(flat: NDArray[Any], lengths: NDArray[np.intp]) -> Tensor:
    padded = np.zeros((len(lengths), lengths.max()), dtype=flat.dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = flat
    return torch.from_numpy(padded)


def moved(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """Copy to `device` without waiting for it."""
    if device.type != "cuda":
        return [tensor.to(device) for tensor in tensors]
    return [tensor.pin_memory().to(device, non_blocking=True) for tensor in tensors]
