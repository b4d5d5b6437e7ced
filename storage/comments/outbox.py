"""Marks for the output topic."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from sqlalchemy import Connection, bindparam, delete, insert, select

from ...core.analysis import Analysis
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, outbox, results
from .analyses import analyses_of

_UNMARK = delete(outbox).where(among(outbox.c.comment_pk, "pks"))
_MARK = insert(outbox).from_select(["comment_pk"], select(comments.c.pk).where(among(comments.c.pk, "pks")))
_OLDEST = select(outbox.c.comment_pk, outbox.c.pk).order_by(outbox.c.pk).limit(bindparam("size"))
_COMMENTS = select(comments).where(among(comments.c.pk, "pks"))
_RESULTS = select(results).where(among(results.c.comment_pk, "pks"), results.c.is_current)
_SENT = delete(outbox).where(among(outbox.c.pk, "pks"))
_TRY_TURN: Final = "SELECT pg_try_advisory_xact_lock(hashtext('threadtone outbox'), hashtext(current_schema()))"


@dataclass(frozen=True, slots=True)
class Change:
    """A comment as it is now. A later change of it has a higher `sequence`. A deleted one has no analysis."""

    sequence: int
    comment: Mapping[str, Any]
    made_by: str | None
    analysis: Analysis | None


def mark_for_output(connection: Connection, pks: Collection[int]) -> None:
    """Call in the transaction that changes these comments' current results, so that both happen or neither."""
    if pks:
        connection.execute(_UNMARK, {"pks": pks})
        connection.execute(_MARK, {"pks": pks})


def drain_outbox(db: Database, send: Callable[[Sequence[Change]], None], size: int) -> int:
    """Hand the oldest changes to `send`, and clear their marks only if it returns. Returns the number cleared.

    On PostgreSQL one process sends at a time, and the others return 0. No writer waits for `send`.
    """
    with db.read() as connection:
        if not _begin_snapshot(connection):
            return 0
        marks = dict(connection.execute(_OLDEST, {"size": size}).all())
        if marks:
            send(_changes(connection, marks))
            with db.write() as writer:
                writer.execute(_SENT, {"pks": marks.values()})
    return len(marks)


def _begin_snapshot(connection: Connection) -> bool:
    """Without one, an edit between two queries would pair a text with the spans of another."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
        return True
    connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    return connection.exec_driver_sql(_TRY_TURN).scalar_one()


def _changes(connection: Connection, marks: Mapping[int, int]) -> list[Change]:
    rows = connection.execute(_RESULTS, {"pks": marks}).all()
    current = {
        row.comment_pk: (row.made_by, analysis)
        for row, analysis in zip(rows, analyses_of(connection, rows), strict=True)
    }
    # A comment that was edited since its mark has no result yet, and will be marked again with the next.
    return [
        Change(marks[row.pk], row._asdict(), *current.get(row.pk, (None, None)))
        for row in connection.execute(_COMMENTS, {"pks": marks})
        if row.deleted or row.pk in current
    ]
