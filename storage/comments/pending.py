"""The comments that await analysis, and the context in which the model reads them."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import blake2b
from typing import Final

from sqlalchemy import BigInteger, Connection, Select, bindparam, delete, func, insert, literal, select, update

from ...core.analysis import CONTEXT_LENGTH, Passage
from ...core.batches import batched
from ..db.bulk import insert_records
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, pending, threads

RESERVED_SECONDS = 30
"""For this long, other processes leave a comment to the one that stored it or took it from the queue."""
NO_CAUSE: Final = 0
"""The cause of a comment that belongs to no batch, and so is left to the background."""

_parents = comments.alias("parents")
_PASSAGES = (
    select(
        comments.c.pk,
        comments.c.text,
        comments.c.parent_id.is_(None),
        func.substr(_parents.c.text, 1, CONTEXT_LENGTH),
        func.substr(func.coalesce(comments.c.title, threads.c.title, _parents.c.title), 1, CONTEXT_LENGTH),
    )
    .outerjoin(_parents, (_parents.c.id == comments.c.parent_id) & (_parents.c.platform == comments.c.platform))
    .outerjoin(threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform))
    .where(among(comments.c.pk, "pks"), ~comments.c.deleted)
    .order_by(comments.c.pk)
)
_WAITING = select(pending.c.comment_pk).where(pending.c.error.is_(None))
_NEXT = _WAITING.where(pending.c.comment_pk > bindparam("after")).order_by("comment_pk").limit(bindparam("size"))
_AMONG = _WAITING.where(among(pending.c.comment_pk, "pks"))
_CAUSED = _WAITING.where(among(pending.c.cause_pk, "pks"), pending.c.cause_pk != pending.c.comment_pk)
_LENGTHS = (
    select(comments.c.pk, func.coalesce(func.length(comments.c.text), 0), comments.c.platform, comments.c.thread)
    .where(among(comments.c.pk, "pks"))
    .order_by("pk")
)
_CLEAR = delete(pending).where(among(pending.c.comment_pk, "pks"))


class Queue(Enum):
    ARRIVALS = auto()
    DEPENDANTS = auto()
    LEFTOVERS = auto()


_UNRESERVED = _WAITING.where(pending.c.reserved_until <= bindparam("now")).order_by(pending.c.reserved_until)
_QUEUES: Final = {
    Queue.ARRIVALS: _WAITING.where(pending.c.cause_pk == pending.c.comment_pk).order_by(pending.c.comment_pk.desc()),
    Queue.DEPENDANTS: _UNRESERVED.where(pending.c.cause_pk != pending.c.comment_pk),
    Queue.LEFTOVERS: _UNRESERVED,
}


@dataclass(frozen=True, slots=True)
class Task:
    """A stored comment as the model reads it."""

    pk: int
    passage: Passage

    @property
    def fingerprint(self) -> bytes:
        # No stored text holds a NUL.
        parts = (self.passage.text, self.passage.parent or "", self.passage.title or "")
        return blake2b("\0".join(parts).encode(), digest_size=16).digest()


def load_tasks(connection: Connection, pks: Iterable[int]) -> list[Task]:
    """These comments with their context as it is now, less the deleted ones."""
    return [
        # A post that opens with its title is not an answer to it.
        Task(pk, Passage(text, parent or None, None if is_post and text.startswith(title or "") else title))
        for pk, text, is_post, parent, title in connection.execute(_PASSAGES, {"pks": pks})
    ]


def lengths_by_thread(db: Database, pks: Collection[int]) -> dict[int, int]:
    """The length of each one's text, with the comments of a thread together."""
    found = defaultdict[tuple[str, str | None], dict[int, int]](dict)
    with db.read() as connection:
        for pk, length, platform, thread in connection.execute(_LENGTHS, {"pks": pks}).all():
            found[platform, thread][pk] = length
    return {pk: length for lengths in found.values() for pk, length in lengths.items()}


