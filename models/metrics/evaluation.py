"""Figures for whole comments, by character overlap, so that they work in any script.

Each comment's counts are kept, so that any resample of the comments can be scored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import FLAGS, Analysis
from ..corpora.examples import Example, LabelledOpinion, Ranges, example_from
from ..tasks import TASKS

Credit = Callable[[LabelledOpinion, LabelledOpinion], float]
Floats = NDArray[np.float64]
_CHOICES: Final = ("emotion", "attitude")


def _covered(one: Ranges, other: Ranges) -> float:
    """The share of `one`'s characters that are in `other`. Two absent spans agree."""
    if not one or not other:
        return float(one == other)
    shared = sum(max(0, min(end, high) - max(start, low)) for start, end in one for low, high in other)
    return shared / max(1, sum(end - start for start, end in one))


def _tuple(one: LabelledOpinion, other: LabelledOpinion) -> float:
    shares = [_covered(getattr(one, role), getattr(other, role)) for role in ("expression", "target", "holder")]
    return sum(shares) / len(shares) if one.polarity == other.polarity and min(shares) else 0.0


def _verdict(one: LabelledOpinion, other: LabelledOpinion) -> float:
    agree = (one.meant or one.polarity) == (other.meant or other.polarity)
    return float(agree and _covered(one.expression, other.expression) > 0)


def _subject(one: LabelledOpinion, other: LabelledOpinion) -> float:
    shorter, longer = sorted(((each.about or "").casefold() for each in (one, other)), key=len)
    return _verdict(one, other) if (shorter in longer if shorter else not longer) else 0.0


_F1: Final[dict[str, Credit]] = {"verdict": _verdict, "tuple": _tuple, "subject": _subject, "flipped": _verdict}


@dataclass(frozen=True)
class Evaluation:
    counts: Floats
    """[comments, F1 measures, (predicted, labelled), (credit, number)]"""
    truths: Floats
    """[comments, flags]: 1, 0, or NaN where unlabelled or unsure."""
    scores: Floats
    """[comments, flags]"""
    choices: Floats
    """[comments, (emotion, attitude)]: 1 if right, 0 if wrong, NaN where unlabelled."""

    def figures(self, rows: NDArray[np.intp] | slice = slice(None)) -> dict[str, float]:
        """From 0 to 100, and only those that the labels allow.

        `flipped_f1` is the verdict's F1 among opinions whose `meant` is not their polarity.
        """
        figures = {}
        for name, ((right, given), (found, wanted)) in zip(_F1, self.counts[rows].sum(0), strict=True):
            if wanted:
                precision, recall = right / max(1, given), found / wanted
                figures[f"{name}_f1"] = 2 * precision * recall / max(precision + recall, 1e-12)
        for flag, truths, scores in zip(FLAGS, self.truths[rows].T, self.scores[rows].T, strict=True):
            if (area := auc(truths, scores)) is not None:
                figures[f"{flag}_auc"] = area
        for task, marks in zip(_CHOICES, self.choices[rows].T, strict=True):
            if not np.isnan(marks).all():
                figures[f"{task}_accuracy"] = np.nanmean(marks)
        return {name: 100 * float(value) for name, value in figures.items()}

    def resamples(self, rounds: int = 1_000, seed: int = 0) -> Iterator[dict[str, float]]:
        """The bootstrap. Two evaluations of the same comments draw the same resamples, and so are paired."""
        random, size = np.random.default_rng(seed), len(self.counts)
        return (self.figures(random.integers(size, size=size)) for _ in range(rounds))

    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each figure's 95% interval."""
        draws = list(self.resamples())
        return {
            name: tuple(np.percentile([draw[name] for draw in draws if name in draw], [2.5, 97.5]).tolist())
            for name in self.figures()
        }


def evaluate(examples: Sequence[Example], analyses: Sequence[Analysis]) -> Evaluation:
    pairs = list(zip(examples, analyses, strict=True))
    return Evaluation(
        np.array([_counts(*pair) for pair in pairs]).reshape(-1, len(_F1), 2, 2),
        np.array([[truth(example, flag) for flag in FLAGS] for example in examples]).reshape(-1, len(FLAGS)),
        np.array([[getattr(each, flag) or 0.0 for flag in FLAGS] for each in analyses]).reshape(-1, len(FLAGS)),
        np.array([[_mark(*pair, task) for task in _CHOICES] for pair in pairs]).reshape(-1, len(_CHOICES)),
    )


def right_verdicts(example: Example, analysis: Analysis) -> list[bool]:
    """For each opinion of the analysis, whether a labelled one overlaps it and is meant the same way."""
    found = example_from(example.passage, analysis).opinions or ()
    return [any(_verdict(opinion, wanted) for wanted in example.opinions or ()) for opinion in found]


def truth(example: Example, flag: str) -> float:
    """1 or 0, by the raters' majority. NaN where there is no label, or it is "unsure"."""
    absent, _, present = example.labels.get(flag, (0, 0, 0))
    return 1.0 if present > 0.5 else 0.0 if absent > 0.5 else np.nan


def _mark(example: Example, analysis: Analysis, task: str) -> float:
    if task not in example.labels:
        return np.nan
    return float(getattr(analysis, task) == TASKS[task][int(np.argmax(example.labels[task]))])


def _counts(example: Example, analysis: Analysis) -> Floats:
    counts = np.zeros((len(_F1), 2, 2))
    if example.opinions is None:
        return counts
    for row, (name, credit) in zip(counts, _F1.items(), strict=True):
        found, wanted = example_from(example.passage, analysis).opinions or (), example.opinions
        if name == "flipped":
            found, wanted = (tuple(o for o in side if o.meant not in (None, o.polarity)) for side in (found, wanted))
        if name != "subject" or example.named:
            row[:] = (_matched(found, wanted, credit), len(found)), (_matched(wanted, found, credit), len(wanted))
    return counts


def _matched(side: Sequence[LabelledOpinion], others: Sequence[LabelledOpinion], credit: Credit) -> float:
    """The credit that `side` earns when each of `others` can be used once."""
    unused, total = dict(enumerate(others)), 0.0
    for opinion in side:
        earned, index = max(((credit(opinion, other), -index) for index, other in unused.items()), default=(0.0, 0))
        if earned:
            total += earned
            del unused[-index]
    return total


def auc(truths: NDArray[np.float64], scores: NDArray[np.float64]) -> float | None:
    """From 0 to 1. None unless `truths` has both a 1 and a 0."""
    present, absent = scores[truths == 1], np.sort(scores[truths == 0])
    if not (len(present) and len(absent)):
        return None
    return float(
        (absent.searchsorted(present, "left") + absent.searchsorted(present, "right")).mean() / 2 / len(absent)
    )
