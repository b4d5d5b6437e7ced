"""Keeping each comment in its thread, and reading a thread back as a tree."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, or_, select, update

from ...core.analysis import Analysis
from ...core.comments import storable
from ...core.errors import ThreadtoneError
from ...core.threads import inherited_threads
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, threads
from .analyses import current_analyses

_LOOSE_REPLY = (comments.c.platform == bindparam("platform")) & comments.c.thread_id.is_(None)
_loose = (
    select(*comments.c["pk", "id", "parent_id", "thread", "deleted"])
    .where(_LOOSE_REPLY, or_(among(comments.c.id, "ids"), among(comments.c.parent_id, "ids")))
    .cte(recursive=True)
)
# UNION drops repeats, which ends a cycle.
_LOOSE = select(
    _loose.union(select(*comments.c[*_loose.c.keys()]).where(_LOOSE_REPLY, comments.c.parent_id == _loose.c.id))
)
_THREADS = select(*comments.c["id", "thread"]).where(
    comments.c.platform == bindparam("platform"), among(comments.c.id, "ids")
)
_MOVE = update(comments).where(comments.c.pk == bindparam("moved_pk"))


@dataclass(frozen=True, slots=True)
class Node:
    """A comment at its place in the tree. It has no analysis if it is gone or still awaits one."""

    depth: int
    pk: int
    id: str
    text: str
    created_at: datetime | None
    deleted: bool
    removed: bool
    analysis: Analysis | None


@dataclass(frozen=True, slots=True)
class Tree:
    platform: str
    id: str
    title: str | None
    nodes: list[Node]
    """In reading order: each comment, then its replies from the oldest."""


def place_replies(connection: Connection, platform: str, ids: Collection[str]) -> list[Row[Any]]:
    """Set the thread of the replies that name none, among these comments and under them. Return those that moved."""
    rows = [row for row in connection.execute(_LOOSE, {"platform": platform, "ids": ids}) if row.parent_id]
    if not rows:
        return []
    parents = {row.id: row.parent_id for row in rows}
    known = connection.execute(_THREADS, {"platform": platform, "ids": {*parents.values()} - {*parents}})
    now = inherited_threads(parents, {row.id: row.thread for row in known})
    if moved := [row for row in rows if row.thread != now[row.id]]:
        connection.execute(_MOVE, [{"moved_pk": row.pk, "thread": now[row.id]} for row in moved])
    return moved


def load_tree(db: Database, name: str, platform: str | None = None) -> Tree:
    """The thread with this id, or else the comment with this id and all that lies under it."""
    with db.read() as connection:
        platform, id_ = find_thread(connection, name, platform)
        ordered = reading_order(connection, platform, id_, *comments.c["text", "deleted", "removed"])
        analyses = current_analyses(connection, [row.pk for _, row in ordered])
        title = connection.scalar(select(threads.c.title).filter_by(platform=platform, id=id_))
    nodes = [
        Node(depth, row.pk, row.id, row.text, row.created_at, row.deleted, row.removed, analyses.get(row.pk))
        for depth, row in ordered
    ]
    return Tree(platform, id_, title, nodes)


def reading_order(
    connection: Connection, platform: str, id_: str, *more: ColumnElement[Any]
) -> list[tuple[int, Row[Any]]]:
    """The depth, the keys and `more` of each comment in a thread, or under a comment."""
    chosen = select(*comments.c["pk", "id", "parent_id", "created_at"], *more).where(under(platform, id_))
    return list(_in_reading_order(connection.execute(chosen).all()))


def under(platform: str, id_: str) -> ColumnElement[bool]:
    """The comments of the thread with this id, or the comment with this id and all that lies under it."""
    other = comments.alias()
    here = select(other.c.id).where(other.c.platform == platform)
    below = here.where(or_(other.c.id == id_, other.c.parent_id == id_), other.c.thread != id_).cte(recursive=True)
    below = below.union(here.where(other.c.parent_id == below.c.id))
    ids = select(below.c.id).union_all(here.where(other.c.thread == id_))
    return (comments.c.platform == platform) & comments.c.id.in_(ids)


def find_thread(connection: Connection, name: str, platform: str | None) -> tuple[str, str]:
    """The platform and id of a thread or a comment, as a user names it."""
    if found := thread_named(connection, name, platform):
        return found
    raise ThreadtoneError(f"There is no thread or comment {name}. `threadtone show` lists the largest threads.")


def thread_named(connection: Connection, name: str, platform: str | None) -> tuple[str, str] | None:
    # Reddit's addresses give a post's id without its prefix.
    for id_ in (storable(name), f"t3_{storable(name)}"):
        named = or_(*(column == id_ for column in comments.c["thread", "id", "parent_id"]))
        having = connection.scalars(select(comments.c.platform).where(named).distinct())
        platforms = sorted(each for each in having if each == (platform or each))
        if len(platforms) > 1:
            raise ThreadtoneError(f"{id_} exists on {' and '.join(platforms)}. Choose one with --platform.")
        if platforms:
            return platforms[0], id_
    return None


def _in_reading_order(rows: Sequence[Row[Any]]) -> Iterator[tuple[int, Row[Any]]]:
    rows = sorted(rows, key=lambda row: (row.created_at is None, row.created_at, row.id))
    ids = {row.id for row in rows}
    replies = defaultdict(list)
    for row in rows:
        replies[row.parent_id].append(row)
    # The post comes first, then orphans. Whatever is left unseen after them is in a cycle.
    for root in sorted(rows, key=lambda row: (row.parent_id in ids, row.parent_id is not None)):
        stack = [(0, root)]
        while stack:
            depth, row = stack.pop()
            if row.id in ids:
                ids.remove(row.id)
                yield depth, row
                stack += [(depth + 1, reply) for reply in reversed(replies[row.id])]
