"""The comments that await analysis, and the context in which the model reads them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from hashlib import blake2b

from sqlalchemy import Connection, bindparam, delete, func, insert, select, union, update

from ...core.analysis import CONTEXT_LENGTH, Passage
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, pending, threads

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
    .outerjoin(threads, (threads.c.id == comments.c.thread_id) & (threads.c.platform == comments.c.platform))
    .where(among(comments.c.pk, "pks"), ~comments.c.deleted)
    .order_by(comments.c.pk)
)
_WAITING = select(pending.c.comment_pk).where(pending.c.error.is_(None))
_NEXT = _WAITING.where(pending.c.comment_pk > bindparam("after")).order_by("comment_pk").limit(bindparam("size"))
_OUTDATED = union(_WAITING.where(among(pending.c.comment_pk, "pks")), _WAITING.where(among(pending.c.cause_pk, "pks")))
_CLEAR = delete(pending).where(among(pending.c.comment_pk, "pks"))
_INSERT = insert(pending)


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


def outdated_by(db: Database, pks: Collection[int]) -> list[int]:
    """Those of `pks` that await analysis, and the comments that await it because of them."""
    with db.read() as connection:
        return sorted(connection.scalars(_OUTDATED, {"pks": pks}))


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
    """Queue each key's comment. Repeating the batch that holds its value's comment will find it."""
    if causes:
        clear_pending(connection, causes)
        connection.execute(_INSERT, [{"comment_pk": pk, "cause_pk": cause} for pk, cause in causes.items()])


def mark_failed(connection: Connection, errors: Mapping[int, str]) -> None:
    """Set comments aside until their text or context changes, or `retry_failed` is called."""
    if errors:
        clear_pending(connection, errors)
        connection.execute(_INSERT, [{"comment_pk": pk, "cause_pk": pk, "error": why} for pk, why in errors.items()])


def clear_pending(connection: Connection, pks: Collection[int]) -> None:
    if pks:
        connection.execute(_CLEAR, {"pks": pks})
