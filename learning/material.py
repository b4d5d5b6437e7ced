"""The comments that retraining learns from, and those that the gate tests on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from typing import Self, get_args

from ..core.analysis import FLAGS
from ..models.corpora.examples import Example, Split, example_from
from ..models.corpora.threads import written_stances
from ..models.corpora.written import Part, written
from ..storage.db.database import Database
from ..storage.labels.review import undecided
from ..storage.labels.splits import pin_splits
from ..storage.labels.stored import Label, decided, load_labels
from ..storage.versions.registry import last_retrained_label


@dataclass(frozen=True, slots=True)
class Labels:
    """The decided labels, by their use."""

    all: Sequence[Label]
    train: Sequence[Label]
    test: Sequence[Label]

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Self:
        train = [label for label in labels if label.split == "train"]
        # A text that was posted twice may be in a thread of each side.
        learnt = {label.passage.text for label in train}
        test = [label for label in labels if label.split == "test" and label.passage.text not in learnt]
        # The labels of one comment before and after an edit are not two independent cases.
        return cls(labels, train, list({label.comment_pk: label for label in test}.values()))

    @property
    def random(self) -> list[Label]:
        """The test labels that were drawn at random. Others are made where one model errs, which flatters any other."""
        return [label for label in self.test if label.random]

    def newer_than(self, last_label: int) -> int:
        return sum(label.pk > last_label for label in self.all)


@dataclass(frozen=True, slots=True)
class Status:
    labels: int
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
    labels = Labels.of(decided(load_labels(db)))
    new = labels.newer_than(last_retrained_label(db))
    with db.read() as connection:
        waiting = len(undecided(connection))
    sizes = (len(labels.train), len(labels.test), len(labels.random))
    return Status(len(labels.all), new, needed, new >= max(needed, 1), *sizes, waiting)


def settled_labels(db: Database) -> Labels:
    """No label is used before its side is fixed for good."""
    pks = {label.comment_pk for label in decided(load_labels(db))}
    pin_splits(db, pks)
    return Labels.of(decided(load_labels(db, pks)))


def example_of(label: Label) -> Example:
    """Only a full label, as the dashboard makes, denies a name by giving none. A shorter one says nothing of names."""
    analysis = label.analysis
    flags = [getattr(analysis, flag) is not None for flag in FLAGS]
    named = all(flags) or any(o.about for o in analysis.opinions) or (any(flags) and not analysis.opinions)
    return replace(example_from(label.passage, analysis), named=named)


def fingerprint(labels: Iterable[Label]) -> str:
    """The same for the same comments, context and labels, in any order and any database."""
    return sha256("".join(sorted(ascii((each.passage, each.analysis)) for each in labels)).encode()).hexdigest()[:16]


@cache
def shipped(split: Split, parts: tuple[Part, ...] = get_args(Part)) -> list[Example]:
    """The labelled comments that come with the package."""
    with_stances = {example.passage: example for example in written_stances(split)}
    return [with_stances.get(example.passage, example) for part in parts for example in written(part, split)]
