"""What follows from a change of comments: for their results, their replies, their threads and the counts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from ...core.analysis import CONTEXT_LENGTH
from ...core.copies import Copy
from ..counts.recount import recount
from ..db.sql import among
from ..db.tables import comments
from .borrowed_names import erase_borrowed_names
from .judged import retire_results
from .outbox import mark_for_output
from .pending import clear_pending, mark_pending
from .rows import row_of
from .titles import retitle
from .trees import place_replies

_PLACE = ("thread_id", "parent_id")
_GONE = ("deleted", "removed")
_COUNTED = ("text", "author", "created_at", "community", "tag", *_PLACE, *_GONE)
_REPLIES = select(comments.c.pk, comments.c.parent_id).where(
    comments.c.platform == bindparam("platform"), among(comments.c.parent_id, "ids"), ~comments.c.deleted
)


class Change(NamedTuple):
    old: Copy | None
    new: Copy

    def differs(self, *fields: str) -> bool:
        return self.old is None or any(self.old[field] != self.new[field] for field in fields)


def outdate(connection: Connection, platform: str, pks: Mapping[str, int], changes: Sequence[Change]) -> None:
    """Call once the rows are written. Queues each comment whose text or context is new."""
    gone, parents, placed = [], [], []
    causes: dict[int, int] = {}
    titled: dict[str, int] = {}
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
            titled |= {copy["thread_id"]: pk for copy in (old, new) if copy and copy["title"] and copy["thread_id"]}

    moved = place_replies(connection, platform, placed)
    replies = connection.execute(_REPLIES, {"platform": platform, "ids": parents})
    # Any of the batch's comments serves as the cause: a repeat of the batch brings them all.
    dependants = {row.pk: pks[placed[0]] for row in moved if not row.deleted}
    dependants |= {pk: pks[parent_id] for pk, parent_id in replies}
    dependants |= {pk: titled[thread_id] for pk, thread_id in retitle(connection, platform, titled)}
    retired = {pks[each.new["id"]]: each.new for each in changes if each.old and each.differs("text", *_GONE)}
    retire_results(connection, retired, erased=[pk for pk, copy in retired.items() if copy["deleted"]])
    clear_pending(connection, gone)
    mark_for_output(connection, gone)
    mark_pending(connection, dependants | causes)
    erase_borrowed_names(connection, platform, [old for old, new in changes if old and new["deleted"] > old["deleted"]])
    recounted = {pks[change.new["id"]] for change in changes if change.old and change.differs(*_COUNTED)}
    recount(connection, recounted | {row.pk for row in moved} - {pks[new["id"]] for old, new in changes if not old})


def _as_context(row: Copy | None) -> tuple[str, str | None]:
    return (row["text"][:CONTEXT_LENGTH], row["title"]) if row else ("", None)
