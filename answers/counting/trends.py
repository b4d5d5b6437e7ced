"""Counts over time, with an interval round net sentiment."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import chain, islice, pairwise, repeat
from typing import Final, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import select

from ...core.errors import ThreadtoneError
from ...core.intervals import MOOD_ERROR, SUBJECT_ERROR
from ...storage.db.subject_tables import SUMS, WHOLE
from .cells import added, cells
from .selection import Selection, remembered
from .totals import Count

Step = Literal["hour", "day", "week"]
Hours = Mapping[datetime, Sequence[int]]
"""The `SUMS` of each hour that has comments, in order of time."""

MOST_PERIODS: Final = 2_500

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_LONG: Final = 30 * _DAY
_STEPS: Final = {
    "hour": _HOUR,
    "3 hours": 3 * _HOUR,
    "6 hours": 6 * _HOUR,
    "12 hours": 12 * _HOUR,
    "day": _DAY,
    "week": 7 * _DAY,
}
_FEWEST_POINTS, _MOST_POINTS, _COMMENTS_A_POINT = 12, 100, 40
_ENOUGH_TO_DRAW: Final = 5
_MOST_STRAYS, _STRAY_SPANS = 3, 5


@dataclass(frozen=True, slots=True)
class Point(Count):
    """Its times are local, and its authors are not counted."""

    since: datetime = field(kw_only=True)
    until: datetime = field(kw_only=True)


@dataclass(frozen=True)
class Trend:
    step: str
    edges: list[int]
    """In Unix time. The outer points themselves are cut to the selection."""
    points: list[Point]
    error: float
    """The model's, in each point's net."""

    @property
    def comments(self) -> int:
        """Those with no usable time, or one far from all the others, are in no period."""
        return sum(point.comments for point in self.points)

    def can_have(self, step: Step) -> bool:
        return self.edges[-1] - self.edges[0] <= MOST_PERIODS * _STEPS[step].total_seconds()

    @cached_property
    def _fewest_drawn(self) -> float:
        """In a thin period, one or two comments would throw the line from edge to edge."""
        return min(_ENOUGH_TO_DRAW, max(point.judging for point in self.points) / 4)

    def drawn(self, number: int) -> tuple[float | None, ...]:
        """A period's net, its interval and that of chance, unless it has few opinions, far fewer than the busiest."""
        point = self.points[number]
        enough = point.judging >= self._fewest_drawn
        return (point.net, *point.interval(self.error), *point.interval(0)) if enough else (None,) * 5


def trend(selection: Selection, step: Step | None = None) -> Trend | None:
    """None if no comment has a time. Without a `step`, one is chosen such that each period holds some comments."""
    return next(iter(trends([selection], step)), None)


def trends(selections: Sequence[Selection], step: Step | None = None) -> list[Trend]:
    """Over the same periods, which cover them all. There are none if no comment has a time."""
    counted = list(map(by_hour, selections))
    if not (spans := [main_span(sizes) for each in selections if (sizes := sizes_by_hour(each))]):
        return []
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    name, length = (step, _STEPS[step]) if step else _step(last - first, Count.of(counted[0].values()).judging)
    if (last - first) / length >= MOST_PERIODS:
        raise ThreadtoneError(f"That is over {MOST_PERIODS:,} {name}s. Choose a longer step, or a shorter time.")
    edges = _edges(first, last, length, selections[0].zone)
    return [_trend(selection, hours, name, edges) for selection, hours in zip(selections, counted, strict=True)]


def trend_like(selection: Selection, other: Trend) -> Trend:
    """Over the periods of another trend, whatever lies outside them."""
    return _trend(selection, by_hour(selection), other.step, [datetime.fromtimestamp(at, UTC) for at in other.edges])


@remembered
def by_hour(selection: Selection) -> Hours:
    rows = cells(selection, hourly=True)
    query = select(rows.c.hour, *(added(rows.c[name]) for name in SUMS)).group_by(rows.c.hour).order_by(rows.c.hour)
    return {hour: sums for hour, *sums in selection.connection.execute(query)}


def sizes_by_hour(selection: Selection, measure: str = "comments") -> dict[datetime, int]:
    """One of the `SUMS`, in the hours that have any of it."""
    place = SUMS.index(measure)
    return {hour: sums[place] for hour, sums in by_hour(selection).items() if sums[place]}


def main_span(sizes: Mapping[datetime, int]) -> tuple[datetime, datetime]:
    """The first hour and the last, less a few strays so far from the rest that they would flatten the chart."""
    strays = min(_MOST_STRAYS, sum(sizes.values()) // 10)
    early, late = (
        list(islice(chain.from_iterable(repeat(hour, sizes[hour]) for hour in hours), strays + 1))
        for hours in (sorted(sizes), sorted(sizes, reverse=True))
    )
    low, high = early[-1], late[-1]
    reach = max(_STRAY_SPANS * (high - low), 30 * _DAY)
    near = [hour for hour in (*early, *late) if low - hour <= reach and hour - high <= reach]
    return min(near), max(near)


def start_of(hour: datetime, span: timedelta, zone: ZoneInfo) -> datetime:
    """In a long span, that of the hour's day."""
    return (hour.astimezone(zone).replace(hour=0, minute=0, fold=0) if span > _LONG else hour).astimezone(UTC)


def end_of(hour: datetime, span: timedelta, zone: ZoneInfo) -> datetime:
    return start_of(start_of(hour, span, zone) + (30 if span > _LONG else 1) * _HOUR, span, zone)


def _trend(selection: Selection, hours: Hours, step: str, edges: list[datetime]) -> Trend:
    periods: list[list[Sequence[int]]] = [[] for _ in range(len(edges) + 1)]
    for hour, sums in hours.items():
        periods[bisect_right(edges, hour)].append(sums)
    # The outer periods are cut to the selection, so that their times lead to the same comments.
    since, until = selection.period
    cut = [min(max(edge, since), until).astimezone(selection.zone) for edge in edges]
    points = [
        Point(**dict(zip(SUMS, map(sum, zip(*rows, strict=True)), strict=False)), authors=None, since=start, until=end)
        for (start, end), rows in zip(pairwise(cut), periods[1:], strict=False)
    ]
    error = MOOD_ERROR if selection.key == WHOLE else SUBJECT_ERROR
    return Trend(step, [int(edge.timestamp()) for edge in edges], points, error)


def _step(span: timedelta, judging: int) -> tuple[str, timedelta]:
    least = span / min(max(judging // _COMMENTS_A_POINT, _FEWEST_POINTS), _MOST_POINTS)
    days = least.days + 1
    return next(((name, step) for name, step in _STEPS.items() if step >= least), (f"{days:,} days", days * _DAY))


def _edges(first: datetime, last: datetime, step: timedelta, zone: ZoneInfo) -> list[datetime]:
    """Whole local hours or days. A week starts on Monday."""
    start = first.astimezone(zone).replace(minute=0, fold=0)
    start = start.replace(hour=start.hour - start.hour % min(step // _HOUR, 24))
    start -= start.weekday() * _DAY * (step == _STEPS["week"])
    edges = [min(start.astimezone(UTC), first)]
    while edges[-1] <= last:
        # Adding to a local time follows the clock, so a day may have 23 or 25 hours.
        start += step
        if (edge := start.astimezone(UTC)) > edges[-1]:
            edges.append(edge)
    return edges
