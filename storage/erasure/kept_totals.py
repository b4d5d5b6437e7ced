"""Keeping what comments added to their subjects' totals, when they are erased for their age."""

from collections.abc import Collection, Iterable
from datetime import date
from operator import add
from typing import NamedTuple

from sqlalchemy import Connection, select

from ..counts.stances import Stance
from ..counts.tallies import measure
from ..db.bulk import add_rows
from ..db.history_tables import KEPT, UNDATED, kept_totals
from ..db.sql import among
from ..db.subject_tables import MEASURES, stances, subjects

_STANCES = (
    select(subjects.c.name, stances)
    .join_from(stances, subjects, subjects.c.key == stances.c.subject_key.concat(""))
    .where(among(stances.c.comment_pk, "pks"))
)


class Share(NamedTuple):
    """One comment's part in the totals of one subject."""

    comment_pk: int
    cell: tuple[str, date, str]
    counts: tuple[int, ...]


def shares_of(connection: Connection, pks: Collection[int]) -> list[Share]:
    shares = []
    for name, *fields in connection.execute(_STANCES, {"pks": pks}):
        stance = Stance(*fields)
        counts = tuple(count for each, count in zip(MEASURES, measure([stance]), strict=True) if each in KEPT)
        shares.append(Share(stance.comment_pk, (stance.subject_key, stance.day or UNDATED, name), counts))
    return shares


def keep(connection: Connection, shares: Iterable[Share]) -> None:
    """Call in the transaction that erases their comments."""
    cells: dict[tuple[str, date], tuple[int, ...]] = {}
    names = {}
    for _, (key, day, name), counts in shares:
        cells[key, day] = tuple(map(add, cells.get((key, day), (0,) * len(KEPT)), counts))
        names[key] = name
    add_rows(connection, {kept_totals: sorted((key, day, names[key], *cells[key, day]) for key, day in cells)})
