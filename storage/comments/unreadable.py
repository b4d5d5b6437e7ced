"""Keeping the input that could not be read, and the texts that lost their id to another, until they are erased."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Final

from sqlalchemy import Connection, bindparam, delete, insert, select, union

from ...core.batches import batched, weight
from ...core.comments import Unreadable, storable
from ...core.copies import Copy, stated_by
from ...core.logs import log
from ...core.messages import versioned
from ...core.unreadable_owners import as_stored, own_key, place_of
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments, erased_unreadable, unreadable
from .repeated_titles import cut_if_erased

_RIVAL: Final = (
    "another text has this id, and nothing says that one is an edit of the other; "
    "give an edit an edited_at, and another comment another id or platform"
)
_BATCH: Final = 2_000

_LISTED = among(unreadable.c.digest, "digests")
_KNOWN = union(
    select(unreadable.c.digest).where(_LISTED),
    select(erased_unreadable.c.digest).where(among(erased_unreadable.c.digest, "digests")),
)
_TOMBSTONES = select(*comments.c["id", "platform"]).where(
    among(comments.c.id, "ids"), comments.c.deleted, ~comments.c.removed
)
_ERASE_COPIES = delete(unreadable).where(
    among(unreadable.c.comment_id, "ids"),
    unreadable.c.platform.is_(None) | (unreadable.c.platform == bindparam("of")),
)
_THREADS = select(comments.c.thread).where(among(comments.c.id, "places"))


def save_unreadable(db: Database, items: Iterable[Unreadable]) -> None:
    """Keep each distinct content once, with the place where it was first seen. What was erased is not kept again."""
    for batch in batched(items, _BATCH, weight):
        rows: dict[str, dict[str, Any]] = {}
        for row in map(_row, batch):
            rows.setdefault(sha256(row["content"].encode()).hexdigest(), row)
        _keep(db, rows)


def _keep(db: Database, rows: Mapping[str, Mapping[str, Any]]) -> None:
    def keep(connection: Connection) -> None:
        erased: dict[str | None, set[str | None]] = defaultdict(set)
        for id_, platform in connection.execute(_TOMBSTONES, {"ids": ids}):
            erased[id_] |= {platform, None}
        _insert(connection, {at: row for at, row in rows.items() if row["platform"] not in erased[row["comment_id"]]})

    ids = [id_ for row in rows.values() if (id_ := row["comment_id"])]
    places = {place for row in rows.values() if (place := row["place"])}
    # A deletion holds its comment's id and thread, so it finds these rows, or they find its tombstone.
    db.write_beside(keep, lambda connection: [*rows, *ids, *places, *connection.scalars(_THREADS, {"places": places})])


def keep_rivals(connection: Connection, rivals: Sequence[Copy], winners: Sequence[Copy]) -> None:
    """Keep each of `rivals` once, as a message. `winners` are new texts of comments, which may have been rivals."""
    if winners:
        connection.execute(delete(unreadable).where(_LISTED), {"digests": map(_text_digest, winners)})
    rows = {}
    for copy in rivals:
        content, key = versioned(stated_by(copy)).decode(), (copy["platform"], copy["id"])
        item = Unreadable(f"{copy['id']} on {copy['platform']}", _RIVAL, content, *key, copy["thread_id"])
        rows[_text_digest(copy)] = _row(item)
    if rows and (count := _insert(connection, rows)):
        log("rival_texts", count=count, kept_in="unreadable")


def rivals_among(connection: Connection, digests: Collection[str]) -> Iterator[Copy]:
    """The fields that each rival among these rows came with."""
    chosen = select(unreadable.c.content).where(_LISTED, unreadable.c.reason == _RIVAL)
    return map(json.loads, connection.scalars(chosen, {"digests": digests}).all())


def erase_copies(connection: Connection, platform: str, ids: Collection[str]) -> None:
    """Erase the rows that are copies of these comments. Their tombstones keep a replay out."""
    if ids:
        connection.execute(_ERASE_COPIES, {"of": platform, "ids": ids})


def erase_unreadable(connection: Connection, digests: Collection[str]) -> None:
    """Erase these rows, and keep their digests so that a replay does not bring them back."""
    remember = insert(erased_unreadable).from_select(["digest"], select(unreadable.c.digest).where(_LISTED))
    for statement in (remember, delete(unreadable).where(_LISTED)):
        connection.execute(statement, {"digests": digests})


def _row(item: Unreadable) -> dict[str, Any]:
    content = as_stored(item.content)
    platform, id_ = own_key(content, item.platform, item.id)
    described = {"source": storable(item.source), "reason": storable(item.reason)}
    placed = {"place": place_of(content, item.thread_id) or id_, "of_post": [*map(as_stored, item.of_post)] or None}
    return {**described, "content": content, "platform": platform, "comment_id": id_, **placed}


def _insert(connection: Connection, rows: Mapping[str, Mapping[str, Any]]) -> int:
    known = set(connection.scalars(_KNOWN, {"digests": rows}))
    if new := [{**row, "digest": digest} for digest, row in rows.items() if digest not in known]:
        connection.execute(insert(unreadable).values(seen_at=datetime.now(UTC)), cut_if_erased(connection, new))
    return len(new)


def _text_digest(copy: Copy) -> str:
    return sha256(f"{copy['platform']}\0{copy['id']}\0{copy['text']}".encode()).hexdigest()
