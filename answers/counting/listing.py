"""The comments themselves, a page at a time. `answers.cards` loads what is shown of them."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import select

from ...storage.db.subject_tables import WHOLE, stances
from .scope import ALL
from .selection import LISTED, Selection
from .totals import count_comments

PROBED = 50_000


def newest(selection: Selection, size: int, offset: int = 0) -> list[int]:
    """Their `pk`s, by the time of writing. Those with no usable time come last."""
    connection, pk = selection.connection, stances.c.comment_pk

    def page(part: Selection) -> list[int]:
        query = part.pks().order_by(stances.c.created_at.desc(), pk.desc())
        return list(connection.scalars(query.limit(size).offset(offset)))

    timed = selection.between(*selection.period)
    if selection.is_rolled and selection.given & LISTED and len(found := page(_latest(timed).probing)) == size:
        return found
    found = page(timed)
    if len(found) == size or selection.is_timed:
        return found
    skipped = offset and not found and offset - count_comments(timed)
    undated = selection.pks().where(stances.c.hour.is_(None)).order_by(pk.desc())
    return [*found, *connection.scalars(undated.limit(size - len(found)).offset(int(skipped)))]


def _latest(selection: Selection) -> Selection:
    """A long list is likely to fill a page from the latest comments, which spares sorting all of it."""
    times = select(stances.c.created_at).where(*replace(selection, scope=ALL, key=WHOLE).rows())
    since = selection.connection.scalar(times.order_by(stances.c.created_at.desc()).limit(1).offset(PROBED))
    return selection.between(since or selection.period[0], selection.period[1])


def latest_arrivals(selection: Selection, size: int) -> list[int]:
    """Of whole comments. Where the selection may lie far behind the latest, it is the newest of them."""
    if selection.until or selection.given:
        return newest(selection, size)
    # The concatenation keeps a planner from sorting every comment, which it would find by the index on subjects.
    query = select(stances.c.comment_pk).where(stances.c.subject_key.concat("") == WHOLE, *selection.passing(stances))
    return list(selection.connection.scalars(query.order_by(stances.c.comment_pk.desc()).limit(size)))


def selected_among(selection: Selection, pks: Collection[int]) -> set[int]:
    return set(selection.connection.scalars(selection.pks(pks)))
