"""The counting that a transaction leaves for a later one: comments in `stale`, and uses of names in `ungrouped`."""

import time
from collections.abc import Collection, Mapping
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, exists, func, insert, select, true, update

from ..db.bulk import insert_rows
from ..db.sql import among
from ..db.subject_tables import RESERVED, stale, stances
from ..db.tables import comments, results
from ..db.writer_tables import ungrouped
from .name_uses import Usage

RESERVED_SECONDS: Final = 5
"""For up to this long, others leave a count to the writer that queued it, or that has the comment's thread.

Names that have waited longer make writers wait with them, so that their queue stays short.
"""

_UNMARKED = "ON CONFLICT DO NOTHING"
_RESERVING = "ON CONFLICT (comment_pk) DO UPDATE SET reserved_until = excluded.reserved_until"
_STALE = select(stale.c.comment_pk)
_THREAD = select(comments.c.thread).where(comments.c.pk == stale.c.comment_pk).scalar_subquery()
_RESERVED_IN = select(stale.c.comment_pk, _THREAD).where(RESERVED)
_UNMARK = delete(stale).where(among(stale.c.comment_pk, "pks")).returning(stale.c.comment_pk)
_QUEUE = insert(ungrouped).returning(ungrouped.c.pk)
_TAKE_USAGES = delete(ungrouped).returning(ungrouped.c.usage)
_OLDEST = select(func.min(ungrouped.c.reserved_until)).where(ungrouped.c.pk <= bindparam("last"))

NEWEST_USAGE: Final = select(func.max(ungrouped.c.pk))
FIRST_QUEUED: Final = (
    select(func.min(results.c.pk))
    .join_from(stale, results, results.c.comment_pk == stale.c.comment_pk)
    .where(results.c.is_current)
)
"""The earliest result that waits for a count."""
FIRST_UNCOUNTED: Final = FIRST_QUEUED.where(RESERVED, ~exists().where(stances.c.comment_pk == stale.c.comment_pk))
"""Of those that have no derived rows yet."""


class Owed(NamedTuple):
    pks: set[int]
    """Comments that are reserved in `stale`."""
    usage_pk: int | None = None
    """The last row of `ungrouped` that is to be counted before them."""


def queue_all(connection: Connection, pks: Select[int], parameters: Mapping[str, object]) -> None:
    """However many the comments are, none leaves the database."""
    # A conflict alone would wait for whoever is counting a comment. SQLite's parser needs the WHERE.
    new = select(pks.except_(_STALE).subquery()).where(true()).suffix_with(_UNMARKED)
    connection.execute(insert(stale).from_select(["comment_pk"], new), parameters)


def queue_reserved(connection: Connection, pks: Collection[int]) -> None:
    until = _reservation()
    insert_rows(connection, stale, [(pk, until) for pk in sorted(pks)], _RESERVING)


def reserved_in(connection: Connection, threads: Collection[str]) -> set[int]:
    known = set(threads)
    return {pk for pk, thread in connection.execute(_RESERVED_IN).all() if thread in known} if known else set()


def queued(size: int | None, condition: ColumnElement[bool]) -> Select[int]:
    return _STALE.where(condition).order_by(stale.c.comment_pk).limit(size)


def reserve(size: int, free: ColumnElement[bool], connection: Connection) -> set[int]:
    """Those of the `queued` comments that no other writer is taking just now."""
    if pks := set(connection.scalars(queued(size, free).with_for_update(skip_locked=True))):
        reserving = update(stale).where(among(stale.c.comment_pk, "pks")).values(reserved_until=_reservation())
        connection.execute(reserving, {"pks": pks})
    return pks


def take_comments(connection: Connection, pks: Collection[int]) -> list[int]:
    """Those that no other writer has counted meanwhile."""
    return list(connection.scalars(_UNMARK, {"pks": pks}))


def queue_usage(connection: Connection, usage: Usage) -> int:
    return connection.execute(_QUEUE, {"usage": usage, "reserved_until": _reservation()}).scalar_one()


def take_usages(connection: Connection) -> list[Usage]:
    return [Usage(*each) for each in connection.scalars(_TAKE_USAGES)] if connection.dialect.name != "sqlite" else []


def is_late(connection: Connection, last: int) -> bool | None:
    """Whether a usage up to `last` is past its reservation. None if they have all been counted."""
    until: int | None = connection.scalar(_OLDEST, {"last": last})
    return None if until is None else until <= time.time()


def _reservation() -> int:
    return int(time.time()) + RESERVED_SECONDS
