"""Two models' figures on the same comments, and whether they show a real gain."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Final

import numpy as np

from ..core.analysis import FLAGS
from ..storage.versions.checks import Figures
from .scores import Scores

OWN, SHIPPED = "own", "shipped"
HEADLINES: Final = {
    "stances": ("stance_f1",),
    "opinions": ("verdict_f1", "tuple_f1", "subject_f1"),
    "subtext": ("subtext_auc", "sarcasm_auc"),
}
"""A gain must show in one of these means. Among a dozen single figures, one would often rise by chance."""
SMALLEST_GAIN: Final = 1.0

_PURPOSES: Final = ("stances", "opinions")
_FEWEST_CASES: Final = 10
_TAIL: Final = 0.025
_SETS: Final = {OWN: "your test labels", SHIPPED: "the shipped test set"}


def figures_of(found: Scores, baseline: Scores | None = None) -> dict[str, dict[str, float]]:
    """Each task's figure and, against a baseline, its change with a 95% interval by paired bootstrap."""
    tasks = _measurable(found)
    values = _with_headlines(found.figures(), tasks)
    if baseline is None or not values:
        return {name: {"value": round(value, 2)} for name, value in values.items()}
    before = _with_headlines(baseline.figures(), tasks)
    draws = [
        _with_headlines({name: one[name] - other[name] for name in one}, tasks)
        for one, other in zip(found.resamples(), baseline.resamples(), strict=True)
    ]
    figures = {}
    for name, value in values.items():
        low, high = np.quantile([draw[name] for draw in draws if name in draw], [_TAIL, 1 - _TAIL]).tolist()
        row = {"value": value, "baseline": before[name], "change": value - before[name], "low": low, "high": high}
        figures[name] = {key: round(number, 2) for key, number in row.items()}
    return figures


def shows_gain(figures: Figures, tolerance: float) -> tuple[bool, str]:
    """Whether the model gains on the user's labels with no task clearly worse on either set, and why."""
    singles = sum(name not in HEADLINES for tasks in figures.values() for name in tasks)
    worse = [
        f"{_change(name, row)} on {_SETS[where]}"
        for where, tasks in figures.items()
        for name, row in tasks.items()
        if row["change"] < -tolerance
        # Few labels give wide intervals, which must not hide a fall in what the model is for.
        and ((where == OWN and name in _PURPOSES) or _surely_fell(row, 1 if name in HEADLINES else singles))
    ]
    if worse:
        return False, f"Worse: {'; '.join(worse)}."
    headlines = {name: row for name, row in figures[OWN].items() if name in HEADLINES}
    changes = "; ".join(_change(name, row) for name, row in headlines.items()) or "they hold too few cases to tell"
    if any(row["low"] > 0 and row["change"] >= SMALLEST_GAIN for row in headlines.values()):
        return True, f"A real gain on {_SETS[OWN]}, with no task clearly worse: {changes}."
    return False, f"No real gain on {_SETS[OWN]}: {changes}."


def _surely_fell(row: Mapping[str, float], among: int) -> bool:
    """One figure `among` many would often fall by chance, so its interval is widened by Bonferroni's rule."""
    widening = NormalDist().inv_cdf(_TAIL / among) / NormalDist().inv_cdf(_TAIL)
    return row["change"] + widening * (row["high"] - row["change"]) < 0


def _measurable(evaluation: Scores) -> list[str]:
    """The bootstrap cannot show how uncertain a figure is that rests on a handful of cases."""
    labelled = evaluation.counts[:, :, 1, 1].sum(0)
    cases = dict(zip(("verdict_f1", "tuple_f1", "subject_f1", "flipped_f1"), labelled, strict=True))
    cases["stance_f1"] = np.count_nonzero(evaluation.stances[:, 1])
    for flag, truths in zip(FLAGS, evaluation.truths.T, strict=True):
        cases[f"{flag}_auc"] = min((truths == 1).sum(), (truths == 0).sum())
    for task, marks in zip(("emotion", "attitude"), evaluation.choices.T, strict=True):
        cases[f"{task}_accuracy"] = np.isfinite(marks).sum()
    return [name for name, count in cases.items() if count >= _FEWEST_CASES]


def _with_headlines(figures: Mapping[str, float], tasks: Sequence[str]) -> dict[str, float]:
    kept = {name: figures[name] for name in tasks if name in figures}
    parts = {headline: [kept[name] for name in names if name in kept] for headline, names in HEADLINES.items()}
    return {headline: fmean(values) for headline, values in parts.items() if values} | kept


def _change(name: str, row: Mapping[str, float]) -> str:
    return f"{name} {row['change']:+.1f} ({row['low']:+.1f} to {row['high']:+.1f})"
