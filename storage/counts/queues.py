"""The counting that a transaction leaves for a later one: comments in `stale`, and uses of names in `ungrouped`."""

import time
from collections.abc import Collection, Mapping
from typing import Final, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, exists, func, insert, select, true

from ..db.bulk import insert_rows
from ..db.sql import among
from ..db.subject_tables import stale, stances
from ..db.tables import results
from ..db.writer_tables import ungrouped
from .name_uses import Usage

RESERVED_SECONDS: Final = 3
"""For this long, work in the background leaves a count to the writer that is about to make it."""

_UNMARKED = "ON CONFLICT DO NOTHING"
_RESERVING = "ON CONFLICT (comment_pk) DO UPDATE SET reserved_until = excluded.reserved_until"
_STALE = select(stale.c.comment_pk).order_by(stale.c.comment_pk)
_UNMARK = delete(stale).where(among(stale.c.comment_pk, "pks")).returning(stale.c.comment_pk)
_QUEUE = insert(ungrouped).returning(ungrouped.c.pk)
_TAKE = delete(ungrouped).returning(ungrouped.c.usage)
_own = ungrouped.alias()
_TAKE_IF_WAITING = _TAKE.where(exists().where(_own.c.pk <= bindparam("last")))
_NEWEST = select(func.max(ungrouped.c.pk))

FIRST_UNCOUNTED: Final = (
    select(func.min(results.c.pk))
    .join_from(stale, results, results.c.comment_pk == stale.c.comment_pk)
    .where(stale.c.reserved_until > 0, results.c.is_current)
    .where(~exists().where(stances.c.comment_pk == stale.c.comment_pk))
)
"""The earliest result that is saved and has no derived rows yet."""


class Owed(NamedTuple):
    pks: set[int]
    """Comments in `stale`."""
    usage_pk: int | None = None
    """The last row of `ungrouped` that is to be counted before them."""


def queue_all(connection: Connection, pks: Select[int], parameters: Mapping[str, object]) -> None:
    """However many the comments are, none leaves the database."""
    # A conflict alone would wait for whoever is counting a comment. SQLite's parser needs the WHERE.
    new = select(pks.except_(_STALE.order_by(None)).subquery()).where(true()).suffix_with(_UNMARKED)
    connection.execute(insert(stale).from_select(["comment_pk"], new), parameters)


def queue_own(connection: Connection, pks: Collection[int]) -> None:
    """Only a crash leaves these comments to another writer."""
    until = _reservation()
    insert_rows(connection, stale, [(pk, until) for pk in sorted(pks)], _RESERVING)


def take_comments(connection: Connection, pks: Collection[int]) -> list[int]:
    """Those that no other writer has counted meanwhile."""
    return list(connection.scalars(_UNMARK, {"pks": pks}))


def queue_usage(connection: Connection, usage: Usage) -> int:
    return connection.execute(_QUEUE, {"usage": usage, "reserved_until": _reservation()}).scalar_one()


def take_usages(connection: Connection, last: int | None = None) -> list[Usage]:
    """All that wait, or none if another writer has counted those up to `last`."""
    if connection.dialect.name == "sqlite":
        return []
    taken = connection.scalars(_TAKE) if last is None else connection.scalars(_TAKE_IF_WAITING, {"last": last})
    return [Usage(*each) for each in taken]


def unclaimed(connection: Connection, size: int) -> Owed:
    """Some of the work that no writer is about to do."""
    now = int(time.time())
    pks = connection.scalars(_STALE.where(stale.c.reserved_until <= now).limit(size))
    return Owed(set(pks), connection.scalar(_NEWEST.where(ungrouped.c.reserved_until <= now)))


def claimed(connection: Connection) -> Owed:
    """The work that writers have taken on and not finished."""
    return Owed(set(connection.scalars(_STALE.where(stale.c.reserved_until > 0))), connection.scalar(_NEWEST))


def _reservation() -> int:
    return int(time.time()) + RESERVED_SECONDS
