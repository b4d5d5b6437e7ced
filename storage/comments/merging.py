"""Storing comments. What they outdate is noted in the same transaction, so that no crash can lose that work."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial, reduce
from typing import Any, Final

from sqlalchemy import Connection, bindparam, func, select, update

from ...core.batches import batched, weight
from ...core.comments import Comment
from ...core.copies import Copy, copy_of, is_rival, merge, restate, same_content
from ...core.words import stored_words
from ..counts.recount import write_counted
from ..db.bulk import insert_records
from ..db.database import Database
from ..db.locks import require_names
from ..db.tables import comments
from .deletions import Arrived, aim_deletions, deleted_ids, deletion_of
from .outdating import Change, outdate
from .repeated_titles import cut_from_unreadable, erased_posts, joined_erased_posts, titled_in
from .rows import NAMED, row_of, stored_copies
from .thread_locks import reach_of
from .unreadable import erase_copies, keep_rivals
from .word_index import index, unindex

_BATCH: Final = 10_000

_PKS = select(comments.c.id, comments.c.pk).where(NAMED)
_REPLIES = select(comments.c.id).where(NAMED, comments.c.thread != comments.c.id)
_UPDATE = (
    update(comments)
    .where(comments.c.pk == bindparam("at"))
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
        store = partial(_store, by_platform, restate if restating else merge)
        counted, stored = write_counted(db, reach_of(*by_platform.values()), store)
        counts, pks = counts + counted, pks + stored
    return Saved(counts["new"], counts["changed"], total - counts.total(), counts["rivals"], pks)


def _store(
    by_platform: Mapping[str, Arrived], combine: Callable[[Copy, Copy], Copy], connection: Connection
) -> tuple[Counter[str], list[int]]:
    counts, pks = Counter[str](), list[int]()
    for platform, arrived in by_platform.items():
        aimed, further = aim_deletions(connection, platform, arrived)
        erase(connection, platform, further)
        pks += _Merger(connection, platform, combine, counts).store(aimed)
    return counts, pks


def erase(connection: Connection, platform: str, ids: Collection[str]) -> None:
    """Make tombstones of these comments."""
    if ids:
        deletions = {id_: [deletion_of(platform, id_)] for id_ in ids}
        _Merger(connection, platform, merge, Counter()).store(deletions)


@dataclass(slots=True)
class _Merger:
    connection: Connection
    platform: str
    combine: Callable[[Copy, Copy], Copy]
    counts: Counter[str]
    erased_posts: Collection[str] = ()
    erased_titles: Mapping[str, str] = field(default_factory=dict)

    def store(self, arrived: Arrived) -> list[int]:
        """Returns the `pk` of each id."""
        deleted = {id_: arrived[id_] for id_ in deleted_ids(arrived)}
        posts = {id_ for id_, copies in deleted.items() if all(map(_may_be_post, copies))}
        if posts:
            posts -= {*self.connection.scalars(_REPLIES, {"platform": self.platform, "ids": posts})}
        pks = self._store(arrived, deleted, posts)
        # A reply that names no thread is known to be in one only once it is stored, and the parents above it too.
        if joined := joined_erased_posts(self.connection, pks):
            pks += self._store({}, {}, joined)
        return pks

    def _store(self, arrived: Arrived, deleted: Arrived, posts: set[str]) -> list[int]:
        """No title outlasts one of `posts`, or a post that is erased already, in its thread."""
        threads = {copy["thread_id"] for copies in arrived.values() for copy in copies if copy["title"]}
        self.erased_posts = posts | erased_posts(self.connection, self.platform, threads)
        self.erased_titles = titled = titled_in(self.connection, self.platform, posts)
        others: Arrived = {id_: [] for id_ in titled} | dict(arrived)
        require_names(self.connection, reach_of(others))
        erase_copies(self.connection, self.platform, deleted)
        # Deletions go last, as what they take out of labels and opinions is what no remaining title has.
        pks = self._write({id_: others[id_] for id_ in others if id_ not in deleted}) + self._write(deleted)
        cut_from_unreadable(self.connection, self.platform, posts, titled)
        return pks

    def _write(self, arrived: Arrived) -> list[int]:
        pks: dict[str, int] = {}
        for stored in stored_copies(self.connection, self.platform, arrived):
            pks |= {copy["id"]: pk for pk, copy in stored.items()}
            if changes := self._changes((copy, arrived[copy["id"]]) for copy in stored.values()):
                rows = [_row(new) | {"at": pks[new["id"]], "named_thread": new["thread_id"]} for _, new in changes]
                reworded = [pks[each.new["id"]] for each in changes if each.differs("text", "removed")]
                unindex(self.connection, reworded)
                self.connection.execute(_UPDATE, rows)
                index(self.connection, reworded)
                outdate(self.connection, self.platform, pks, changes)
        if changes := self._changes((None, copies) for id_, copies in arrived.items() if id_ not in pks):
            now = datetime.now(UTC)
            added = [_row(new) | {"thread": new["thread_id"] or new["id"], "stored_at": now} for _, new in changes]
            insert_records(self.connection, comments, added)
            named = {"platform": self.platform, "ids": arrived.keys() - pks.keys()}
            pks |= (inserted := dict(self.connection.execute(_PKS, named).all()))
            index(self.connection, inserted.values())
            outdate(self.connection, self.platform, pks, changes)
        return list(pks.values())

    def _changes(self, pairs: Iterable[tuple[Copy | None, list[Copy]]]) -> list[Change]:
        """Merge each stored comment, if there is one, with its new copies. Keeps the rivals, and counts."""
        changes, rivals = [], []
        for old, copies in pairs:
            copies = list(map(self._untitled, copies))
            new = reduce(merge, copies or filter(None, [old]))
            if old and old != new:
                new = self.combine(old, new)
            new = self._untitled(new)
            rivals += (lost := [copy for copy in (old, *copies) if copy and is_rival(copy, new)])
            if new != old:
                changes.append(Change(old, new))
                if len(lost) < len(copies) and old not in lost and not (old and same_content(old, new)):
                    self.counts["changed" if old else "new"] += 1
        self.counts["rivals"] += len(rivals)
        keep_rivals(self.connection, rivals, [each.new for each in changes if each.old and each.differs("text")])
        return changes

    def _untitled(self, copy: Copy) -> Copy:
        is_erased = copy["thread_id"] in self.erased_posts or copy["title"] == self.erased_titles.get(copy["id"])
        return copy | {"title": None} if copy["title"] and is_erased else copy


def _row(copy: Copy) -> dict[str, Any]:
    row = row_of(copy)
    return row | {"words": stored_words(row["text"])}


def _may_be_post(copy: Copy) -> bool:
    return (copy["thread_id"] or copy["parent_id"]) in (None, copy["id"])
