"""Whether the model's answers on recent comments differ from those on earlier ones, or are more often wrong."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Final, NamedTuple

from sqlalchemy import Row

from ..core.times import is_credible
from ..storage.db.database import Database
from ..storage.versions.checks import Drift, list_drifts, save_check
from .drift_sums import audit_sums, commonest_version, latest_time, thread_sums

FEWEST_COMMENTS, FEWEST_THREADS, FEWEST_CHECKED = 100, 5, 30


class _Measure(NamedTuple):
    part: str
    whole: str
    smallest_change: float
    """In a large feed every change is significant."""
    standard_errors: float = 3
    only_rising: bool = False


_MEASURES: Final = {
    "confidence": _Measure("confidence", "opinions", 0.03),
    "opinion_rate": _Measure("with_opinion", "comments", 0.05),
    "subtext_rate": _Measure("with_subtext", "judged", 0.03),
}
_ERROR_RATE: Final = _Measure("wrong", "stances", 0.05, standard_errors=2, only_rising=True)


def check_drift(db: Database, recent: timedelta, reference: timedelta) -> Drift:
    """Compare the latest comments with those just before, as one model read them. Even no answer is stored."""
    drift = _measured(db, recent, reference)
    if list_drifts(db)[-1:] != [drift]:
        save_check(db, drift)
    return drift


def _measured(db: Database, recent: timedelta, reference: timedelta) -> Drift:
    with db.read() as connection:
        end = latest_time(connection)
        if end is None or not is_credible(end):
            return Drift("", False, "Nothing to compare: no analysed comment has a time.", [])
        start = end - recent
        version = commonest_version(connection, start, end) or ""
        periods = ((start - reference, start), (start, end))
        windows = [thread_sums(connection, version, *period) for period in periods]
        audits = [audit_sums(connection, *period) for period in periods]
    sizes = [sum(row.comments for row in rows) for rows in windows]
    compared = f"{sizes[1]:,} comments from {start:%Y-%m-%d} to {end:%Y-%m-%d} against {sizes[0]:,} before"
    enough = min(sizes) >= FEWEST_COMMENTS and min(map(len, windows)) >= FEWEST_THREADS
    found = [_compared(name, measure, *windows) for name, measure in _MEASURES.items() if enough]
    if min(sum(row.checked for row in rows) for rows in audits) >= FEWEST_CHECKED:
        found.append(_compared("error_rate", _ERROR_RATE, *audits))
    if not (measures := [each for each in found if each]):
        needed = f"Each window needs {FEWEST_COMMENTS} in {FEWEST_THREADS} threads, all read by the model {version}"
        return Drift(version, False, f"Too few to compare: {compared}. {needed}; `threadtone reanalyze` may help.", [])
    moved = ", ".join(f"{m['name']} from {m['reference']:.1%} to {m['recent']:.1%}" for m in measures if m["drifted"])
    reason = f"Drift in {moved}: {compared}. Label some recent ones." if moved else f"No drift: {compared}."
    return Drift(version, bool(moved), reason, measures)


def _compared(
    name: str, measure: _Measure, reference: Sequence[Row[Any]], recent: Sequence[Row[Any]]
) -> dict[str, Any] | None:
    before, now = _ratio(reference, measure), _ratio(recent, measure)
    if before is None or now is None:
        return None
    margin = max(measure.standard_errors * math.sqrt(before[1] + now[1]), measure.smallest_change)
    figures = {"reference": round(before[0], 4), "recent": round(now[0], 4), "margin": round(margin, 4)}
    change = now[0] - before[0]
    return {"name": name, **figures, "drifted": (change if measure.only_rising else abs(change)) > margin}


def _ratio(rows: Sequence[Row[Any]], measure: _Measure) -> tuple[float, float] | None:
    """Its value and variance, with threads as the units: comments of one thread are alike, and one loud thread is
    not a change in the feed."""
    every = ((float(getattr(row, measure.part)), float(getattr(row, measure.whole))) for row in rows)
    pairs = [(part, whole) for part, whole in every if whole]
    if len(pairs) < FEWEST_THREADS:
        return None
    parts, wholes = map(sum, zip(*pairs, strict=True))
    # The jackknife, which unlike the usual formula is not fooled when one thread is most of a window.
    without = [(parts - part) / (wholes - whole) for part, whole in pairs]
    mean = sum(without) / len(without)
    return parts / wholes, sum((each - mean) ** 2 for each in without) * (len(pairs) - 1) / len(pairs)
