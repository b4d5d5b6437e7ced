"""The comments themselves, a page at a time. `answers.cards` loads what is shown of them."""

from collections.abc import Collection

from sqlalchemy import func, select

from ...storage.db.subject_tables import WHOLE, stances
from .selection import Selection


def newest(selection: Selection, size: int, offset: int = 0) -> list[int]:
    """Their `pk`s, by the time of writing. Those with no usable time come last."""
    connection, pk = selection.connection, stances.c.comment_pk
    dated = selection.between(*selection.period).pks()
    found = list(connection.scalars(dated.order_by(stances.c.created_at.desc(), pk.desc()).limit(size).offset(offset)))
    if len(found) == size or selection.is_timed:
        return found
    skipped = offset and not found and offset - connection.execute(dated.with_only_columns(func.count())).scalar_one()
    undated = selection.pks().where(stances.c.hour.is_(None)).order_by(pk.desc())
    return [*found, *connection.scalars(undated.limit(size - len(found)).offset(int(skipped)))]


def latest_arrivals(selection: Selection, size: int) -> list[int]:
    """Of whole comments. Where the selection may lie far behind the latest, it is the newest of them."""
    if selection.until or selection.given:
        return newest(selection, size)
    # The concatenation keeps a planner from sorting every comment, which it would find by the index on subjects.
    query = select(stances.c.comment_pk).where(stances.c.subject_key.concat("") == WHOLE, *selection.passing(stances))
    return list(selection.connection.scalars(query.order_by(stances.c.comment_pk.desc()).limit(size)))


def selected_among(selection: Selection, pks: Collection[int]) -> set[int]:
    return set(selection.connection.scalars(select(stances.c.comment_pk).where(*selection.rows(pks))))
