"""Stance labels over the model's stances, for the subjects that they are about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

from sqlalchemy import Connection, select

from ...core.subjects import Rules
from ..db.audit_tables import stance_labels
from ..db.subject_tables import WHOLE
from .facts import Facts, Label
from .labelled_topics import with_reasons
from .stances import SIGNS, Mention, Stance, sign, voice_of, writer_of

LABELLED: Final = select(stance_labels.c.comment_pk).where(stance_labels.c.is_current)
"""The comments to recount when names are filed anew. A label may be all that ties one to a subject."""

_RANKS: Final = {"model": 0, "judge": 1, "person": 2}


def with_labels(
    connection: Connection, facts: Mapping[int, Facts], rules: Rules, mentions: set[Mention], stances: set[Stance]
) -> tuple[set[Mention], set[Stance]]:
    """The same rows, as the labels correct them. Where a label finds no stance, the opinions count for nothing."""
    if not (found := [label for each in facts.values() if each.result_pk for label in each.labels]):
        return mentions, stances
    rows = {(row.comment_pk, row.subject_key): row for row in stances}
    bearing = defaultdict(list)
    for label in found:
        result = facts[label.comment_pk]
        for key in _subjects_of(label, rules):
            place = (label.comment_pk, key)
            # A whole label, with its opinions, outranks an earlier or a lesser reader where it takes a stance itself.
            if place not in rows or _rank(label) >= (_RANKS[result.source], result.made_at):
                bearing[place].append(label)
    cleared, deciding = set(), {}
    for (pk, key), given in bearing.items():
        labels = _deciding(key, given)
        if labels[0].stance == "none":
            cleared.add((pk, key))
            continue
        decided = sign(sum(SIGNS[label.stance] for label in labels))
        whole = rows[pk, WHOLE]
        voice = voice_of(writer_of(pk, whole.platform, facts[pk].author), key)
        row = rows.get((pk, key)) or whole._replace(subject_key=key, voice=voice, opinions=0)
        spelling = next((each.subject for each in given if rules.subject_of(each.subject_key) == key), None)
        rows[pk, key] = row._replace(
            sign=decided,
            worded_sign=row.worded_sign if row.opinions else decided,
            confidence=1.0,
            labelled=1,
            spelling=row.spelling or (None if row.opinions else spelling),
        )
        deciding[rows[pk, key]] = labels
    kept = {row for row in mentions if (row.comment_pk, row.subject_key) not in cleared}
    return with_reasons(connection, rules, kept, deciding), {row for place, row in rows.items() if place not in cleared}


def _subjects_of(label: Label, rules: Rules) -> Iterator[str]:
    """A stance on a child or a spelling is one on what holds it. The lack of one says nothing of the rest."""
    return (
        key
        for key in rules.lineage(rules.subject_of(label.subject_key))
        if key and (label.stance != "none" or key == label.subject_key)
    )


def _rank(label: Label) -> tuple[int, Any]:
    return _RANKS[label.source], label.made_at


def _deciding(key: str, labels: Sequence[Label]) -> list[Label]:
    """The best reader decides: by their label of the subject itself, or else by those of its parts together."""
    best = max(_RANKS[label.source] for label in labels)
    labels = [label for label in labels if _RANKS[label.source] == best]
    return [label for label in labels if label.subject_key == key] or labels
