"""Erasing comments by author, thread or age. Each becomes a deletion like any other, so a replay cannot undo it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Row, and_, delete, exists, false, func, select, update

from ...core.batches import batched
from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from ..comments.merging import save_comments
from ..comments.trees import thread_named, under
from ..db.database import Database
from ..db.sql import among
from ..db.subject_tables import phrases, themes
from ..db.tables import comments, results, unreadable
from . import unreadable_owners

_BATCH: Final = 2_000
# An unreadable row may have millions of characters.
_UNREADABLE_BATCH: Final = 100
_AGE: Final = func.coalesce(comments.c.created_at, comments.c.observed_at)


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The comments that fit all that is given."""

    author: str | None = None
    """A name or an account's id as the platform gives it, or what `comments.author` holds."""
    thread: str | None = None
    before: datetime | None = None
    platform: str | None = None
    labelled_too: bool = False
    """Age alone spares labelled comments and their context, unless this is set."""

    def __post_init__(self) -> None:
        if not (self.author or self.thread or self.before):
            raise ThreadtoneError("Say what to forget: --author NAME, --thread ID, --older-than AGE or --before DATE.")

    @property
    def spares_labelled(self) -> bool:
        return not (self.author or self.thread or self.labelled_too)


@dataclass(frozen=True, slots=True)
class Found:
    comments: dict[str, int]
    """How many on each platform."""
    unreadable: list[str]
    """The digests of the unreadable rows."""
    spared: int
    undated: int
    """Comments that an age cannot reach, as they have no time."""


def find(db: Database, selection: Selection) -> Found:
    """What `forget` would erase."""
    with db.read() as connection:
        named = _named(db, connection, selection)
        old, chosen = _old(named, selection), _chosen(named, selection)
        counts = select(comments.c.platform, func.count()).where(chosen, ~comments.c.deleted).group_by("platform")
        by_platform = dict(connection.execute(counts.order_by("platform")).all())
        return Found(
            by_platform,
            list(_unreadable_copies(db, connection, selection, chosen)),
            _count(connection, old) - sum(by_platform.values()) if selection.spares_labelled else 0,
            _count(connection, named & _AGE.is_(None)) if selection.before else 0,
        )


def forget(db: Database, selection: Selection) -> Found:
    """Erase what fits, and say what that was. After a crash, repeat the call."""
    found = find(db, selection)
    # These go first: once a comment's author is erased, its unreadable copies can no longer be told by its id.
    for digests in batched(found.unreadable, _BATCH):
        with db.write() as connection:
            connection.execute(delete(unreadable).where(among(unreadable.c.digest, "digests")), {"digests": digests})
    for rows in _batches(db, selection):
        save_comments(db, [Comment(platform=row.platform, id=row.id, deleted=True) for row in rows])
    _blank_empty_themes(db)
    with db.read() as connection:
        # SQLite overwrites what is deleted, but its log still holds the pages as they were.
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return found


def _blank_empty_themes(db: Database) -> None:
    """A centre is the vector of the phrases that founded it. The row stays, as a running worker may still use it."""
    used = select(phrases.c.theme_pk).distinct()
    empty = themes.c.name.is_(None) & themes.c.joined_pk.is_(None) & themes.c.pk.not_in(used)
    with db.write() as connection:
        for size in connection.scalars(select(func.length(themes.c.centre)).where(empty).distinct()).all():
            connection.execute(
                update(themes).where(empty, func.length(themes.c.centre) == size).values(centre=bytes(size))
            )


def _batches(db: Database, selection: Selection) -> Iterator[Sequence[Row[Any, Any]]]:
    with db.read() as connection:
        chosen = _chosen(_named(db, connection, selection), selection)
        # Finding a thread means walking it, which must not be done again for each batch.
        pks = connection.scalars(select(comments.c.pk).where(chosen, ~comments.c.deleted)).all()
    keys = select(comments.c.platform, comments.c.id).where(among(comments.c.pk, "pks"))
    for batch in batched(pks, _BATCH):
        with db.read() as connection:
            rows = connection.execute(keys, {"pks": batch}).all()
        yield rows


def _count(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(comments).where(which, ~comments.c.deleted)) or 0


def _platforms(connection: Connection, selection: Selection) -> Sequence[str]:
    if selection.platform:
        return [selection.platform]
    return connection.scalars(select(comments.c.platform).distinct()).all()


def _named(db: Database, connection: Connection, selection: Selection) -> ColumnElement[bool]:
    platforms = _platforms(connection, selection)
    which: ColumnElement[bool] = comments.c.platform.in_(platforms)
    if author := selection.author:
        which &= comments.c.author.in_([author, *(db.stored_author(platform, author) for platform in platforms)])
    if selection.thread:
        found = thread_named(connection, selection.thread, selection.platform)
        which &= under(*found) if found else false()
    return which


def _old(named: ColumnElement[bool], selection: Selection) -> ColumnElement[bool]:
    return named & (selection.before > _AGE) if selection.before else named


def _chosen(named: ColumnElement[bool], selection: Selection) -> ColumnElement[bool]:
    return _old(named, selection) & _needed_by_no_label() if selection.spares_labelled else _old(named, selection)


def _needed_by_no_label() -> ColumnElement[bool]:
    """A label was made on a comment, its parent and its thread's title."""
    other = comments.alias()
    labelled = (
        select(*other.c["platform", "id", "parent_id", "thread"])
        .where(other.c.pk.in_(select(results.c.comment_pk).where(results.c.source == "person")))
        .cte("labelled")
    )
    here = labelled.c.platform == comments.c.platform
    gives_title = comments.c.title.is_not(None) & comments.c.parent_id.is_(None)
    return and_(
        ~exists().where(here, labelled.c.id == comments.c.id),
        ~exists().where(here, labelled.c.parent_id == comments.c.id),
        ~exists().where(here, labelled.c.thread == comments.c.thread, gives_title),
    )


def _unreadable_copies(
    db: Database, connection: Connection, selection: Selection, chosen: ColumnElement[bool]
) -> Iterator[str]:
    if connection.scalar(select(unreadable.c.digest).limit(1)) is None:
        return
    platforms = _platforms(connection, selection)
    chosen_ids = set(connection.scalars(select(comments.c.id).where(chosen)))
    for row in connection.execute(select(unreadable).execution_options(yield_per=_UNREADABLE_BATCH)):
        content = unreadable_owners.unescaped(row.content)
        is_copy = not chosen_ids.isdisjoint(unreadable_owners.own_ids(content))
        if is_copy or _fits(db, content, row.seen_at, selection, platforms):
            yield row.digest


def _fits(db: Database, content: str, seen_at: datetime, selection: Selection, platforms: Sequence[str]) -> bool:
    if selection.before and min(seen_at, unreadable_owners.written_at(content) or seen_at) >= selection.before:
        return False
    if selection.thread:
        bare = selection.thread.removeprefix("t3_")
        if not (unreadable_owners.holds(content, bare) or unreadable_owners.holds(content, f"t3_{bare}")):
            return False
    if not selection.author or unreadable_owners.holds(content, selection.author):
        return True
    hashes = (db.stored_author(platform, cell) for cell in unreadable_owners.cells(content) for platform in platforms)
    return selection.author in hashes
