"""The comments that a given model has not analysed. The results themselves say so, and no cursor is kept."""

from sqlalchemy import ColumnElement, exists, func, select

from ..db.database import Database
from ..db.tables import comments, pending, results
from .results import MODEL


def next_stale(db: Database, version: str, before: int | None, size: int) -> list[int]:
    """Latest arrivals first."""
    chosen = select(comments.c.pk).where(_stale(version)).order_by(comments.c.pk.desc()).limit(size)
    with db.read() as connection:
        return list(connection.scalars(chosen if before is None else chosen.where(comments.c.pk < before)))


def count_stale(db: Database, version: str) -> int:
    with db.read() as connection:
        return connection.scalar(select(func.count()).select_from(comments).where(_stale(version))) or 0


def _stale(version: str) -> ColumnElement[bool]:
    done = exists().where(
        results.c.comment_pk == comments.c.pk, results.c.source == MODEL, results.c.made_by == version
    )
    set_aside = exists().where(pending.c.comment_pk == comments.c.pk, pending.c.error.is_not(None))
    return ~comments.c.deleted & ~done & ~set_aside
