"""Themes: groups of opinions that mean much the same. All subjects share them, so changing subjects moves none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from ...core.comments import storable
from ...core.conflicts import check_seen
from ...core.errors import ThreadtoneError
from ...core.names import MAX_KEY_LENGTH
from ..db.bulk import insert_rows
from ..db.database import Database
from ..db.schema import read_meta
from ..db.sql import among
from ..db.subject_tables import phrases, themes
from ..db.tables import meta, opinions, results
from .recount import finish_recount, mark_stale, recount

_LIVING = select(opinions.c.pk, results.c.comment_pk).join_from(opinions, results).where(among(opinions.c.pk, "pks"))
_IN_THEMES = (
    select(results.c.comment_pk).join_from(phrases, opinions).join(results).where(among(phrases.c.theme_pk, "pks"))
)


@dataclass(frozen=True, slots=True)
class Placing:
    """An opinion's place. `theme` is a stored theme's id, or a theme that has yet to be stored."""

    opinion_pk: int
    phrase: str
    theme: "int | NewTheme"
    closeness: float


@dataclass(frozen=True, slots=True)
class NewTheme:
    embedder: str
    meant: str
    centre: bytes


def next_unthemed(db: Database, size: int) -> tuple[int, Sequence[Row[Any]]]:
    """The last opinion that was placed, and those of praise or blame that follow it."""
    with db.read() as connection:
        after = _placed_through(connection)
        waiting = select(*opinions.c["pk", "meant", "about", "target", "expression"]).where(
            opinions.c.pk > after, opinions.c.meant != "neutral"
        )
        return after, connection.execute(waiting.order_by(opinions.c.pk).limit(size)).all()


def load_centres(db: Database, embedder: str, meant: str, after: int) -> Sequence[Row[Any]]:
    chosen = select(*themes.c["pk", "centre"]).filter_by(embedder=embedder, meant=meant).where(themes.c.pk > after)
    with db.read() as connection:
        return connection.execute(chosen.order_by(themes.c.pk)).all()


def save_placings(db: Database, after: int, placings: Sequence[Placing]) -> bool:
    """Store the places of the opinions that follow `after`. False if another process was first."""
    with db.write() as connection:
        if _placed_through(connection) != after:
            return False
        comment_pks = dict(connection.execute(_LIVING, {"pks": [each.opinion_pk for each in placings]}).all())
        kept = [each for each in placings if each.opinion_pk in comment_pks]
        ids: dict[NewTheme, int] = {}
        if new := list(dict.fromkeys(each.theme for each in kept if isinstance(each.theme, NewTheme))):
            rows = [{"embedder": theme.embedder, "meant": theme.meant, "centre": theme.centre} for theme in new]
            stored = connection.scalars(insert(themes).returning(themes.c.pk, sort_by_parameter_order=True), rows)
            ids = dict(zip(new, stored, strict=True))
        placed = [
            (p.opinion_pk, p.phrase, p.theme if isinstance(p.theme, int) else ids[p.theme], p.closeness) for p in kept
        ]
        insert_rows(connection, phrases, placed)
        connection.execute(delete(meta).filter_by(name="themed_through"))
        connection.execute(insert(meta).values(name="themed_through", value=str(max(p.opinion_pk for p in placings))))
        recount(connection, set(comment_pks.values()))
    return True


def theme_states(connection: Connection, pks: Collection[int]) -> dict[int, str]:
    """What stands for each theme now, in words. A page sends it back with a new name, as what it has `seen`."""
    chosen = select(*themes.c["pk", "name", "joined_pk"]).where(themes.c.pk.in_(pks) | themes.c.joined_pk.in_(pks))
    rows = connection.execute(chosen.order_by(themes.c.pk)).all()
    states = {
        pk: f"counts as theme {joined}" if joined else f"is named “{name}”" if name else "has no name of its own"
        for pk, name, joined in rows
    }
    return {pk: states[pk] + "".join(f", with theme {row.pk}" for row in rows if row.joined_pk == pk) for pk in pks}


def rename_theme(db: Database, theme_id: int, name: str, *, seen: str | None = None) -> int:
    """Name a theme, or join it to the one of its polarity that has this name. Return the id that it now counts under.

    An empty name brings back the default, which is the most typical phrase, and frees the themes that had joined it.
    """
    if len(name := storable(name).strip()) > MAX_KEY_LENGTH:
        raise ThreadtoneError(f"A theme's name takes at most {MAX_KEY_LENGTH} characters.")
    with db.write() as connection:
        meant = 0 < theme_id < 2**63 and connection.scalar(select(themes.c.meant).filter_by(pk=theme_id))
        if not meant:
            raise ThreadtoneError(f"There is no theme {theme_id}. `threadtone themes show SUBJECT` lists the ids.")
        now = theme_states(connection, [theme_id])[theme_id]
        check_seen(seen, now, f"This theme was changed meanwhile. It {now}.")
        named = select(themes.c.pk, themes.c.name).where(themes.c.meant == meant, themes.c.name.is_not(None))
        namesakes = (pk for pk, other in connection.execute(named) if other.casefold() == name.casefold())
        joined_pk = next((pk for pk in namesakes if pk != theme_id), None)
        moved = themes.c.pk == theme_id
        if joined_pk or not name:
            moved |= themes.c.joined_pk == theme_id
        moved &= themes.c.joined_pk.is_distinct_from(joined_pk)
        if pks := connection.scalars(
            update(themes).where(moved).values(joined_pk=joined_pk).returning(themes.c.pk)
        ).all():
            mark_stale(connection, _IN_THEMES, pks=pks)
        connection.execute(update(themes).filter_by(pk=theme_id).values(name=None if joined_pk else name or None))
    finish_recount(db)
    return joined_pk or theme_id


def _placed_through(connection: Connection) -> int:
    # Writers take turns and no `pk` is reused, so no opinion can later appear below this mark.
    return int(read_meta(connection, "themed_through") or 0)