def in_batches(db: Database, pks: Collection[int], size: int) -> Iterator[list[int]]:
    """`pks`, cut so that no batch's texts fill the memory."""
    lengths = lengths_by_thread(db, pks)
    return batched(lengths, size, lengths.__getitem__)


def still_pending(db: Database, pks: Collection[int]) -> list[int]:
    with db.read() as connection:
        return list(connection.scalars(_AMONG, {"pks": pks}))


def outdated_by(db: Database, pks: Collection[int], most_dependants: int | None = None) -> set[int]:
    """Those of `pks` that await analysis, and those that await it because of them, unless these are too many."""
    with db.read() as connection:
        own = set(connection.scalars(_AMONG, {"pks": pks}))
        limit = None if most_dependants is None else most_dependants + 1
        dependants = connection.scalars(_CAUSED.limit(limit), {"pks": pks}).all()
    return own if len(dependants) == limit else own.union(dependants)


def reserve(db: Database, queue: Queue, size: int) -> list[int]:
    """Take comments to analyse. Those that are still queued when the reservation ends go to whoever asks next."""
    chosen, now = _QUEUES[queue].limit(size), {"now": int(time.time())}
    with db.read() as connection:
        if connection.scalar(chosen, now) is None:
            return []

    def take(connection: Connection) -> list[int]:
        pks = list(connection.scalars(chosen.with_for_update(skip_locked=True), now))
        taken = update(pending).where(among(pending.c.comment_pk, "pks"))
        connection.execute(taken.values(cause_pk=NO_CAUSE, reserved_until=_reservation()), {"pks": pks})
        return pks

    return db.write_beside(take)


def next_pending(db: Database, after: int, size: int) -> list[int]:
    with db.read() as connection:
        return list(connection.scalars(_NEXT, {"after": after, "size": size}))


def count_pending(db: Database, *, failed: bool = False) -> int:
    """How many comments await analysis, or how many the model failed on."""
    chosen = pending.c.error.is_not(None) if failed else pending.c.error.is_(None)
    with db.read() as connection:
        return connection.execute(select(func.count()).where(chosen)).scalar_one()


def retry_failed(db: Database) -> None:
    with db.write() as connection:
        connection.execute(update(pending).where(pending.c.error.is_not(None)).values(error=None))


def mark_pending(connection: Connection, causes: Mapping[int, int]) -> None:
    """Queue each key's comment. Repeating the batch that holds its value's comment will find it.

    A comment that is its own cause is reserved for the caller, who is about to analyse it.
    """
    if causes:
        clear_pending(connection, causes)
        until = _reservation()
        rows = [
            {"comment_pk": pk, "cause_pk": cause, "reserved_until": until * (pk == cause)}
            for pk, cause in causes.items()
        ]
        insert_records(connection, pending, rows)


def mark_dependants(connection: Connection, pks: Select[int], cause: int, /, **parameters: object) -> None:
    """As `mark_pending`, for the comments that a query finds. However many they are, none leaves the database."""
    connection.execute(delete(pending).where(pending.c.comment_pk.in_(pks)), parameters)
    rows = pks.add_columns(literal(cause, BigInteger))
    connection.execute(insert(pending).from_select(["comment_pk", "cause_pk"], rows), parameters)


def mark_failed(connection: Connection, errors: Mapping[int, str]) -> None:
    """Set comments aside until their text or context changes, or `retry_failed` is called."""
    if errors:
        clear_pending(connection, errors)
        rows = [{"comment_pk": pk, "cause_pk": pk, "error": why} for pk, why in errors.items()]
        insert_records(connection, pending, rows)


def clear_pending(connection: Connection, pks: Collection[int]) -> None:
    if pks:
        connection.execute(_CLEAR, {"pks": pks})


def _reservation() -> int:
    return int(time.time()) + RESERVED_SECONDS
