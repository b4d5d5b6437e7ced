"""The models page: versions, their figures over time, people's agreement, and drift."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ..core.agreement import agreement
from ..core.errors import ModelError
from ..storage.labels.review import voted
from ..storage.labels.stored import load_labels, rounds_of
from ..storage.versions.checks import Verdict, list_drifts, list_verdicts, standings
from ..storage.versions.registry import promotion_history
from .site import TheFilters, TheSite

_CHARTED, _LISTED = 60, 10
_SETS: Final = {"own": "your test labels", "shipped": "the shipped test set"}
_GRID: Final = 5

router = APIRouter()


class Dot(NamedTuple):
    """`x` and `y` are percentages of the chart, from its top left."""

    x: float
    y: float
    value: float
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    low: int
    high: int
    current: list[Dot]
    """The model that was in use at each evaluation."""
    candidates: list[Dot]


@router.get("/models")
def models(site: TheSite, filters: TheFilters) -> HTMLResponse:
    verdicts = list_verdicts(site.db)
    with site.db.read() as connection:
        pks = voted(connection)
    charts = (_chart(verdicts, where, task) for where in _SETS for task in ("stances", "opinions", "subtext"))
    try:
        live, fault = site.live_version(), None
    except ModelError as error:
        live, fault = None, str(error)
    history, drifts = promotion_history(site.db)[::-1], list_drifts(site.db)[::-1]
    return site.render(
        "models.html",
        filters,
        standings=standings(site.db, live)[::-1],
        live=live,
        fault=fault,
        status=site.label_status(),
        rules=site.learning,
        charted=_CHARTED if len(verdicts) > _CHARTED else None,
        judged={each.version: each for each in verdicts if each.baseline},
        charts=[chart for chart in charts if chart],
        promotions=filters.cut(lambda _: history, _LISTED, "promotions"),
        agreement=agreement(rounds_of(load_labels(site.db, pks))),
        drifts=filters.cut(lambda _: drifts, _LISTED, "drift"),
        measured=next((each for each in drifts if each.measures), None),
    )


def _chart(verdicts: Sequence[Verdict], where: str, task: str) -> Chart | None:
    """Evaluations are spaced evenly, since a day may hold several and a month none."""
    rows = [(each, row) for each in verdicts if (row := each.figures.get(where, {}).get(task))][-_CHARTED:]
    if not rows:
        return None
    values = [row[name] for _, row in rows for name in ("value", "baseline") if name in row]
    low = min(_GRID * math.floor(min(values) / _GRID), 100 - _GRID)
    high = max(_GRID * math.ceil(max(values) / _GRID), low + _GRID)
    chart = Chart(f"{task.capitalize()}, on {_SETS[where]}", low, high, [], [])
    for number, (verdict, row) in enumerate(rows):
        sides = (chart.current, "baseline"), (chart.candidates, "value")
        for dots, name in sides if "baseline" in row else [(chart.current, "value")]:
            x, y = 100 * (number + 0.5) / len(rows), 100 * (high - row[name]) / (high - low)
            dots.append(Dot(round(x, 1), round(y, 1), row[name], verdict))
    return chart
