"""A model's results and persons' labels. They share one shape, and one of them is a comment's current result."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import Connection, bindparam, delete, select, update

from ...core.analysis import Analysis, Opinion
from ...core.comments import storable
from ...core.conflicts import ConflictError, check_seen
from ...core.errors import ThreadtoneError
from ...core.names import name_key
from ...core.spans import ROLES, check_spans
from ..counts.recount import recount, threads_of, write_counted
from ..db.bulk import insert_records
from ..db.database import Database
from ..db.learning_tables import labels
from ..db.locks import require_names
from ..db.named import Named
from ..db.sql import among
from ..db.tables import comments, opinions, results
from .analyses import JUDGEMENTS
from .judged import BLIND, IS_VOTE, STANDS, keep_passage, restore_labels
from .outbox import mark_for_output
from .pending import NO_CAUSE, Task, clear_pending, load_tasks, mark_failed, mark_pending

MODEL: Final = "model"
PERSON: Final = "person"
EDITED: Final = "This comment was edited meanwhile, so your label is not saved. Reload the page for the new text."

_OF_COMMENTS = among(results.c.comment_pk, "pks")
_BY_MODEL = _OF_COMMENTS & (results.c.source == MODEL)
_BY_MAKER = _OF_COMMENTS & (results.c.source == bindparam("source")) & (results.c.made_by == bindparam("made_by"))
_DROP_MODELS = delete(results).where(_BY_MODEL).returning(results.c.comment_pk)
_FINGERPRINTS = select(results.c.comment_pk, results.c.fingerprint).where(_BY_MODEL)
_WITH_CURRENT = select(results.c.comment_pk).where(_OF_COMMENTS, results.c.is_current)
_PKS = select(results.c.comment_pk, results.c.pk).where(_BY_MAKER).order_by(results.c.pk)
_STANDING = (
    select(results.c.pk, results.c.made_by, IS_VOTE.label("is_vote"))
    .join(labels)
    .where(STANDS, results.c.source == PERSON)
)


@dataclass(frozen=True, slots=True)
class Seen:
    """What a person had before them."""

    text: str
    labels: str
    """`state_of` the label that theirs is to replace."""
    with_votes: bool = False
    """Whether they decide between the votes, which `labels` then names too."""


def state_of(label_pks: Iterable[int]) -> str:
    """No `pk` is used twice, and no label is changed in place."""
    return " ".join(map(str, sorted(label_pks)))


def save_if_current(db: Database, version: str, outcomes: Mapping[Task, Analysis | Exception]) -> int:
    """Store a model's results, and its failures, where text and context are still those that it read.

    A person's current label stays current. The mark for the output topic is written in the same transaction.
    Whoever changed a text or a context meanwhile has queued that comment again. Returns the number of results stored.
    """
    read = [task.pk for task in outcomes]

    def save(connection: Connection) -> int:
        require_names(connection, threads_of(read))
        held = {task: outcomes[task] for task in load_tasks(connection, read) if task in outcomes}
        analyses = {task: outcome for task, outcome in held.items() if isinstance(outcome, Analysis)}
        errors = {task.pk: storable(repr(outcome)) for task, outcome in held.items() if task not in analyses}
        pks = [task.pk for task in held]
        # When a newer model fails, the older one's result still stands for the same text and context.
        before = dict(connection.execute(_FINGERPRINTS, {"pks": list(errors)}).all()) if errors else {}
        outdated = [task.pk for task in held if before.get(task.pk) != task.fingerprint]
        replaced = set(connection.scalars(_DROP_MODELS, {"pks": outdated}))
        labelled = set(connection.scalars(_WITH_CURRENT, {"pks": pks}))
        current = {task.pk for task in analyses} - labelled
        insert_results(connection, MODEL, version, analyses, current)
        clear_pending(connection, pks)
        mark_failed(connection, errors)
        mark_for_output(connection, current)
        # A label takes the topics that it lacks from the model.
        recount(connection, pks, new=current - replaced)
        return len(analyses)

    return write_counted(db, threads_of(read), save)


def save_label(db: Database, platform: str, id_: str, label: Analysis, person: str, *, seen: Seen | None = None) -> int:
    """Store a person's label of the comment, and give its `pk`. Refused if it is no longer what they have `seen`."""
    with db.write() as connection:
        task = _task_of(connection, platform, id_)
        if seen and seen.text != task.passage.text:
            raise ConflictError(EDITED)
        return add_label(connection, task, label, person, seen=seen)


