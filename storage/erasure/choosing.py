"""Which comments and unreadable rows `forget` is asked to erase."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Row, Select, bindparam, func, or_, select

from ...core import unreadable_owners
from ...core.batches import batched
from ...core.errors import ThreadtoneError
from ..comments.trees import thread_named, under
from ..db.ages import IN_AGE_INDEX, Oldest
from ..db.audit_tables import stance_labels
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, results, unreadable

BATCH = 500
HAS_CONTENT: Final = ~comments.c.deleted | comments.c.removed
_AUTHOR: Final = func.coalesce(comments.c.author, comments.c.withheld["author"].as_string())
_NEXT_PLATFORM = (
    select(comments.c.platform).where(IN_AGE_INDEX, comments.c.platform > bindparam("after")).order_by("platform")
)
_GIVES_TITLE = (comments.c.title.is_not(None) & comments.c.parent_id.is_(None)).label("gives_title")
_IS_LABELLED = or_(
    *(
        # Unlike EXISTS, this cannot be planned as a scan of every result.
        select(table.c.pk).filter_by(comment_pk=comments.c.pk, source="person").limit(1).scalar_subquery().is_not(None)
        for table in (results, stance_labels)
    )
)
_COPIES = select(unreadable.c.digest).where(
    among(unreadable.c.comment_id, "ids"), func.coalesce(unreadable.c.platform, bindparam("of")) == bindparam("of")
)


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
    def is_by_age_alone(self) -> bool:
        return not (self.author or self.thread)


class Batch(NamedTuple):
    platform: str
    pks: list[int]
    spared: list[int]
    copies: Sequence[str]
    """The digests of the unreadable copies of `pks`."""


def platforms_of(connection: Connection, selection: Selection) -> Sequence[str]:
    if selection.platform:
        return [selection.platform]
    if selection.author:
        # An unreadable row may be by an author of a platform that has only tombstones left.
        return sorted(connection.scalars(select(comments.c.platform).distinct()))
    found = [""]
    while following := connection.scalar(_NEXT_PLATFORM.limit(1), {"after": found[-1]}):
        found.append(following)
    return found[1:]


def batches(db: Database, connection: Connection, selection: Selection, platforms: Sequence[str]) -> Iterator[Batch]:
    """The newest first, so that no reply is queued for analysis only to be erased a moment later."""
    fitting = select(*comments.c["pk", "id", "thread"], _GIVES_TITLE)
    fitting = fitting.where(IN_AGE_INDEX if selection.is_by_age_alone else HAS_CONTENT)
    if selection.author:
        fitting = fitting.where(_AUTHOR.in_(_spellings(db, selection.author, platforms)))
    if selection.thread:
        if not (found := thread_named(connection, selection.thread, selection.platform)):
            return
        fitting, platforms = fitting.where(under(*found)), found[:1]
    if selection.before:
        fitting = fitting.where(Oldest() < selection.before)
    spares = selection.is_by_age_alone and not selection.labelled_too
    for platform in platforms:
        query = fitting.where(comments.c.platform == platform).order_by(Oldest().desc())
        for rows in connection.execute(query.execution_options(yield_per=BATCH)).partitions(BATCH):
            spared = _needed_by_labels(connection, platform, rows) if spares else set()
            chosen = {row.pk: row.id for row in rows if row.pk not in spared}
            copies = connection.scalars(_COPIES, {"of": platform, "ids": chosen.values()}).all()
            yield Batch(platform, list(chosen), list(spared), copies)


def fitting_unreadable(
    db: Database, connection: Connection, selection: Selection, platforms: Sequence[str], only_on: str | None
) -> Iterator[str]:
    """The digests of the rows that fit by their own content."""
    chosen: Select[str, int] = select(unreadable.c.digest, func.length(unreadable.c.content))
    if only_on:
        chosen = chosen.where(func.coalesce(unreadable.c.platform, only_on) == only_on)
    sizes = dict(connection.execute(chosen).all())
    rows = select(unreadable).where(among(unreadable.c.digest, "digests"))
    for digests in batched(sizes, BATCH, sizes.__getitem__):
        found = connection.execute(rows, {"digests": digests})
        yield from (row.digest for row in found if _fits(db, row, selection, platforms))


def _needed_by_labels(connection: Connection, platform: str, rows: Collection[Row[*tuple[Any, ...]]]) -> set[int]:
    """A label was made on a comment, its parent and its thread's title."""

    def labelled(name: str, values: Collection[str]) -> set[str]:
        column = comments.c[name]
        query = select(column).where(comments.c.platform == platform, among(column, "values"), _IS_LABELLED)
        return set(connection.scalars(query, {"values": values}))

    ids = [row.id for row in rows]
    needed = labelled("id", ids) | labelled("parent_id", ids)
    threads = labelled("thread", {row.thread for row in rows if row.gives_title})
    return {row.pk for row in rows if row.id in needed or (row.gives_title and row.thread in threads)}


def _spellings(db: Database, author: str, platforms: Sequence[str]) -> list[str]:
    return [author, *(db.stored_author(platform, author) for platform in platforms)]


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
