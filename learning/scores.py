"""What a model gets right on each test comment, so that any resample of the comments can be scored."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.analysis import Analysis, Model
from ..core.names import name_key
from ..core.stances import side_taken
from ..models.corpora.examples import Example
from ..models.metrics.evaluation import Evaluation, Floats, evaluate
from ..storage.counts.stances import SIGNS, sign
from ..storage.db.database import Database
from .cases import Case
from .material import example_of
from .stance_examples import Filing


@dataclass(frozen=True)
class Scores(Evaluation):
    stances: Floats
    """[comments, (right, labelled, given)]: the weight of the stances for and against."""

    def figures(self, rows: NDArray[np.intp] | slice = slice(None)) -> dict[str, float]:
        right, labelled, given = self.stances[rows].sum(0).tolist()
        return super().figures(rows) | ({"stance_f1": 200 * right / (labelled + given)} if labelled else {})


class Wanted(NamedTuple):
    """A comment's label on one subject."""

    stance: str | None
    holds: Callable[[str], bool]
    """Whether a stance on this name is one on the subject."""
    weight: float = 1.0


def score_shipped(model: Model, examples: Sequence[Example]) -> Scores:
    def begins(keys: tuple[str, ...], name: str) -> bool:
        return name_key(name).startswith(keys)

    def wanted(example: Example) -> Iterator[Wanted]:
        for each in (each for each in example.stances or () if each.is_name):
            yield Wanted(each.polarity, partial(begins, tuple(map(name_key, each.spellings))))

    return scores_of(examples, list(model.pipe(each.passage for each in examples)), map(wanted, examples))


def score_own(db: Database, model: Model, cases: Sequence[Case]) -> Scores:
    """A comment that an audit was unlikely to draw stands for many. On average it weighs as one drawn evenly."""
    analyses = list(model.pipe(case.passage for case in cases))
    examples = [example_of(case.whole) if case.whole else Example(case.passage) for case in cases]
    usual = 1 / fmean([1 / chance for case in cases for chance in case.chances.values()] or [1])
    with db.read() as connection:
        filing = Filing(connection, cases)

        def holds(case: Case, key: str, name: str) -> bool:
            return key in filing.keys(case, name)

        def wanted(case: Case) -> Iterator[Wanted]:
            for label in filing.labels(case):
                yield Wanted(label.stance, partial(holds, case, label.key), usual / case.chances.get(label.key, usual))

        return scores_of(examples, analyses, map(wanted, cases))


def scores_of(examples: Sequence[Example], analyses: Sequence[Analysis], wanted: Iterable[Iterable[Wanted]]) -> Scores:
    """A subject that is labelled as mixed is left out."""
    counts = np.zeros((len(examples), 3))
    for row, analysis, labels in zip(counts, analyses, wanted, strict=True):
        for label in (each for each in labels if each.stance != "neutral"):
            true, given = SIGNS.get(label.stance or "", 0), _counted(analysis, label.holds)
            row += label.weight * np.array([true == given != 0, abs(true), abs(given)])
    return Scores(**vars(evaluate(examples, analyses)), stances=counts)


def _counted(analysis: Analysis, holds: Callable[[str], bool]) -> int:
    """As the views count it: by the stances on the subject's names, or else by the opinions about them."""
    if side := side_taken(each for each in analysis.stances if holds(each.name)):
        return SIGNS[side.polarity]
    return sign(sum(SIGNS[each.meant] for each in analysis.opinions if each.about and holds(each.about)))
