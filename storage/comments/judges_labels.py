"""A judge's full labels. They are results of their own source, kept and erased as a person's are."""

from typing import Final

from sqlalchemy import Connection, bindparam, delete, select

from ...core.analysis import Analysis
from ...core.spans import check_spans
from ..db.learning_tables import labels
from ..db.tables import results
from .analyses import analyses_of
from .judged import keep_passage
from .pending import Task
from .results import choose_current, insert_results

JUDGE: Final = "judge"

_PRESENT = (
    select(results)
    .join(labels)
    .where(results.c.comment_pk == bindparam("pk"), results.c.source == JUDGE, ~labels.c.outdated)
)


def add_judges_label(connection: Connection, task: Task, label: Analysis, judge: str) -> None:
    """It takes the place of any judge's label of the same text, and is current unless a person has labelled that."""
    check_spans(task.passage.text, label)
    earlier = connection.scalars(_PRESENT.with_only_columns(results.c.pk), {"pk": task.pk}).all()
    connection.execute(delete(results).where(results.c.pk.in_(earlier)))
    pk = insert_results(connection, JUDGE, judge, {task: label}, ())[task.pk]
    keep_passage(connection, pk, task.pk, task.passage, outdated=False)
    choose_current(connection, task.pk)


def judges_label(connection: Connection, comment_pk: int) -> tuple[Analysis, str] | None:
    """That of the comment's present text, and who made it."""
    row = connection.execute(_PRESENT, {"pk": comment_pk}).first()
    return (analyses_of(connection, [row])[0], row.made_by) if row else None
