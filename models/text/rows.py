"""The rows of many readings as flat arrays, from which a whole batch's spans and tokens are taken at once."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter, getitem

import numpy as np

from ...core.analysis import Span
from .ragged import Indices, T, bounds_of, lengths_of, ranges
from .tokens import Ints
from .windows import Reading


class Rows:
    """There is at least one reading. A place is a reading's index, then a first and a last position in its row."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.readings = readings
        distinct = dict.fromkeys(chain.from_iterable(readings))
        self._windows = [window for window in distinct if window is not None]
        numbers = {window: number for number, window in enumerate(self._windows)} | {None: -1}
        self._slots = np.fromiter(map(numbers.__getitem__, chain.from_iterable(readings)), np.intp).reshape(-1, 4)
        self._sizes = lengths_of(map(attrgetter("firsts"), self._windows))
        self._texts = np.array([window.text for window in self._windows], object)
        self._starts, self._ends, self._first_words = self._all("starts"), self._all("ends"), bounds_of(self._sizes - 1)
        self.lengths = np.append(self._sizes, 0)[self._slots]
        """[readings, 4]: the positions in each window of each reading."""
        self._stops = self.lengths.cumsum(1)
        self.offsets = self._stops - self.lengths
        """[readings, 4]: where each window starts in its row."""

    def spans(self, places: Indices) -> list[Span | None]:
        """`places` is [k, 3]. A first position of 0 gives None."""
        return _spread(places, list(map(Span, *self._stretches(places))))

    def names(self, places: Indices) -> list[str | None]:
        """Only the text of each span."""
        return _spread(places, self._stretches(places)[2])

    def tokens(self, readings: Indices, slots: Indices) -> tuple[Ints, Indices, Indices]:
        """For these windows end to end, less their opening and closing: the ids, their positions, and each's count."""
        (ids, positions, bounds), windows = self._tokens, self._slots[readings, slots]
        counts = np.append(np.diff(bounds) - 2, 0)[windows]
        at = ranges(bounds[windows] + 1, counts)
        return ids[at], positions[at] + np.repeat(self.offsets[readings, slots], counts), counts

    @cached_property
    def _tokens(self) -> tuple[Ints, Indices, Indices]:
        counts = lengths_of(map(attrgetter("ids"), self._windows))
        bounds = bounds_of(counts)
        firsts = self._all("firsts") + np.repeat(bounds[:-1], self._sizes)
        positions = np.repeat(ranges(np.zeros_like(counts), self._sizes), np.diff(firsts, append=bounds[-1]))
        return self._all("ids"), positions, bounds

    def _stretches(self, places: Indices) -> tuple[list[int], list[int], list[str]]:
        readings, firsts, lasts = places[places[:, 1] > 0].T
        slots = (firsts[:, None] >= self._stops[readings]).sum(1)
        windows = self._slots[readings, slots]
        shifts = self._first_words[windows] - self.offsets[readings, slots] - 1
        starts, ends = self._starts[shifts + firsts].tolist(), self._ends[shifts + lasts].tolist()
        return starts, ends, list(map(getitem, self._texts[windows].tolist(), map(slice, starts, ends)))

    def _all(self, column: str) -> Ints:
        return np.concatenate(list(map(attrgetter(column), self._windows)))


def _spread(places: Indices, found: list[T]) -> list[T | None]:
    following = iter(found).__next__
    return [following() if first else None for first in places[:, 1].tolist()]
