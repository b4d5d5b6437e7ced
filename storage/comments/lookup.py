"""Finding out whose an id already is, before a file's rows are stored under it."""

from collections.abc import Collection, Iterator
from types import SimpleNamespace

from ..db.database import Database
from .rows import kept_apart, stored_copies


def stored_comments(db: Database, platform: str, ids: Collection[str]) -> Iterator[SimpleNamespace]:
    """Each has a Comment's attributes. A removed one has its text too."""
    with db.read() as connection:
        for copies in stored_copies(connection, platform, ids):
            yield from (SimpleNamespace(**copy) for copy in copies.values())


def ids_apart(db: Database, platform: str, ids: Collection[str]) -> dict[tuple[str, str], str]:
    """For the comments that came with these ids and were given others: each new id, by its first id and its text."""
    with db.read() as connection:
        first = kept_apart(connection, platform, ids)
    return {(first[each.id], each.text): each.id for each in stored_comments(db, platform, first)}
