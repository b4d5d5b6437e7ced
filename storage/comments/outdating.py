"""What follows from a change of comments: for their results, their replies, their threads and the counts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, union

from ...core.analysis import CONTEXT_LENGTH
from ...core.copies import Copy
from ..counts.recount import STALE_BATCH, mark_stale, recount
from ..counts.rollups import rolled_among
from ..counts.themes import FILED, forget_members
from ..db.sql import among
from ..db.tables import comments
from .borrowed_names import erase_borrowed_names
from .judged import retire_results
from .outbox import mark_for_output
from .pending import NO_CAUSE, clear_pending, mark_dependants, mark_pending
from .rows import row_of
from .titles import retitle
from .trees import place_replies

_PLACE = ("thread_id", "parent_id")
_GONE = ("deleted", "removed")
_COUNTED = ("text", "author", "created_at", "community", "tag", *_PLACE, *_GONE)
_SHOWN = select(comments.c.pk).where(comments.c.platform == bindparam("platform"), ~comments.c.deleted)
_REPLIES = _SHOWN.where(among(comments.c.parent_id, "parents"))
_UNDER_TITLES = _SHOWN.where(among(comments.c.thread, "threads"), comments.c.title.is_(None))
_DEPENDANTS = select(union(_REPLIES, _UNDER_TITLES).subquery())


class Change(NamedTuple):
    old: Copy | None
    new: Copy

    def differs(self, *fields: str) -> bool:
        return self.old is None or any(self.old[field] != self.new[field] for field in fields)


def outdate(connection: Connection, platform: str, pks: Mapping[str, int], changes: Sequence[Change]) -> None:
    """Call once the rows are written. Queues each comment whose text or context is new."""
    gone, parents, placed = [], [], []
    causes: dict[int, int] = {}
    titled: set[str] = set()
    for change in changes:
        old, new = shown = Change(change.old and row_of(change.old), row_of(change.new))
        pk = pks[new["id"]]
        if new["deleted"]:
            if shown.differs(*_GONE):
                gone.append(pk)
        elif shown.differs("text", "title", *_PLACE, *_GONE):
            causes[pk] = pk
        if _as_context(old) != _as_context(new):
            parents.append(new["id"])
        if shown.differs(*_PLACE):
            placed.append(new["id"])
        if shown.differs("title", *_PLACE):
            titled |= {copy["thread_id"] for copy in (old, new) if copy and copy["title"] and copy["thread_id"]}

    moved = place_replies(connection, platform, placed)
    retitled = retitle(connection, platform, titled)
    # Any of the batch's comments serves as the cause: a repeat of the batch brings them all.
    cause = max(pks.values(), default=NO_CAUSE)
    if parents or retitled:
        mark_dependants(connection, _DEPENDANTS, cause, platform=platform, parents=parents, threads=retitled)
    retired = [pks[each.new["id"]] for each in changes if each.old and each.differs("text", *_GONE)]
    # A deletion counts even if the comment was never stored: an imported label may quote it as its context.
    erased = [pks[each.new["id"]] for each in changes if each.new["deleted"] and each.differs("deleted")]
    lost = retire_results(connection, retired, erased)
    if topics := forget_members(connection, retired):
        mark_stale(connection, FILED, pks=topics)
    clear_pending(connection, gone)
    mark_for_output(connection, gone)
    mark_pending(connection, {row.pk: cause for row in moved if not row.deleted} | causes)
    as_they_were = [old for old, new in changes if old and new["deleted"] > old["deleted"]]
    erase_borrowed_names(connection, platform, as_they_were, lost)
    recounted = {pks[change.new["id"]] for change in changes if change.old and change.differs(*_COUNTED)}
    rescored = [pks[change.new["id"]] for change in changes if change.old and change.differs("score")]
    recounted |= rolled_among(connection, rescored)
    rethreaded = {row.pk for row in moved} - {pks[new["id"]] for old, new in changes if not old}
    if len(rethreaded) > STALE_BATCH:
        mark_stale(connection, select(comments.c.pk).where(among(comments.c.pk, "pks")), pks=rethreaded)
    else:
        recounted |= rethreaded
    recount(connection, recounted, erasing=bool(as_they_were))


def _as_context(row: Copy | None) -> tuple[str, str | None]:
    return (row["text"][:CONTEXT_LENGTH], row["title"]) if row else ("", None)
