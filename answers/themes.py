"""Renaming and joining topics. A change holds for every subject, and applies to the stored opinions at once."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, delete, func, or_, select, update

from ..core.comments import storable
from ..core.conflicts import check_seen
from ..core.errors import ThreadtoneError
from ..core.names import MAX_KEY_LENGTH
from ..core.topic_keys import topic_key
from ..storage.counts.recount import mark_stale
from ..storage.counts.themes import FILED, Changes
from ..storage.db.database import Database
from ..storage.db.sql import among
from ..storage.db.theme_tables import CHANGED, themes
from .undoing import Change, changing

SHOWN = func.coalesce(themes.c.name, themes.c.label)

_THEMES = select(themes, SHOWN.label("shown")).order_by(themes.c.pk)


def theme_names(connection: Connection, pks: Collection[int]) -> dict[int, str]:
    rows = connection.execute(select(themes.c.pk, SHOWN).where(among(themes.c.pk, "pks")), {"pks": pks})
    return {pk: name for pk, name in rows if name}


def changed_themes(connection: Connection) -> list[Row[Any]]:
    """Those that users have added, renamed or joined, each after the one that it counts as."""
    rows = connection.execute(_THEMES.where(CHANGED)).all()
    return sorted(rows, key=lambda row: (row.joined_pk or row.pk, bool(row.joined_pk)))


def theme_states(connection: Connection, pks: Collection[int]) -> dict[int, str]:
    """What stands for each topic now, in words. A page sends it back with a change, as what it has `seen`."""
    rows = Changes(connection).rows

    def state(pk: int) -> str:
        if not (row := rows.get(pk)):
            return "has the name that the model gave it"
        words = [f"counts as topic {row.joined_pk}" if row.joined_pk else f"is named “{row.name or row.label}”"]
        words += (f"with topic {other.pk}" for other in rows.values() if other.joined_pk == pk)
        words += (f"by “{each}”" for each in (*(row.keywords or ()), *sorted(row.examples or ())))
        return ", ".join(words)

    return {pk: state(pk) for pk in pks}


def rename_theme(
    db: Database, theme_id: int, name: str, *, seen: str | None = None, change: Change | None = None
) -> int:
    """Name a topic, or join it to the one that has this name. Return the id that it now counts under.

    An empty name undoes both: the topic has its first name again, and parts from all that it was joined with.
    """
    name = checked_name(name)
    with changing(db, change) as connection:
        return give_name(connection, find_theme(connection, theme_id, seen), name)


def join_themes(db: Database, theme_id: int, into: int) -> int:
    """Count one topic as another. Return the id that both now count under."""
    with changing(db) as connection:
        joining, other = (find_theme(connection, each) for each in (theme_id, into))
        other = find_theme(connection, other.joined_pk or into)
        if other.pk in (joining.pk, joining.joined_pk):
            raise ThreadtoneError(f"Topics {theme_id} and {into} count as one already.")
        refile(connection, joining, other.shown)
        _join(connection, joining, other, other.shown)
    return int(other.pk)


def checked_name(name: str) -> str:
    if len(name := " ".join(storable(name).split())) > MAX_KEY_LENGTH:
        raise ThreadtoneError(f"A topic's name takes at most {MAX_KEY_LENGTH} characters.")
    return name


def find_theme(connection: Connection, theme_id: int, seen: str | None = None) -> Row[Any]:
    row = connection.execute(_THEMES.where(themes.c.pk == theme_id)).first() if 0 < theme_id < 2**63 else None
    if row is None:
        raise ThreadtoneError(f"There is no topic {theme_id}. `threadtone themes show SUBJECT` lists the ids.")
    now = theme_states(connection, [theme_id])[theme_id]
    check_seen(seen, now, f"This topic was changed meanwhile. It {now}.")
    return row


def give_name(connection: Connection, theme: Row[Any], name: str) -> int:
    """As `rename_theme`, but the comments are only queued."""
    refile(connection, theme, name)
    if name and (namesake := _namesake(connection, theme, topic_key(name))):
        _join(connection, theme, namesake, namesake.name or name)
        return int(namesake.pk)
    connection.execute(update(themes).filter_by(pk=theme.pk).values(name=_own_name(theme, name), joined_pk=None))
    if not name:
        connection.execute(update(themes).filter_by(joined_pk=theme.pk).values(joined_pk=None))
        connection.execute(delete(themes).where(SHOWN.is_(None), themes.c.joined_pk.is_(None)))
    return int(theme.pk)


def _namesake(connection: Connection, theme: Row[Any], key: str) -> Row[Any] | None:
    """The other topic that goes by this name. One that the model named does not if a user's has taken its opinions."""
    changes = Changes(connection)
    rows = connection.execute(_THEMES.where(or_(CHANGED, themes.c.key == key), themes.c.joined_pk.is_(None)))
    alike = (row for row in rows if row.pk != theme.pk and topic_key(row.shown) == key)
    return next((row for row in alike if row.pk in changes.rows or key not in changes.by_key), None)


def _join(connection: Connection, theme: Row[Any], other: Row[Any], name: str) -> None:
    moved = (themes.c.pk == theme.pk) | (themes.c.joined_pk == theme.pk)
    connection.execute(update(themes).where(moved).values(joined_pk=other.pk, name=None))
    # A label goes with the last opinion that bears it, and the joined ones would be left without a name.
    connection.execute(update(themes).filter_by(pk=other.pk).values(name=_own_name(other, name)))


def _own_name(theme: Row[Any], name: str) -> str | None:
    """An added topic that goes by the name it was added with has no rename to undo."""
    return None if theme.key is None and name == theme.label else name or None


def refile(connection: Connection, theme: Row[Any], name: str) -> None:
    """Queue the comments that a change may move: the topic's own, and those that bear the name."""
    changes, key = Changes(connection), topic_key(name)
    bearing = connection.scalars(select(themes.c.pk).filter_by(key=key)).all()
    pks = {theme.pk, changes.by_key.get(key, theme.pk), *bearing}
    mark_stale(connection, FILED, pks={changes.counted_as(pk) for pk in pks})