def add_label(
    connection: Connection,
    task: Task,
    label: Analysis,
    person: str,
    *,
    seen: Seen | None = None,
    outdated: bool = False,
) -> int:
    """A decision overrules the one before it on the same text, and a vote its maker's earlier vote. Those are kept.

    The views show a decision, through any re-analysis, unless it is `outdated`: made on another text than the stored.
    """
    check_spans(task.passage.text, label)
    voting = person.endswith(BLIND)
    alike = _STANDING.where(results.c.comment_pk == task.pk, labels.c.text == task.passage.text)
    standing = connection.execute(alike).all()
    replaced = {row.pk: row.made_by for row in standing if (row.made_by == person if voting else not row.is_vote)}
    if seen:
        changed = "The blind labels have changed" if seen.with_votes else "The label was taken back"
        changed = next((f"{name.removesuffix(BLIND)} has labelled this comment" for name in replaced.values()), changed)
        state = state_of([row.pk for row in standing] if seen.with_votes else replaced)
        check_seen(seen.labels, state, f"{changed} meanwhile.")
    pk = insert_results(connection, PERSON, person, {task: label}, ())[task.pk]
    connection.execute(update(labels).where(labels.c.result_pk.in_(replaced)).values(overruled_by=pk))
    keep_passage(connection, pk, task.pk, task.passage, outdated=outdated)
    if not (voting or outdated):
        choose_current(connection, task.pk)
    return pk


def withdraw_label(db: Database, platform: str, id_: str, *, seen: int | None = None) -> None:
    """Delete a comment's current label, and bring back the one that it overruled, or else the judge's or the model's.

    Refused if `seen` is not that label's `pk`.
    """
    with db.write() as connection:
        task = _task_of(connection, platform, id_)
        label = connection.execute(_STANDING.where(results.c.comment_pk == task.pk, results.c.is_current)).first()
        if seen not in (None, label and label.pk):
            now = f"The label is now {label.made_by}'s" if label else "It has no label now"
            raise ConflictError(f"This comment has changed meanwhile, so nothing was undone. {now}.")
        if label:
            delete_label(connection, label.pk)
            choose_current(connection, task.pk)


def delete_label(connection: Connection, pk: int) -> None:
    connection.execute(delete(results).where(results.c.pk == pk))
    connection.execute(update(labels).where(labels.c.overruled_by == pk).values(overruled_by=None))


def _task_of(connection: Connection, platform: str, id_: str) -> Task:
    pks = connection.scalars(select(comments.c.pk).filter_by(platform=platform, id=id_)).all()
    for task in load_tasks(connection, pks):
        return task
    raise ThreadtoneError(f"There is no comment {id_} on {platform}. It may have been deleted.")


def choose_current(connection: Connection, pk: int) -> None:
    models = update(results).where(_BY_MODEL).values(is_current=True)
    if not restore_labels(connection, [pk]) and not connection.execute(models, {"pks": [pk]}).rowcount:
        mark_pending(connection, {pk: NO_CAUSE})
    mark_for_output(connection, [pk])
    recount(connection, [pk])


def insert_results(
    connection: Connection, source: str, made_by: str, analyses: Mapping[Task, Analysis], current: Collection[int]
) -> dict[int, int]:
    """Returns the new result's `pk` for each comment's."""
    if not analyses:
        return {}
    maker = {"source": source, "made_by": made_by}
    shared = {**maker, "made_at": datetime.now(UTC)}
    rows = [
        {
            **shared,
            **{name: getattr(analysis, name) for name in JUDGEMENTS},
            "comment_pk": task.pk,
            "fingerprint": task.fingerprint,
            "is_current": task.pk in current,
            "evidence": [f"{span.start} {span.text}" for span in analysis.evidence] or None,
            "named": Named(analysis.stances, analysis.names, analysis.nouns),
        }
        for task, analysis in analyses.items()
    ]
    insert_records(connection, results, rows)
    pks = dict(connection.execute(_PKS, {**maker, "pks": [task.pk for task in analyses]}).all())
    rows = [_row(pks[task.pk], opinion) for task, analysis in analyses.items() for opinion in analysis.opinions]
    insert_records(connection, opinions, rows)
    return pks


def _row(result_pk: int, opinion: Opinion) -> dict[str, Any]:
    row: dict[str, Any] = {
        "result_pk": result_pk,
        "polarity": opinion.polarity,
        "meant": opinion.meant,
        "confidence": opinion.confidence,
        "topic": opinion.topic and storable(opinion.topic),
        "topic_code": opinion.topic_code,
    }
    for field, name in (("about", opinion.about), ("compared_to", opinion.compared_to)):
        row[field], row[f"{field}_key"] = (storable(name), name_key(storable(name))) if name else (None, None)
    for role in ROLES:
        span = getattr(opinion, role)
        row[role], row[f"{role}_start"], row[f"{role}_end"] = (span.text, span.start, span.end) if span else [None] * 3
    return row
