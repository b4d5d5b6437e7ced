"""Stance labels as JSON Lines: `{"platform", "id", "stances": {"SUBJECT": "negative"}}`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any, Final

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from ..core.analysis import Analysis
from ..core.batches import batched
from ..core.comments import MAX_LABEL_LENGTH, Comment, Text, comment_from, explain
from ..core.errors import ThreadtoneError
from ..core.stance_labels import Answer, Reader, StanceLabel
from ..storage.audits.picks import unanswered
from ..storage.comments.pending import load_tasks
from ..storage.db.database import Database
from ..storage.labels.splits import splits_of, threads_of
from ..storage.labels.stances import Reading, load_readings, save_readings, take_back_answers
from ..storage.labels.stored import comments_named
from ..storage.labels.surroundings import sampled_comments
from .importing import note_draws, store_comments_of
from .label_files import Entry

MAX_SUBJECTS: Final = 1_000
_BATCH: Final = 500
_MOST: Final = 0.8

_Name = Annotated[Text, StringConstraints(strip_whitespace=True, max_length=MAX_LABEL_LENGTH)]
_Answer = Annotated[Answer, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]


class _Line(BaseModel):
    stances: Annotated[dict[str, _Answer | None], Field(min_length=1, max_length=MAX_SUBJECTS)]
    topics: dict[str, tuple[str, ...]] | None = None
    parent: Text | None = None
    person: _Name | None = None
    judge: _Name | None = None
    outdated: bool = False
    sampled: bool | None = None


@dataclass(frozen=True, slots=True)
class StanceEntry:
    comment: Comment
    """With no text, it only names a stored comment."""
    labels: tuple[StanceLabel, ...]
    source: Reader
    made_by: str | None
    parent: str | None
    outdated: bool
    sampled: bool | None


def is_stance_line(record: Mapping[str, Any]) -> bool:
    """In a whole label, `stances` is a list."""
    return isinstance(record.get("stances"), Mapping)


def stance_entry(record: Mapping[str, Any], platform: str) -> StanceEntry:
    """A stance that is null, as `audit` prints it, has not been answered."""
    try:
        line = _Line.model_validate(record)
    except ValidationError as error:
        raise ThreadtoneError(explain(error)) from None
    topics = line.topics or {}
    if topics.keys() - line.stances.keys():
        raise ThreadtoneError("topics: names a subject that is not in stances")
    if line.person and line.judge:
        raise ThreadtoneError("names both a person and a judge; keep the one who made the label")
    labels = tuple(StanceLabel(name, stance, topics.get(name)) for name, stance in line.stances.items() if stance)
    if len({label.key for label in labels}) < len(labels):
        raise ThreadtoneError("stances: names one subject twice")
    comment = comment_from({**record, "platform": record.get("platform") or platform, "text": record.get("text") or ""})
    if comment.deleted:
        raise ThreadtoneError("there is no text to label")
    source: Reader = "judge" if line.judge else "person"
    made_by = line.judge or line.person
    return StanceEntry(comment, labels, source, made_by, line.parent or None, line.outdated, line.sampled)


def import_stances(
    db: Database, entries: Sequence[StanceEntry], person: str, *, sampled: bool | None = None
) -> tuple[Counter[str], list[Comment]]:
    """How many labels were `new`, `unchanged` or `erased`, and the comments that are neither stored nor given."""
    whole = (each for each in entries if each.comment.text and each.labels)
    store_comments_of(db, [Entry(e.comment, Analysis(), parent=e.parent, outdated=e.outdated) for e in whole])
    by_subject, unknown, said = defaultdict(list), [], []
    for batch in batched(entries, _BATCH):
        stored = comments_named(db, [entry.comment.id for entry in batch])
        for entry in batch:
            if not (row := stored.get((entry.comment.platform, entry.comment.id))):
                unknown.append(entry.comment)
                continue
            said += [(row.pk, entry.sampled)] * bool(entry.labels)
            for label in entry.labels:
                reading = Reading(row.pk, entry.comment.text or row.text, label, entry.source, entry.made_by or person)
                by_subject[label.key].append(reading)
    note_draws(db, said, sampled)
    counts, picked = Counter[str](), {pk for pk, word in said if False in (word, sampled)}
    for key, readings in by_subject.items():
        answers = _answers_to_a_draw(db, key, {each.comment_pk for each in readings} - picked)
        for asked in (True, False):
            for some in batched([each for each in readings if (each.comment_pk in answers) == asked], _BATCH):
                counts.update(save_readings(db, some, asked=asked))
        for some in batched([each for each in readings if each.comment_pk in picked], _BATCH):
            take_back_answers(db, key, some)
    return counts, unknown


def _answers_to_a_draw(db: Database, key: str, pks: set[int]) -> set[int]:
    """A file that meets a draw only by chance was chosen for other reasons, and cannot speak for the rest of it."""
    with db.read() as connection:
        waiting = {pick.comment_pk for pick in unanswered(connection, key)}
        fresh = pks - {each.comment_pk for each in load_readings(connection, pks) if each.label.key == key}
    return waiting & pks if fresh <= waiting or len(waiting & pks) >= _MOST * len(waiting) else set()


def stance_records(db: Database, split: str | None = None) -> Iterator[dict[str, Any]]:
    """Oldest first, so that an import ranks them as they are ranked here."""
    with db.read() as connection:
        readings = load_readings(connection)
        pks = {each.comment_pk for each in readings}
        passages = {task.pk: task.passage for task in load_tasks(connection, pks)}
        splits, sampled = splits_of(connection, threads_of(connection, pks)), sampled_comments(connection)
    for (pk, text, source, made_by), group in groupby(readings, lambda r: (r.comment_pk, r.text, r.source, r.made_by)):
        if (passage := passages.get(pk)) and split in (None, splits[pk]):
            alike = list(group)
            labels = [each.label for each in alike]
            record = {name: getattr(alike[0], name) for name in ("platform", "id", "thread_id", "parent_id")}
            record |= {"text": text, "parent": passage.parent, "title": passage.title, source: made_by}
            record["stances"] = {label.subject: label.stance for label in labels}
            if topics := {label.subject: label.topics for label in labels if label.topics is not None}:
                record["topics"] = topics
            yield record | {
                name: True for name, so in (("outdated", text != passage.text), ("sampled", pk in sampled)) if so
            }
