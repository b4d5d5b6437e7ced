"""A model's results and persons' labels. They share one shape, and one of them is a comment's current result."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from ...core.analysis import Analysis, Opinion
from ...core.comments import storable
from ...core.errors import ThreadtoneError
from ...core.names import name_key
from ...core.spans import ROLES, check_spans
from ..counts.recount import recount
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, opinions, results
from .analyses import JUDGEMENTS
from .outbox import mark_for_output
from .pending import Task, clear_pending, load_tasks, mark_failed, mark_pending

MODEL: Final = "model"
PERSON: Final = "person"


_OF_COMMENTS = among(results.c.comment_pk, "pks")
_BY_MODEL = _OF_COMMENTS & (results.c.source == MODEL)
_BY_MAKER = _OF_COMMENTS & (results.c.source == bindparam("source")) & (results.c.made_by == bindparam("made_by"))
_DROP_MODELS = delete(results).where(_BY_MODEL)
_FINGERPRINTS = select(results.c.comment_pk, results.c.fingerprint).where(_BY_MODEL)
_WITH_CURRENT = select(results.c.comment_pk).where(_OF_COMMENTS, results.c.is_current)
_PKS = select(results.c.comment_pk, results.c.pk).where(_BY_MAKER)
_INSERT_RESULTS, _INSERT_OPINIONS = insert(results), insert(opinions)


def save_if_current(db: Database, version: str, outcomes: Mapping[Task, Analysis | Exception]) -> int:
    """Store a model's results, and its failures, where text and context are still those that it read.

    A person's current label stays current. The mark for the output topic is written in the same transaction.
    Whoever changed a text or a context meanwhile has queued that comment again. Returns the number of results stored.
    """
    with db.write() as connection:
        held = {task: outcomes[task] for task in load_tasks(connection, [t.pk for t in outcomes]) if task in outcomes}
        analyses = {task: outcome for task, outcome in held.items() if isinstance(outcome, Analysis)}
        errors = {task.pk: storable(repr(outcome)) for task, outcome in held.items() if task not in analyses}
        pks = [task.pk for task in held]
        # When a newer model fails, the older one's result still stands for the same text and context.
        before = dict(connection.execute(_FINGERPRINTS, {"pks": list(errors)}).all()) if errors else {}
        connection.execute(_DROP_MODELS, {"pks": [task.pk for task in held if before.get(task.pk) != task.fingerprint]})
        labelled = set(connection.scalars(_WITH_CURRENT, {"pks": pks}))
        current = {task.pk for task in analyses} - labelled
        _insert(connection, MODEL, version, analyses, current)
        clear_pending(connection, pks)
        mark_failed(connection, errors)
        mark_for_output(connection, current)
        recount(connection, set(pks) - labelled)
    return len(analyses)


def save_label(db: Database, platform: str, id_: str, label: Analysis, person: str, *, current: bool = True) -> None:
    """Store a person's label in place of their earlier one. With `current`, it is what the views show.

    It outlasts any re-analysis, but not an edit of the text.
    """
    with db.write() as connection:
        pks = list(connection.scalars(select(comments.c.pk).filter_by(platform=platform, id=id_)))
        tasks = load_tasks(connection, pks)
        if not tasks:
            raise ThreadtoneError(f"There is no comment {id_} on {platform}. It may have been deleted.")
        check_spans(tasks[0].passage.text, label)
        earlier = delete(results).where(_BY_MAKER).returning(results.c.is_current)
        was_current = any(connection.scalars(earlier, {"pks": pks, "source": PERSON, "made_by": person}).all())
        if current or was_current:
            connection.execute(update(results).where(results.c.comment_pk == pks[0]).values(is_current=False))
            mark_for_output(connection, pks)
        _insert(connection, PERSON, person, {tasks[0]: label}, pks if current or was_current else ())
        recount(connection, pks)


def withdraw_label(db: Database, platform: str, id_: str) -> None:
    """Delete a comment's current label, so that the model's result is current again."""
    with db.write() as connection:
        pks = list(connection.scalars(select(comments.c.pk).filter_by(platform=platform, id=id_)))
        connection.execute(
            delete(results).where(_OF_COMMENTS, results.c.source == PERSON, results.c.is_current), {"pks": pks}
        )
        if not connection.execute(update(results).where(_BY_MODEL).values(is_current=True), {"pks": pks}).rowcount:
            mark_pending(connection, {task.pk: task.pk for task in load_tasks(connection, pks)})
        mark_for_output(connection, pks)
        recount(connection, pks)


def _insert(
    connection: Connection, source: str, made_by: str, analyses: Mapping[Task, Analysis], current: Collection[int]
) -> None:
    if not analyses:
        return
    maker = {"source": source, "made_by": made_by}
    shared = {**maker, "made_at": datetime.now(UTC)}
    rows = [
        {
            **shared,
            **{name: getattr(analysis, name) for name in JUDGEMENTS},
            "comment_pk": task.pk,
            "fingerprint": task.fingerprint,
            "is_current": task.pk in current,
            "evidence": [{"start": s.start, "end": s.end, "text": s.text} for s in analysis.evidence] or None,
        }
        for task, analysis in analyses.items()
    ]
    connection.execute(_INSERT_RESULTS, rows)
    pks = dict(connection.execute(_PKS, {**maker, "pks": [task.pk for task in analyses]}).all())
    if rows := [_row(pks[task.pk], opinion) for task, analysis in analyses.items() for opinion in analysis.opinions]:
        connection.execute(_INSERT_OPINIONS, rows)


def _row(result_pk: int, opinion: Opinion) -> dict[str, Any]:
    row: dict[str, Any] = {
        "result_pk": result_pk,
        "polarity": opinion.polarity,
        "meant": opinion.meant,
        "confidence": opinion.confidence,
    }
    for field, name in (("about", opinion.about), ("compared_to", opinion.compared_to)):
        row[field], row[f"{field}_key"] = (storable(name), name_key(storable(name))) if name else (None, None)
    for role in ROLES:
        span = getattr(opinion, role)
        row[role], row[f"{role}_start"], row[f"{role}_end"] = (span.text, span.start, span.end) if span else [None] * 3
    return row
