"""Storing comments. What they outdate is noted in the same transaction, so that no crash can lose that work."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from typing import Final

from sqlalchemy import Connection, bindparam, func, insert, select, update

from ...core.batches import batched, weight
from ...core.comments import Comment
from ...core.copies import (
    MARKS,
    Copy,
    are_told_apart,
    copy_of,
    is_rival,
    merge,
    restate,
    same_content,
)
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments
from .outdating import Change, outdate
from .rows import NAMED, kept_apart, row_of, stored_copies
from .unreadable import erase_copies, keep_rivals

_BATCH: Final = 10_000

_PKS = select(comments.c.id, comments.c.pk).where(NAMED)
_TOMBSTONES = select(comments.c.id).where(NAMED, comments.c.deleted, ~comments.c.removed)
_TITLED = select(comments.c.id).where(
    comments.c.platform == bindparam("platform"),
    among(comments.c.thread, "ids"),
    comments.c.title.is_not(None) | comments.c.removed,
)
_INSERT = insert(comments)
_UPDATE = (
    update(comments)
    .where(comments.c.pk == bindparam("stored_pk"))
    .values(thread=func.coalesce(bindparam("named_thread"), comments.c.thread))
)


@dataclass(frozen=True, slots=True)
class Saved:
    """What became of some copies. Each counts once; a repeated or outranked one is unchanged."""

    new: int
    changed: int
    unchanged: int
    rivals: int
    """Those that brought a second text for an id. One of the two is now in `unreadable`."""
    pks: list[int]


def save_comments(db: Database, copies: Iterable[Comment], *, restating: bool = False) -> Saved:
    """Merge copies into the stored comments. Safe to repeat, in any order, unless `restating`: see `restate`."""
    counts, total = Counter[str](), 0
    pks: list[int] = []
    for batch in batched(copies, _BATCH, weight):
        total += len(batch)
        by_platform: dict[str, dict[str, list[Copy]]] = defaultdict(lambda: defaultdict(list))
        for comment in batch:
            author = comment.author and db.stored_author(comment.platform, comment.author)
            by_platform[comment.platform][comment.id].append(copy_of(comment) | {"author": author})
        with db.write() as connection:
            for platform, arrived in by_platform.items():
                erase(connection, platform, _namesakes(connection, platform, arrived))
                pks += _store(connection, platform, arrived, counts, restating=restating)
    return Saved(counts["new"], counts["changed"], total - counts.total(), counts["rivals"], pks)


def erase(connection: Connection, platform: str, ids: Collection[str]) -> None:
    """Make tombstones of these comments."""
    if ids:
        deletions = {id_: [copy_of(Comment(platform=platform, id=id_, deleted=True))] for id_ in ids}
        _store(connection, platform, deletions, Counter())


def _store(
    connection: Connection,
    platform: str,
    arrived: Mapping[str, list[Copy]],
    counts: Counter[str],
    *,
    restating: bool = False,
) -> list[int]:
    """Add to `counts`, and return the `pk` of each id."""
    deleted = _deleted(arrived)
    erase_copies(connection, platform, deleted)
    # Some exports repeat a post's title on each comment's row, where it must not outlast the post.
    threads = {copy["thread_id"] for copies in arrived.values() for copy in copies if copy["title"]}
    erased = {*deleted, *connection.scalars(_TOMBSTONES, {"platform": platform, "ids": threads})}
    ids = {*arrived, *connection.scalars(_TITLED, {"platform": platform, "ids": deleted})}
    pks: dict[str, int] = {}

    def merged(olds: Mapping[str, Copy | None]) -> list[Change]:
        changes, rivals = [], []
        for id_, old in olds.items():
            copies = arrived.get(id_) or [old or {}]
            new = reduce(merge, copies)
            if old and old != new:
                new = (restate if restating else merge)(old, new)
            if new["title"] and new["thread_id"] in erased:
                new = new | {"title": None}
            rivals += (lost := [copy for copy in (old, *copies) if copy and is_rival(copy, new)])
            counts["rivals"] += len(lost)
            if new != old:
                changes.append(Change(old, new))
                if id_ in arrived and old not in lost and not (old and same_content(old, new)):
                    counts["changed" if old else "new"] += 1
        keep_rivals(connection, rivals, [change.new for change in changes if change.old and change.differs("text")])
        return changes

    for stored in stored_copies(connection, platform, ids):
        pks |= {copy["id"]: pk for pk, copy in stored.items()}
        if changes := merged({copy["id"]: copy for copy in stored.values()}):
            rows = [row_of(new) | {"stored_pk": pks[new["id"]], "named_thread": new["thread_id"]} for _, new in changes]
            connection.execute(_UPDATE, rows)
            outdate(connection, platform, pks, changes)
    if changes := merged(absent := {id_: None for id_ in arrived if id_ not in pks}):
        rows = [row_of(new) | {"thread": new["thread_id"] or new["id"]} for _, new in changes]
        connection.execute(_INSERT.values(stored_at=datetime.now(UTC)), rows)
        pks |= dict(connection.execute(_PKS, {"platform": platform, "ids": absent}).all())
        outdate(connection, platform, pks, changes)
    return list(pks.values())


def _deleted(arrived: Mapping[str, list[Copy]]) -> list[str]:
    return [id_ for id_, copies in arrived.items() if any(copy["deleted"] for copy in copies)]


def _namesakes(connection: Connection, platform: str, arrived: Mapping[str, list[Copy]]) -> list[str]:
    """The comments that differ in nothing but their text from one that is being deleted, and may be the one meant."""
    own = kept_apart(connection, platform, _deleted(arrived))
    marks = {
        copy["id"]: {name: copy[name] for name in MARKS}
        for copies in stored_copies(connection, platform, {*own, *own.values()})
        for copy in copies.values()
    }
    return [
        id_
        for id_, owner in own.items()
        if not any(are_told_apart(marks[id_], copy) for copy in (marks.get(owner), *arrived[owner]) if copy)
    ]
