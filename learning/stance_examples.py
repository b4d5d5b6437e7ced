"""A reader labels subjects, and a network judges names. The database's filing of names joins the two."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from ..core.analysis import UNNAMED
from ..core.names import name_key
from ..core.stance_labels import MARKS, StanceLabel
from ..models.corpora.examples import Example, LabelledStance
from ..storage.counts.recount import load_rules
from ..storage.db.database import Database
from ..storage.labels.surroundings import commonest_spellings, names_in, unnamed_subjects
from .cases import Case
from .material import example_of


class Filing:
    """For use while its connection is open."""

    def __init__(self, connection: Connection, cases: Sequence[Case]) -> None:
        self.rules = load_rules(connection)
        self._unnamed = unnamed_subjects(connection, {case.comment_pk for case in cases if case.stances}, self.rules)

    def keys(self, case: Case, name: str) -> tuple[str, ...]:
        """All that a stance on this name is a stance on, from the name itself up."""
        key = name_key(name) if name else self._unnamed.get(case.comment_pk, "")
        subject = key and self.rules.subject_of(key)
        return (key, *self.rules.lineage(subject)) if subject else (key,)

    def labels(self, case: Case) -> list[StanceLabel]:
        """Less those of a judge that a person's opinions contradict."""
        opinions = case.whole.analysis.opinions if case.whole and case.whole.source == "person" else ()
        kept = []
        for each in case.stances:
            meant = {o.meant for o in opinions if o.about and each.label.key in self.keys(case, o.about)}
            if each.source == "person" or not meant or each.label.stance in meant:
                kept.append(each.label)
        return kept


def examples_of(db: Database, cases: Sequence[Case]) -> list[Example]:
    """Opinions alone teach no stances: about half of all stances come with no opinion on their subject."""
    labels = [each.label for case in cases for each in case.stances]
    with db.read() as connection:
        filing, seen = Filing(connection, cases), names_in(connection, {c.comment_pk for c in cases if c.stances})
        declared = filing.rules.declared
        common = {
            *(label.subject for label in labels),
            *(text.strip("* ") for each in declared.values() for text in (each.name, *each.patterns)),
            *commonest_spellings(connection, {*declared, *(label.key for label in labels)}),
        }
        folded = {name: name.lower() for name in common}
        return [_example(case, filing, folded, seen[case.comment_pk]) for case in cases]


def _example(case: Case, filing: Filing, common: Mapping[str, str], seen: Collection[str]) -> Example:
    example = example_of(case.whole) if case.whole else Example(case.passage)
    if not (labels := filing.labels(case)):
        return example
    words = "\0".join(filter(None, (case.passage.text, case.passage.parent, case.passage.title))).lower()
    own = {label.key: label for label in labels if not _is_explained(label, labels, case, filing)}
    names: dict[str | None, list[str]] = {key: [] for key in (None, *own)}
    for name in sorted({UNNAMED, *seen, *(name for name, folded in common.items() if folded in words)}):
        names[next((key for key in filing.keys(case, name) if key in own), None)].append(name)
    stances = tuple(_stance(label, names[key]) for key, label in own.items())
    return replace(example, stances=stances, unasked=tuple(names[None]))


def _is_explained(label: StanceLabel, labels: Sequence[StanceLabel], case: Case, filing: Filing) -> bool:
    """A stance on a part is one on the whole, and then says nothing of the whole's own name."""
    parts = (each for each in labels if each is not label and label.key in filing.keys(case, each.subject))
    return label.stance != "none" and any(part.stance != "none" for part in parts)


def _stance(label: StanceLabel, names: Sequence[str]) -> LabelledStance:
    topics = None if label.topics is None else tuple((MARKS[each[0]], each[1:].strip()) for each in label.topics)
    return LabelledStance(tuple(filter(None, names)), None if label.stance == "none" else label.stance, topics=topics)
