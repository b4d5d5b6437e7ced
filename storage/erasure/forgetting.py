"""Erasing comments by author, thread or age. Each becomes a deletion like any other, so a replay cannot undo it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Row, and_, delete, exists, false, func, or_, select, union

from ...core import unreadable_owners
from ...core.batches import batched
from ...core.errors import ThreadtoneError
from ...core.times import EARLIEST_CREDIBLE
from ..comments.borrowed_names import erase_borrowed_names
from ..comments.judged import erase_displaced
from ..comments.merging import erase
from ..comments.trees import thread_named, under
from ..comments.unreadable import erase_unreadable, rivals_among
from ..counts.recount import finish_recount
from ..db.audit_tables import audit_frame, audit_picks, stance_labels
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, results, unreadable

_BATCH: Final = 2_000
_KEPT: Final = ~comments.c.deleted | comments.c.removed
_AUTHOR: Final = func.coalesce(comments.c.author, comments.c.withheld["author"].as_string())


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
    comments: dict[str, list[str]]
    """Their ids, by platform."""
    unreadable: list[str]
    """The digests of the unreadable rows."""
    spared: int


def find(db: Database, selection: Selection) -> Found:
    """What `forget` would erase."""
    with db.read() as connection:
        platforms = _platforms(connection, selection)
        fitting = _fitting(db, connection, selection, platforms)
        chosen = fitting & _needed_by_no_label() if selection.spares_labelled else fitting
        ids: dict[str, list[str]] = {}
        for platform, id_ in connection.execute(
            select(*comments.c["platform", "id"]).where(chosen).order_by("platform")
        ):
            ids.setdefault(platform, []).append(id_)
        if selection.author and len(ids) > 1:
            raise ThreadtoneError(
                f"{selection.author} has comments on {' and '.join(ids)}, and may be another person on each.\n"
                "Name one with --platform, and run the command for each that you mean."
            )
        # Whoever has that name on another platform is not meant.
        platform = selection.platform or (next(iter(ids), None) if selection.author or selection.thread else None)
        fit = connection.scalar(select(func.count()).select_from(comments).where(fitting)) or 0
        copies = {(each, id_) for name, some in ids.items() for id_ in some for each in (name, None)}
        digests = [
            row.digest
            for row in _unreadable(connection, platform)
            if (row.platform, row.comment_id) in copies or _fits(db, row, selection, platforms)
        ]
        return Found(ids, digests, fit - sum(map(len, ids.values())))


def forget(db: Database, selection: Selection) -> Found:
    """Erase what fits, and say what that was. After a crash, repeat the call. On SQLite, call `clean_files` next."""
    found = find(db, selection)
    for digests in batched(found.unreadable, _BATCH):
        with db.write() as connection:
            # Age spares labels, and a thread's go with its comments.
            for rival in rivals_among(connection, digests) if selection.author else ():
                erase_borrowed_names(connection, rival["platform"], [], erase_displaced(connection, rival))
            erase_unreadable(connection, digests)
    if found.spared:
        _take_out_of_audits(db, selection)
    for platform, ids in found.comments.items():
        for batch in batched(ids, _BATCH):
            with db.write() as connection:
                erase(connection, platform, batch)
    finish_recount(db)
    return found


def _take_out_of_audits(db: Database, selection: Selection) -> None:
    """A checked comment that is spared would go on speaking for the many like it that are erased."""
    with db.write() as connection:
        fitting = select(comments.c.pk).where(_fitting(db, connection, selection, _platforms(connection, selection)))
        for table in (audit_picks, audit_frame):
            connection.execute(delete(table).where(table.c.comment_pk.in_(fitting)))


def _platforms(connection: Connection, selection: Selection) -> Sequence[str]:
    every = select(comments.c.platform).distinct()
    return [selection.platform] if selection.platform else connection.scalars(every).all()


def _fitting(
    db: Database, connection: Connection, selection: Selection, platforms: Sequence[str]
) -> ColumnElement[bool]:
    which = _KEPT & comments.c.platform.in_(platforms)
    if selection.author:
        which &= _AUTHOR.in_(_spellings(db, selection.author, platforms))
    if selection.thread:
        found = thread_named(connection, selection.thread, selection.platform)
        which &= under(*found) if found else false()
    if selection.before:
        # A comment is no younger than its stay here, even with no time, one in the future, or 1970 for "unknown".
        times = comments.c["created_at", "observed_at", "stored_at"]
        which &= or_(*((time >= EARLIEST_CREDIBLE) & (time < selection.before) for time in times))
    return which


def _spellings(db: Database, author: str, platforms: Sequence[str]) -> list[str]:
    return [author, *(db.stored_author(platform, author) for platform in platforms)]


def _needed_by_no_label() -> ColumnElement[bool]:
    """A label was made on a comment, its parent and its thread's title."""
    other = comments.alias()
    by_people = union(*(select(t.c.comment_pk).where(t.c.source == "person") for t in (results, stance_labels)))
    labelled = (
        select(*other.c["platform", "id", "parent_id", "thread"]).where(other.c.pk.in_(by_people)).cte("labelled")
    )
    here = labelled.c.platform == comments.c.platform
    gives_title = comments.c.title.is_not(None) & comments.c.parent_id.is_(None)
    return and_(
        ~exists().where(here, labelled.c.id == comments.c.id),
        ~exists().where(here, labelled.c.parent_id == comments.c.id),
        ~exists().where(here, labelled.c.thread == comments.c.thread, gives_title),
    )


def _unreadable(connection: Connection, platform: str | None) -> Iterator[Row[Any]]:
    chosen = select(unreadable.c.digest, func.length(unreadable.c.content))
    if platform:
        chosen = chosen.where(func.coalesce(unreadable.c.platform, platform) == platform)
    sizes = dict(connection.execute(chosen).all())
    rows = select(unreadable).where(among(unreadable.c.digest, "digests"))
    for digests in batched(sizes, _BATCH, sizes.__getitem__):
        yield from connection.execute(rows, {"digests": digests})


def _fits(db: Database, row: Row[Any], selection: Selection, platforms: Sequence[str]) -> bool:
    content = unreadable_owners.unescaped(row.content)
    if selection.before and min(row.seen_at, unreadable_owners.written_at(content) or row.seen_at) >= selection.before:
        return False
    if selection.thread:
        bare = selection.thread.removeprefix("t3_")
        if not (unreadable_owners.holds(content, bare) or unreadable_owners.holds(content, f"t3_{bare}")):
            return False
    if not selection.author:
        return True
    if any(unreadable_owners.holds(content, name) for name in _spellings(db, selection.author, platforms)):
        return True
    hashes = (db.stored_author(platform, cell) for cell in unreadable_owners.cells(content) for platform in platforms)
    return selection.author in hashes
