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

_JUDGES = select(results).join(labels).where(results.c.comment_pk == bindparam("pk"), results.c.source == JUDGE)


def add_judges_label(
    connection: Connection, task: Task, label: Analysis, judge: str, *, outdated: bool = False
) -> None:
    """It takes the place of any judge's label of the same text, and is current unless a person has labelled that."""
    check_spans(task.passage.text, label)
    alike = _JUDGES.with_only_columns(results.c.pk).where(labels.c.text == task.passage.text)
    connection.execute(delete(results).where(results.c.pk.in_(connection.scalars(alike, {"pk": task.pk}).all())))
    pk = insert_results(connection, JUDGE, judge, {task: label}, ())[task.pk]
    keep_passage(connection, pk, task.pk, task.passage, outdated=outdated)
    if not outdated:
        choose_current(connection, task.pk)


def judges_label(connection: Connection, comment_pk: int) -> tuple[Analysis, str] | None:
    """That of the comment's present text, and who made it."""
    row = connection.execute(_JUDGES.where(~labels.c.outdated), {"pk": comment_pk}).first()
    return (analyses_of(connection, [row])[0], row.made_by) if row else None
