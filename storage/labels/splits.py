"""Which threads are held out for testing. Only a thread's name decides, so every database splits alike."""

from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from typing import Any, Final, Literal

from sqlalchemy import Connection, Row, insert, select, update

from ..db.database import Database
from ..db.learning_tables import label_splits
from ..db.sql import among
from ..db.tables import comments

Split = Literal["train", "test"]
Key = tuple[str, str]

TEST_SHARE: Final = 0.2

_PLACES: Final = select(*comments.c["pk", "platform", "id", "thread_id", "parent_id"])
_PINNED: Final = select(*label_splits.c["comment_pk", "split"]).where(among(label_splits.c.comment_pk, "pks"))


def chance(*names: str) -> float:
    """From 0 to 1, as if drawn at random, but always the same for these names."""
    return int.from_bytes(blake2b("\0".join(names).encode(), digest_size=6).digest()) / 2**48


def split_of(platform: str, thread: str) -> Split:
    return "test" if chance(platform, thread) < TEST_SHARE else "train"


def threads_of(connection: Connection, pks: Collection[int]) -> dict[int, Key]:
    """Each comment's platform and thread. One that names no thread takes its ancestors', or the topmost one's id."""
    rows = connection.execute(_PLACES.where(among(comments.c.pk, "pks")), {"pks": pks}).all()
    known: dict[Key, Row[Any]] = {}
    found: Sequence[Row[Any]] = rows
    while found:
        known |= {(row.platform, row.id): row for row in found}
        wanted = {(row.platform, row.parent_id) for row in found if row.parent_id and not row.thread_id} - known.keys()
        parents = connection.execute(_PLACES.where(among(comments.c.id, "ids")), {"ids": [id_ for _, id_ in wanted]})
        found = [row for row in parents if (row.platform, row.id) in wanted]
    settled: dict[Key, str] = {}
    return {row.pk: (row.platform, _thread(row, known, settled)) for row in rows}


def splits_of(connection: Connection, threads: dict[int, Key]) -> dict[int, Split]:
    """A comment that was ever given a side keeps it."""
    pinned: dict[int, Split] = dict(connection.execute(_PINNED, {"pks": threads}).all())
    return {pk: pinned.get(pk) or split_of(*thread) for pk, thread in threads.items()}


def pin_splits(
    db: Database, pks: Collection[int], *, sampled: bool = False, sides: Mapping[int, Split | None] | None = None
) -> None:
    """Fix these comments' sides for good. With `sampled`, note too that the model's answer did not choose them.

    `sides` are those that another database gave them. They count for comments that have none here yet.
    """
    with db.write() as connection:
        new = set(pks) - set(connection.scalars(_PINNED, {"pks": pks}))
        chosen = {pk: (sides or {}).get(pk) or split_of(*key) for pk, key in threads_of(connection, new).items()}
        if rows := [{"comment_pk": pk, "split": side, "sampled": False} for pk, side in chosen.items()]:
            connection.execute(insert(label_splits), rows)
        if sampled:
            pinned = update(label_splits).where(among(label_splits.c.comment_pk, "pks"))
            connection.execute(pinned.values(sampled=True), {"pks": pks})


def _thread(row: Row[Any], known: dict[Key, Row[Any]], settled: dict[Key, str]) -> str:
    path: dict[Key, None] = {}
    while (key := (row.platform, row.id)) not in settled:
        parent = known.get((row.platform, row.parent_id))
        if key in path:
            settled[key] = min(id_ for _, id_ in list(path)[list(path).index(key) :])
        elif row.thread_id or parent is None:
            settled[key] = row.thread_id or row.parent_id or row.id
        else:
            path[key], row = None, parent
    settled |= dict.fromkeys(path, settled[key])
    return settled[key]
