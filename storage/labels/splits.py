"""Which threads are held out for testing. Only a thread's name decides, so every database splits alike."""

from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import Final, Literal

from sqlalchemy import Connection, insert, select, update

from ..db.database import Database
from ..db.learning_tables import label_splits
from ..db.sql import among
from ..db.tables import comments

Split = Literal["train", "test"]
Key = tuple[str, str]

TEST_SHARE: Final = 0.2

_THREADS: Final = select(*comments.c["pk", "platform", "thread"]).where(among(comments.c.pk, "pks"))
_PINNED: Final = select(*label_splits.c["comment_pk", "split"]).where(among(label_splits.c.comment_pk, "pks"))


def chance(*names: str) -> float:
    """From 0 to 1, as if drawn at random, but always the same for these names."""
    return int.from_bytes(blake2b("\0".join(names).encode(), digest_size=6).digest()) / 2**48


def split_of(platform: str, thread: str) -> Split:
    return "test" if chance(platform, thread) < TEST_SHARE else "train"


def threads_of(connection: Connection, pks: Collection[int]) -> dict[int, Key]:
    """Each comment's platform and thread."""
    return {row.pk: (row.platform, row.thread) for row in connection.execute(_THREADS, {"pks": pks})}


def splits_of(connection: Connection, threads: dict[int, Key]) -> dict[int, Split]:
    """A comment that was ever given a side keeps it."""
    pinned: dict[int, Split] = dict(connection.execute(_PINNED, {"pks": threads}).all())
    return {pk: pinned.get(pk) or split_of(*thread) for pk, thread in threads.items()}


def pin_splits(
    db: Database, pks: Collection[int], *, sampled: bool | None = None, sides: Mapping[int, Split | None] | None = None
) -> None:
    """Fix these comments' sides for good. With `sampled`, note too whether they were drawn at random.

    `sides` are those that another database gave them. They count for comments that have none here yet.
    """
    with db.write() as connection:
        new = set(pks) - set(connection.scalars(_PINNED, {"pks": pks}))
        chosen = {pk: (sides or {}).get(pk) or split_of(*key) for pk, key in threads_of(connection, new).items()}
        if rows := [{"comment_pk": pk, "split": side, "sampled": False} for pk, side in chosen.items()]:
            connection.execute(insert(label_splits), rows)
        if sampled is not None:
            pinned = update(label_splits).where(among(label_splits.c.comment_pk, "pks"))
            connection.execute(pinned.values(sampled=sampled, assumed=False), {"pks": pks})
