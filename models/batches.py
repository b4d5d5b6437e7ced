"""Readings as padded tensors. A window is encoded once, however many readings hold it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .windows import Reading, Window


class EncoderBatch(NamedTuple):
    """The arguments of `Encoder.forward`."""

    ids: Tensor
    mask: Tensor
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
    """The distinct windows of some readings, shortest first. The encoder's vectors for them are laid end to end."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        distinct = {window.key: window for reading in readings for window in reading if window is not None}
        self._windows = sorted(distinct.values(), key=lambda window: len(window.ids))
        numbers = {window.key: number for number, window in enumerate(self._windows)}
        slots = np.array([-1 if window is None else numbers[window.key] for reading in readings for window in reading])
        lengths = np.array([*map(len, self._windows), 0])
        self._starts = (lengths.cumsum() - lengths)[slots].reshape(len(readings), -1)
        self.lengths = lengths[slots].reshape(len(readings), -1)
        """[readings, 4]: the positions in each window of each reading."""
        self._usable = [reading.own.usable for reading in readings]

    def encoder_batches(self, token_budget: int) -> Iterator[EncoderBatch]:
        """Batches of at most `token_budget` tokens with their padding, or of one window."""
        for part in runs_within([len(window.ids) for window in self._windows], token_budget):
            yield _encoder_batch(self._windows[part])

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


def _encoder_batch(windows: Sequence[Window]) -> EncoderBatch:
    lengths = np.array([len(window.ids) for window in windows])
    ids = np.concatenate([window.ids for window in windows])
    firsts = np.concatenate([window.firsts for window in windows])
    rows = np.repeat(np.arange(len(windows)) * lengths.max(), [len(window) for window in windows])
    return EncoderBatch(
        _padded(ids, lengths),
        torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]),
        torch.from_numpy(firsts + rows),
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
