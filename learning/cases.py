"""All that readers said of one text of a comment, whether in a whole label or subject by subject."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from ..core.analysis import Passage
from ..storage.comments.pending import load_tasks
from ..storage.db.database import Database
from ..storage.labels.splits import Split, splits_of, threads_of
from ..storage.labels.stances import StoredReading, load_readings
from ..storage.labels.stored import Label, decided, load_labels
from ..storage.labels.surroundings import audit_chances, sampled_comments
from ..storage.versions.registry import Learnt


@dataclass(frozen=True, slots=True)
class Case:
    comment_pk: int
    platform: str
    id: str
    thread_id: str
    passage: Passage
    split: Split
    outdated: bool
    whole: Label | None
    stances: tuple[StoredReading, ...]
    """One for each subject that a reader was asked about."""
    sampled: bool
    """Whether it was drawn with even chances."""
    chances: Mapping[str, float]
    """By the key of each subject whose audit drew it."""

    @property
    def latest(self) -> Learnt:
        return Learnt(self.whole.pk if self.whole else 0, max((each.pk for each in self.stances), default=0))

    def is_new(self, learnt: Learnt) -> bool:
        return any(own > seen for own, seen in zip(self.latest, learnt, strict=True))

    def drawn(self) -> Self | None:
        """The part that was labelled by chance. An audit's chances are known only for its own subject."""
        if self.sampled:
            return self
        stances = tuple(each for each in self.stances if each.label.key in self.chances)
        return replace(self, whole=None, stances=stances) if stances else None


def load_cases(db: Database) -> list[Case]:
    """A person's label goes before a judge's, and a later one before an earlier."""
    labels = decided(load_labels(db))
    with db.read() as connection:
        readings = load_readings(connection)
        contexts = {task.pk: task.passage for task in load_tasks(connection, {each.comment_pk for each in readings})}
        splits = splits_of(connection, threads_of(connection, contexts))
        sampled, chances = sampled_comments(connection), audit_chances(connection)
    wholes = {(each.comment_pk, each.passage.text): each for each in sorted(labels, key=_rank)}
    stances = defaultdict[tuple[int, str], dict[str, StoredReading]](dict)
    # These reads share no snapshot, and a comment may have been erased between them.
    for reading in sorted((each for each in readings if each.comment_pk in splits), key=_rank):
        stances[reading.comment_pk, reading.text][reading.label.key] = reading
    cases = []
    for pk, text in {**wholes, **stances}:
        whole, own = wholes.get((pk, text)), tuple(stances.get((pk, text), {}).values())
        first = whole or own[0]
        passage, split = (whole.passage, whole.split) if whole else (replace(contexts[pk], text=text), splits[pk])
        place = (pk, first.platform, first.id, first.thread_id, passage, split, first.outdated)
        cases.append(Case(*place, whole, own, pk in sampled, {} if first.outdated else chances.get(pk, {})))
    return cases


def _rank(label: Label | StoredReading) -> tuple[bool, int]:
    return label.source == "person", label.pk
