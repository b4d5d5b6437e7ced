"""Reading a thread back as a tree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from ...core.analysis import Analysis
from ...core.comments import storable
from ...core.errors import ThreadtoneError
from ..db.database import Database
from ..db.tables import comments, threads
from .analyses import current_analyses


@dataclass(frozen=True, slots=True)
class Node:
    """A comment at its place in the tree. It has no analysis if it is deleted or still awaits one."""

    depth: int
    pk: int
    id: str
    text: str
    created_at: datetime | None
    deleted: bool
    analysis: Analysis | None


@dataclass(frozen=True, slots=True)
class Tree:
    platform: str
    id: str
    title: str | None
    nodes: list[Node]
    """In reading order: each comment, then its replies from the oldest."""


def load_tree(db: Database, name: str, platform: str | None = None) -> Tree:
    """The thread with this id, or else the comment with this id and all that lies under it."""
    with db.read() as connection:
        platform, id_ = find_thread(connection, name, platform)
        ordered = reading_order(connection, platform, id_, comments.c.text, comments.c.deleted)
        analyses = current_analyses(connection, [row.pk for _, row in ordered])
        title = connection.scalar(select(threads.c.title).filter_by(platform=platform, id=id_))
    nodes = [
        Node(depth, row.pk, row.id, row.text, row.created_at, row.deleted, analyses.get(row.pk))
        for depth, row in ordered
    ]
    return Tree(platform, id_, title, nodes)


def reading_order(
    connection: Connection, platform: str, id_: str, *more: ColumnElement[Any]
) -> list[tuple[int, Row[Any]]]:
    """The depth, the keys and `more` of each comment in a thread, or under a comment."""
    below = select(comments.c.id).where(_named(id_), comments.c.platform == platform).cte(recursive=True)
    # UNION drops repeats, which ends a cycle. Replies that name no thread are found only this way.
    below = below.union(
        select(comments.c.id).where(comments.c.parent_id == below.c.id, comments.c.platform == platform)
    )
    chosen = select(*comments.c["pk", "id", "parent_id", "created_at"], *more)
    rows = connection.execute(chosen.where(comments.c.id.in_(select(below.c.id)), comments.c.platform == platform))
    return list(_in_reading_order(rows.all()))


def _named(id_: str) -> ColumnElement[bool]:
    return (comments.c.thread_id == id_) | (comments.c.id == id_)


def find_thread(connection: Connection, name: str, platform: str | None) -> tuple[str, str]:
    """The platform and id of a thread or a comment, as a user names it."""
    name = storable(name)
    # Reddit's addresses give a post's id without its prefix.
    for id_ in (name, f"t3_{name}"):
        platforms = sorted(connection.scalars(select(comments.c.platform).where(_named(id_)).distinct()))
        if platform and platform in platforms:
            return platform, id_
        if platforms and platform is None:
            if len(platforms) > 1:
                raise ThreadtoneError(f"{name} exists on {' and '.join(platforms)}. Choose one with --platform.")
            return platforms[0], id_
    raise ThreadtoneError(f"There is no thread or comment {name}. `threadtone show` lists the largest threads.")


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
