"""A trend as the paths of an SVG picture. Across, they run from 0 to 100, and upwards from 0 to -100."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import ceil
from typing import Final

from ..counting.trends import Trend
from ..turns import Kind, Turn

_TICKS: Final = 7
_MARK_WIDTH: Final = 6
_GAP: Final = 0.08

_Spot = tuple[float, float, float, float]
"""A period's middle, its net, and the ends of that net's range by chance."""


@dataclass(frozen=True, slots=True)
class Curve:
    name: str
    path: str
    dots: str
    """The periods that have no neighbour to be joined to."""


@dataclass(frozen=True, slots=True)
class Mark:
    x: float
    number: int
    kind: Kind
    row: int
    """Each goes below the last if it would cover that."""


@dataclass(frozen=True, slots=True)
class Chart:
    step: str
    lines: list[Curve]
    band: str
    bars: dict[str, str]
    most: int
    ticks: list[tuple[float, str]]
    marks: list[Mark]


def chart_of(trends: Mapping[str, Trend], turns: Sequence[Turn]) -> Chart:
    """The first trend is the subject's, and the others have its periods."""
    own = next(iter(trends.values()))
    step, most = 100 / len(own.points), max(point.comments for point in own.points)
    bars = dict.fromkeys(("negative", "neutral", "positive"), "")
    for number, point in enumerate(own.points):
        base, sizes = 0.0, (point.negative, point.comments - point.negative - point.positive, point.positive)
        for side, size in zip(list(bars), sizes, strict=True):
            if height := 100 * size / most:
                left, right = (number + _GAP) * step, (number + 1 - _GAP) * step
                bars[side] += f"M{left:.2f} {-base:.1f}H{right:.2f}v{-height:.1f}H{left:.2f}z"
            base += height
    starts = [point.since for point in own.points]
    outlines = ([(x, low) for x, _, low, _ in run] + [(x, high) for x, *_, high in run[::-1]] for run in _runs(own))
    return Chart(
        own.step,
        [_curve(name, trend) for name, trend in trends.items()],
        "".join(f"{_path(outline)}z" for outline in outlines),
        bars,
        most,
        [(round(number * step, 2), label) for number, label in _ticks(starts)],
        _marks(own, turns),
    )


def _runs(trend: Trend) -> list[list[_Spot]]:
    """The stretches of periods that have enough comments to be drawn."""
    spots: list[_Spot | None] = []
    for number in range(len(trend.points)):
        net, _, _, low, high = trend.drawn(number)
        drawn = None if net is None or low is None or high is None else (net, low, high)
        spots.append(drawn and (100 * (number + 0.5) / len(trend.points), *drawn))
    return [list(filter(None, run)) for is_drawn, run in groupby(spots, bool) if is_drawn]


def _curve(name: str, trend: Trend) -> Curve:
    runs = [[(x, net) for x, net, *_ in run] for run in _runs(trend)]
    return Curve(name, "".join(map(_path, runs)), "".join(f"{_path(run)}h0" for run in runs if len(run) == 1))


def _path(spots: Sequence[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:.2f} {-100 * y:.1f}" for x, y in spots)


def _ticks(starts: Sequence[datetime]) -> list[tuple[int, str]]:
    """Midnights, if there are enough to go by."""
    days = (starts[-1] - starts[0]).days
    midnights = [number for number, time in enumerate(starts) if not (time.hour or time.minute)]
    numbers = midnights if len(midnights) >= 3 else list(range(len(starts)))

    def label(time: datetime) -> str:
        if time.hour or time.minute:
            return f"{time:%H:%M}"
        return f"{time:%b %Y}" if days > 300 else f"{time.day} {time:%b}"

    return [(number, label(starts[number])) for number in numbers[:: ceil(len(numbers) / _TICKS)]]


def _marks(trend: Trend, turns: Sequence[Turn]) -> list[Mark]:
    marks: list[Mark] = []
    for number, turn in enumerate(turns, 1):
        x = round(100 * _place(trend, turn.at) / len(trend.points), 2)
        near = [each.row + 1 for each in marks if each.kind == turn.kind and x - each.x < _MARK_WIDTH]
        marks.append(Mark(x, number, turn.kind, max(near, default=0)))
    return marks


def _place(trend: Trend, time: datetime) -> float:
    """In periods from the start."""
    number = min(max(bisect_right(trend.edges, time.timestamp()) - 1, 0), len(trend.points) - 1)
    start, end = trend.edges[number : number + 2]
    return number + (time.timestamp() - start) / (end - start)
