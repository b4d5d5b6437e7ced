"""Storing comments. What they outdate is noted in the same transaction, so that no crash can lose that work."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, insert, select, update

from ...core.analysis import CONTEXT_LENGTH
from ...core.comments import Comment
from ...core.copies import Copy, copy_of, merge, same_content
from ..counts.recount import recount
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments
from .judged import retire_results
from .outbox import mark_for_output
from .pending import clear_pending, mark_pending
from .titles import retitle
from .trees import place_replies

_COUNTED = ("text", "deleted", "author", "created_at", "thread_id", "parent_id", "community", "tag")
_NAMED = (comments.c.platform == bindparam("platform")) & among(comments.c.id, "ids")
_STORED = select(*(column for column in comments.c if column is not comments.c.thread)).where(_NAMED)
_PKS = select(comments.c.id, comments.c.pk).where(_NAMED)
_INSERT = insert(comments)
_UPDATE = (
    update(comments)
    .where(comments.c.pk == bindparam("stored_pk"))
    .values(thread=func.coalesce(bindparam("named_thread"), comments.c.thread))
)
_REPLIES = select(comments.c.pk, comments.c.parent_id).where(
    comments.c.platform == bindparam("platform"), among(comments.c.parent_id, "ids"), ~comments.c.deleted
)


@dataclass(frozen=True, slots=True)
class Saved:
    """What became of some copies. Each counts once; a repeated or outranked one is unchanged."""

    new: int
    changed: int
    unchanged: int
    pks: list[int]


def save_comments(db: Database, batch: Iterable[Comment]) -> Saved:
    """Merge `batch` into the stored comments, in one transaction. Safe to repeat, in any order."""
    by_platform: dict[str, dict[str, Copy]] = defaultdict(dict)
    total = 0
    for comment in batch:
        total += 1
        copy, copies = copy_of(comment), by_platform[comment.platform]
        if copy["author"]:
            copy["author"] = db.stored_author(comment.platform, copy["author"])
        copies[comment.id] = merge(copies[comment.id], copy) if comment.id in copies else copy

    new = changed = 0
    all_pks: list[int] = []
    with db.write() as connection:
        for platform, copies in by_platform.items():
            pks, changes = _merge_into_table(connection, platform, copies)
            _outdate(connection, platform, pks, changes)
            new += sum(old is None for old, _ in changes)
            changed += sum(old is not None and not same_content(old, copy) for old, copy in changes)
            all_pks += pks.values()
    return Saved(new, changed, total - new - changed, all_pks)


def _merge_into_table(
    connection: Connection, platform: str, copies: dict[str, Copy]
) -> tuple[dict[str, int], list[tuple[Copy | None, Copy]]]:
    """Return each id's `pk`, and each row that was written, as it was before and as it is now."""
    pks: dict[str, int] = {}
    changes: list[tuple[Copy | None, Copy]] = []
    for row in connection.execute(_STORED, {"platform": platform, "ids": copies}):
        old = row._asdict()
        pks[row.id] = old.pop("pk")
        if old != copies[row.id] and (merged := merge(old, copies[row.id])) != old:
            changes.append((old, merged))
    if changes:
        connection.execute(
            _UPDATE, [{**now, "stored_pk": pks[now["id"]], "named_thread": now["thread_id"]} for _, now in changes]
        )
    if new := {id_: copy for id_, copy in copies.items() if id_ not in pks}:
        connection.execute(_INSERT, [{**copy, "thread": copy["thread_id"] or id_} for id_, copy in new.items()])
        pks.update((id_, pk) for id_, pk in connection.execute(_PKS, {"platform": platform, "ids": new}))
        changes += [(None, copy) for copy in new.values()]
    return pks, changes


def _outdate(
    connection: Connection, platform: str, pks: dict[str, int], changes: list[tuple[Copy | None, Copy]]
) -> None:
    """Retire the results made on an old text, queue each comment whose text or context is new, and recount."""
    retired, deleted, parents = [], [], []
    causes: dict[int, int] = {}
    titled: dict[str, int] = {}
    for old, new in changes:
        pk = pks[new["id"]]
        if old and _differ(old, new, "text", "deleted"):
            retired.append(pk)
        if new["deleted"]:
            if _differ(old, new, "deleted"):
                deleted.append(pk)
        elif _differ(old, new, "text", "title", "parent_id", "thread_id"):
            causes[pk] = pk
        if _as_context(old) != _as_context(new):
            parents.append(new["id"])
        if _differ(old, new, "title", "parent_id", "thread_id"):
            titled |= {copy["thread_id"]: pk for copy in (old, new) if copy and copy["title"] and copy["thread_id"]}

    placed = [new["id"] for old, new in changes if _differ(old, new, "thread_id", "parent_id")]
    moved = place_replies(connection, platform, placed)
    replies = connection.execute(_REPLIES, {"platform": platform, "ids": parents})
    # Any of the batch's comments serves as the cause: a repeat of the batch brings them all.
    dependants = {row.pk: pks[placed[0]] for row in moved if not row.deleted}
    dependants |= {pk: pks[parent_id] for pk, parent_id in replies}
    dependants |= {pk: titled[thread_id] for pk, thread_id in retitle(connection, platform, titled)}
    retire_results(connection, retired, erased=deleted)
    clear_pending(connection, deleted)
    mark_for_output(connection, deleted)
    mark_pending(connection, dependants | causes)
    recounted = {pks[new["id"]] for old, new in changes if old and _differ(old, new, *_COUNTED)}
    recount(connection, recounted | {row.pk for row in moved} - {pks[new["id"]] for old, new in changes if not old})


def _differ(old: Copy | None, new: Copy, *fields: str) -> bool:
    return old is None or any(old[field] != new[field] for field in fields)


def _as_context(copy: Copy | None) -> tuple[str, str | None]:
    return (copy["text"][:CONTEXT_LENGTH], copy["title"]) if copy else ("", None)
