"""Searches that users keep under a name. Only the words are stored, so one always finds what the database holds now."""

from difflib import get_close_matches
from typing import NamedTuple

from sqlalchemy import Column, Connection, Table, Text, delete, insert, select

from ..core.comments import storable
from ..core.conflicts import check_seen
from ..core.errors import ThreadtoneError
from ..core.names import MAX_KEY_LENGTH, name_key
from ..core.search import parse_search
from .db.database import Database
from .db.tables import metadata

searches = Table(
    "searches",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("words", Text, nullable=False),
)


class SavedSearch(NamedTuple):
    name: str
    words: str


class NoSuchSearchError(ThreadtoneError):
    """It was never saved, or someone has removed it."""


def saved_searches(connection: Connection) -> dict[str, SavedSearch]:
    """By their keys, and in that order."""
    return {key: SavedSearch(*fields) for key, *fields in sorted(connection.execute(select(searches)))}


def find_search(connection: Connection, name: str) -> SavedSearch:
    """Case, spaces and punctuation in the name do not matter."""
    saved = saved_searches(connection)
    if found := saved.get(name_key(storable(name))):
        return found
    near = get_close_matches(name[:100], [each.name for each in saved.values()])
    advice = f"Did you mean {near[0]}?" if near else "`threadtone searches list` shows them."
    raise NoSuchSearchError(f"No saved search is called {name}. {advice}")


def save_search(
    db: Database, name: str, words: str, *, seen: str | None = None
) -> tuple[SavedSearch, SavedSearch | None]:
    """Returns it, and the one that it replaces.

    `seen` is the words that the writer knows it to have, or "" for a new one.
    """
    name, words = (" ".join(storable(each).split()) for each in (name, words))
    if not 0 < len(name) <= MAX_KEY_LENGTH:
        raise ThreadtoneError(f"A saved search needs a name, of at most {MAX_KEY_LENGTH} characters.")
    if not parse_search(words):
        raise ThreadtoneError("Say what to search for, such as: leak* OR drip*")
    with db.write() as connection:
        old = _take_out(connection, name, seen)
        connection.execute(insert(searches).values(key=name_key(name), name=name, words=words))
    return SavedSearch(name, words), old


def remove_search(db: Database, name: str, *, seen: str | None = None) -> SavedSearch:
    with db.write() as connection:
        old = find_search(connection, name)
        _take_out(connection, old.name, seen)
    return old


def _take_out(connection: Connection, name: str, seen: str | None) -> SavedSearch | None:
    old = saved_searches(connection).get(key := name_key(name))
    state = f"{old.name} is saved as “{old.words}”." if old else f"{name} was removed meanwhile."
    check_seen(seen, old.words if old else "", state)
    connection.execute(delete(searches).filter_by(key=key))
    return old
