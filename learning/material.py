"""The comments that retraining learns from, and those that the gate tests on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from typing import Self, get_args

from ..core.analysis import FLAGS, INTENTS
from ..models.corpora.examples import Example, Split, example_from
from ..models.corpora.threads import composed_threads, written_stances
from ..models.corpora.written import Part, written
from ..storage.db.database import Database
from ..storage.labels.review import undecided
from ..storage.labels.splits import pin_splits
from ..storage.labels.stored import Label
from ..storage.versions.registry import Learnt, learnt_by
from .cases import Case, load_cases


@dataclass(frozen=True, slots=True)
class Labels:
    """The labelled comments, by their use."""

    all: Sequence[Case]
    train: Sequence[Case]
    test: Sequence[Case]

    @classmethod
    def of(cls, cases: Sequence[Case]) -> Self:
        train = [case for case in cases if case.split == "train"]
        # A text that was posted twice may be in a thread of each side.
        learnt = {case.passage.text for case in train}
        test = [case for case in cases if case.split == "test" and case.passage.text not in learnt]
        # The labels of one comment before and after an edit are not two independent cases.
        present = {case.comment_pk: case for case in sorted(test, key=lambda case: not case.outdated)}
        return cls(cases, train, list(present.values()))

    @property
    def random(self) -> list[Case]:
        """The test labels that were drawn at random. Others are made where one model errs, which flatters any other."""
        return [drawn for case in self.test if (drawn := case.drawn())]

    @property
    def latest(self) -> Learnt:
        return Learnt._make(map(max, zip(Learnt(), *(case.latest for case in self.all), strict=True)))

    def newer_than(self, learnt: Learnt) -> int:
        return sum(case.is_new(learnt) for case in self.all)


@dataclass(frozen=True, slots=True)
class Status:
    labels: int
    """A comment counts once, whoever labelled it, and on however many subjects."""
    new: int
    """Since the last retraining."""
    needed: int
    ready: bool
    train: int
    test: int
    random: int
    """The test labels that were drawn at random, which are all that the gate counts."""
    undecided: int
    """Comments with blind labels and no decision."""


def label_status(db: Database, needed: int) -> Status:
    labels = Labels.of(load_cases(db))
    new = labels.newer_than(learnt_by(db))
    with db.read() as connection:
        waiting = len(undecided(connection))
    sizes = (len(labels.train), len(labels.test), len(labels.random))
    return Status(len(labels.all), new, needed, new >= max(needed, 1), *sizes, waiting)


def settled_labels(db: Database) -> Labels:
    """No label is used before its side is fixed for good."""
    pks = {case.comment_pk for case in load_cases(db)}
    pin_splits(db, pks)
    return Labels.of([case for case in load_cases(db) if case.comment_pk in pks])


def example_of(label: Label) -> Example:
    """Only a full label, as the dashboard makes, denies a name by giving none. A shorter one says nothing of names."""
    analysis = label.analysis
    flags = [getattr(analysis, flag) is not None for flag in FLAGS]
    named = all(flags) or any(o.about for o in analysis.opinions) or (any(flags) and not analysis.opinions)
    intents = tuple(getattr(analysis, intent) for intent in INTENTS)
    topical = bool(analysis.opinions) and all(each.topic is not None for each in analysis.opinions)
    example = example_from(label.passage, analysis)
    return replace(example, named=named, intents=None if None in intents else intents, topical=topical)


def fingerprint(cases: Iterable[Case]) -> str:
    """The same for the same comments, context and labels, in any order and any database."""
    said = ((c.passage, c.whole and c.whole.analysis, sorted(ascii(each.label) for each in c.stances)) for c in cases)
    return sha256("".join(sorted(map(ascii, said))).encode()).hexdigest()[:16]


@cache
def shipped(split: Split) -> list[Example]:
    """The labelled comments that come with the package."""
    with_stances = {example.passage: example for example in written_stances(split)}
    plain = (example for part in get_args(Part) for example in written(part, split))
    return [*(with_stances.get(example.passage, example) for example in plain), *composed_threads(split)]
