"""The fewest rows whose sums are a selection's counts: those of a tally where one fits, and else the stances."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Final
from zoneinfo import ZoneInfo

from sqlalchemy import BigInteger, ColumnElement, Select, Subquery, Table, case, cast, literal, null, select, union_all

from ...storage.counts.stances import hour_of
from ...storage.db.subject_tables import (
    SUMS,
    WHOLE,
    stances,
    tally_days,
    tally_hours,
    tally_places,
    tally_platforms,
    tally_subjects,
    tally_whole_hours,
)
from .selection import PLACES, Conditions, Selection

_Query = Select[*tuple[Any, ...]]


def _one_if(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


_JUDGING = (stances.c.subject_key != WHOLE) | (stances.c.opinions > 0)
_UNKNOWN = cast(null(), BigInteger)
OF_A_STANCE: Final[dict[str, ColumnElement[Any]]] = {
    "comments": literal(1),
    "judging": _one_if(_JUDGING),
    "positive": _one_if(stances.c.sign > 0),
    "negative": _one_if(stances.c.sign < 0),
    "worded_positive": _one_if(stances.c.worded_sign > 0),
    "worded_negative": _one_if(stances.c.worded_sign < 0),
    "subtext": stances.c.subtext,
    "sarcastic": stances.c.sarcastic,
    "labelled": _one_if(_JUDGING & (stances.c.labelled == 1)),
}
_STANCES = select(
    stances.c.subject_key, stances.c.hour, *(OF_A_STANCE[name].label(name) for name in SUMS), _UNKNOWN.label("authors")
)


def cells(selection: Selection, *, hourly: bool = False) -> Subquery:
    """Its columns are `subject_key`, the `SUMS`, `hour` if it is asked for, and `authors` if one tally has them."""
    selection = selection.between(*selection.period) if hourly else selection
    return _cells(selection, [selection.key], Selection.rows, hourly)


def cells_by_subject(selection: Selection, keys: Collection[str] | None) -> Subquery:
    """For the subjects with these keys, or for all, whichever subject the selection has."""
    return _cells(selection.about(""), keys, lambda part: part.stances_on(keys), hourly=False)


def is_tallied(selection: Selection) -> bool:
    return bool(_tallies(selection))


def sums_of(tally: Table) -> list[ColumnElement[Any]]:
    """Every stance on a subject judges it, so their tallies have no column for that."""
    return [tally.c.get(name, tally.c.comments).label(name) for name in SUMS]


def _tallies(selection: Selection) -> Sequence[Table]:
    """Those that know all that the selection asks, the coarsest first."""
    given = selection.given
    if selection.key == WHOLE:
        tally, known = (tally_whole_hours, {"platform"}) if selection.is_timed else (tally_places, set(PLACES))
        return [tally] if given <= known else []
    if selection.is_timed:
        return [] if given else [tally_days, tally_hours]
    return [tally_platforms] if given == {"platform"} else [] if given else [tally_subjects]


def _cells(
    selection: Selection, keys: Collection[str] | None, rows: Callable[[Selection], Conditions], hourly: bool
) -> Subquery:
    def tallied(tally: Table) -> _Query:
        key, hour = tally.c.get("subject_key", literal(WHOLE)), tally.c.get("hour", cast(null(), stances.c.hour.type))
        # An author may be in several hours, so only one row's authors are of use.
        authors = _UNKNOWN if selection.is_timed else tally.c.get("authors", _UNKNOWN)
        query = select(key.label("subject_key"), hour.label("hour"), *sums_of(tally), authors.label("authors"))
        query = query.where(*(tally.c[name] == getattr(selection.scope, name) for name in sorted(selection.given)))
        return query if keys is None or selection.key == WHOLE else query.where(key.in_(keys))

    def pieces(tallies: Sequence[Table], since: datetime, until: datetime) -> Iterator[_Query]:
        """Whole days, then the whole hours at either end, and then the minutes that are left."""
        if not tallies:
            yield _STANCES.where(*rows(selection.between(since, until)))
            return
        tally, *finer = tallies
        first, last = (_whole_days if tally is tally_days else _whole_hours)(since, until, selection.zone)
        if first >= last:
            yield from pieces(finer, since, until)
            return
        column, ends = (
            (tally.c.day, (first.date(), last.date())) if tally is tally_days else (tally.c.hour, (first, last))
        )
        yield tallied(tally).where(column >= ends[0], column < ends[1])
        for start, end in ((since, first.astimezone(UTC)), (last.astimezone(UTC), until)):
            if start < end:
                yield from pieces(finer, start, end)

    tallies = [each for each in _tallies(selection) if not (hourly and each is tally_days)]
    if selection.is_timed:
        return union_all(*pieces(tallies, *selection.period)).subquery()
    return (tallied(tallies[0]) if tallies else _STANCES.where(*rows(selection))).subquery()


def _whole_hours(since: datetime, until: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    first = hour_of(since, zone)
    # Where clocks go back by half an hour, one hour lasts for 90 minutes.
    return first if first == since else hour_of(first + timedelta(minutes=90), zone), hour_of(until, zone)


def _whole_days(since: datetime, until: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), zone)

    first, last = (each.astimezone(zone).date() for each in (since, until))
    return midnight(first + timedelta(days=midnight(first) < since)), midnight(last)
