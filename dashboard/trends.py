"""Counts over time, with an interval round net sentiment."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Final

import numpy as np

from ..core.intervals import MOOD_ERROR, SUBJECT_ERROR, net_interval
from .facts import NO_TIME, Array
from .selection import Selection

_HOUR, _DAY = 3_600, 86_400
_STEPS: Final = {
    _HOUR: "hour",
    3 * _HOUR: "3 hours",
    6 * _HOUR: "6 hours",
    12 * _HOUR: "12 hours",
    _DAY: "day",
    7 * _DAY: "week",
}
_FEWEST_POINTS, _MOST_POINTS, _COMMENTS_A_POINT = 12, 100, 40
_ENOUGH_TO_DRAW: Final = 5
_MOST_STRAYS, _STRAY_SPANS = 3, 5


@dataclass(frozen=True, slots=True)
class Point:
    """`judging` of the period's comments hold an opinion, and are the base of `net`."""

    since: datetime
    until: datetime
    comments: int
    judging: int
    positive: int
    negative: int
    labelled: int = 0

    @property
    def net(self) -> float | None:
        return (self.positive - self.negative) / self.judging if self.judging else None

    def interval(self, error: float) -> tuple[float, float] | tuple[None, None]:
        if not self.judging:
            return None, None
        return net_interval(self.judging, self.positive, self.negative, self.labelled, error)


@dataclass(frozen=True)
class Trend:
    step: str
    edges: list[int]
    points: list[Point]
    error: float
    """The model's, in each point's net."""
    left_out: int = 0
    """The comments that are in no period."""

    @cached_property
    def _fewest_drawn(self) -> float:
        """In a thin period, one or two comments would throw the line from edge to edge."""
        return min(_ENOUGH_TO_DRAW, max(point.judging for point in self.points) / 4)

    def drawn(self, number: int) -> tuple[float | None, ...]:
        """A period's net, its interval and that of chance, unless it has few opinions, far fewer than the busiest."""
        point = self.points[number]
        enough = point.judging >= self._fewest_drawn
        return (point.net, *point.interval(self.error), *point.interval(0)) if enough else (None,) * 5


def trend(
    selection: Selection,
    pks: Array,
    signs: Array,
    judging: Array | None = None,
    like: Trend | None = None,
    labelled: Array | None = None,
) -> Trend | None:
    """None if no comment has a time. With `like`, the periods are those of another trend.

    Whole comments come with `judging`, and stances on a subject with `labelled`.
    """
    times = selection.facts.comments.time.take(pks)
    if not len(dated := times[times != NO_TIME]):
        return None
    first, last = main_span(dated)
    base = len(pks) if judging is None else int(np.count_nonzero(judging))
    step, edges = (like.step, like.edges) if like else _periods(selection, first, last, base)
    kinds = signs + 1 if judging is None else np.where(judging, signs + 1, 3)
    periods = np.searchsorted(edges, times, "right")
    cells = np.bincount(periods * 4 + kinds, minlength=4 * len(edges) + 4).reshape(-1, 4)
    labelled = selection.facts.comments.labelled.take(pks) if labelled is None else labelled
    read = np.bincount(periods[labelled & (kinds < 3)], minlength=len(cells))
    # The outer periods are cut to the filters, so that their links lead to the same comments.
    since, until = selection.bounds
    cut = [
        selection.local(min(max(edge, edge if since is None else since), edge if until is None else until))
        for edge in edges
    ]
    points = [
        Point(start, end, sum(row), sum(row[:3]), row[2], row[0], labels)
        for start, end, row, labels in zip(cut, cut[1:], cells[1:].tolist(), read[1:].tolist(), strict=False)
    ]
    error = SUBJECT_ERROR if judging is None else MOOD_ERROR
    return Trend(step, edges, points, error, len(pks) - sum(point.comments for point in points))


def main_span(times: Array) -> tuple[int, int]:
    """From the first time to the last, less a few strays so far from the rest that they would flatten the chart."""
    strays = min(_MOST_STRAYS, len(times) // 10)
    ends = np.partition(times, [*range(strays + 1), *range(-strays - 1, 0)])
    low, high = ends[strays], ends[-strays - 1]
    reach = max(_STRAY_SPANS * (high - low), 30 * _DAY)
    near = [int(time) for time in (*ends[: strays + 1], *ends[-strays - 1 :]) if low - reach <= time <= high + reach]
    return min(near), max(near)


def _periods(selection: Selection, first: int, last: int, comments: int) -> tuple[str, list[int]]:
    """Whole local hours or days, few enough that each holds some comments."""
    wanted = min(max(comments // _COMMENTS_A_POINT, _FEWEST_POINTS), _MOST_POINTS)
    least = (last - first) / wanted
    days = int(least // _DAY) + 1
    step = next((step for step in _STEPS if step >= least), days * _DAY)
    start = selection.local(first).replace(minute=0, second=0, fold=0)
    start = start.replace(hour=start.hour - start.hour % min(step // _HOUR, 24))
    edges = [min(int(start.timestamp()), first)]
    while edges[-1] <= last:
        # Adding to a local time follows the clock, so a day may have 23 or 25 hours.
        start += timedelta(seconds=step)
        if (edge := int(start.timestamp())) > edges[-1]:
            edges.append(edge)
    return _STEPS.get(step, f"{days:,} days"), edges
