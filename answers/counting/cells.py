"""The fewest rows whose sums are a selection's counts: those of a tally where one fits, and else the stances."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Final
from zoneinfo import ZoneInfo

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    Subquery,
    Table,
    case,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from ...storage.counts.stances import hour_of
from ...storage.db.rollup_tables import ALL_HOURS, LEVELS, MOST_VOTES, SIDES, TRAITS, VOTES, tally_mixes
from ...storage.db.subject_tables import (
    SUMS,
    UNATTRIBUTED,
    WHOLE,
    stances,
    tally_days,
    tally_hours,
    tally_places,
    tally_platforms,
    tally_subjects,
    tally_whole_hours,
)
from ...storage.db.tables import comments
from .selection import PLACES, Conditions, Selection

_Query = Select[*tuple[Any, ...]]


def _one_if(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


_JUDGING = (stances.c.subject_key != WHOLE) | (stances.c.opinions > 0)
UNKNOWN = cast(null(), BigInteger)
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
WEIGHT: Final = case((comments.c.score > MOST_VOTES, MOST_VOTES), else_=comments.c.score)
_STANCES = select(
    stances.c.subject_key, stances.c.hour, *(OF_A_STANCE[name].label(name) for name in SUMS), UNKNOWN.label("authors")
)
_VOTED = (
    select(
        stances.c.hour,
        *((WEIGHT * OF_A_STANCE[side]).label(name) for side, name in zip(("judging", *SIDES[1:]), VOTES, strict=True)),
    )
    .join_from(stances, comments, comments.c.pk == stances.c.comment_pk)
    .where(comments.c.score > 0)
)


def added(column: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def cells(selection: Selection, *, hourly: bool = False) -> Subquery:
    """Its columns are `subject_key`, the `SUMS`, `hour` if it is asked for, and `authors` if one tally has them."""
    selection = selection.between(*selection.period) if hourly else selection
    tallies = [each for each in _tallies(selection) if not (hourly and each is tally_days)]
    tallied = {each: _tallied(selection, each, [selection.key]) for each in tallies}
    return in_pieces(selection, tallied, lambda part: _STANCES.where(*part.rows()))


def cells_by_subject(selection: Selection, keys: Collection[str] | None) -> Subquery:
    """For the subjects with these keys, or for all, whichever subject the selection has."""
    selection = selection.about(UNATTRIBUTED)

    def of(some: Collection[str] | None, tallies: Sequence[Table]) -> Subquery:
        tallied = {each: _tallied(selection, each, some) for each in tallies}
        return in_pieces(selection, tallied, lambda part: _STANCES.where(*part.stances_on(some)))

    large = [key for key in keys or () if _tallies(selection.about(key)) == [tally_mixes]]
    if not (keys and large):
        return of(keys, _plain_tallies(selection))
    return union_all(select(of(large, [tally_mixes])), select(of({*keys} - {*large}, []))).subquery()


def voted_cells(selection: Selection) -> Subquery:
    """Its columns are the `VOTES`, and `hour` if the selection has a time."""
    query = select(*tally_mixes.c["hour", *VOTES]).filter_by(subject_key=selection.key)
    mixes = selection.is_rolled and _mixes(selection)
    tallied = {tally_mixes: query.where(*mixes)} if mixes else {}
    return in_pieces(selection, tallied, lambda part: _VOTED.where(*part.rows()))


def is_tallied(selection: Selection) -> bool:
    return bool(_tallies(selection))


def has_one_cell(selection: Selection) -> bool:
    """Whether a tally has one row for each subject, small ones too."""
    return not selection.is_timed and bool(_plain_tallies(selection.about(UNATTRIBUTED)))


def sums_of(tally: Table) -> list[ColumnElement[Any]]:
    """Every stance on a subject judges it, so their tallies have no column for that."""
    return [tally.c.get(name, tally.c.comments).label(name) for name in SUMS]


def lens(selection: Selection, rollup: Table, given: Set[str], *, intents_by_place: bool = False) -> Conditions | None:
    """The cells of a rollup for these `given` fields of the scope. None if no set of its cells knows them all."""
    scope, row = selection.scope, rollup.c
    places, traits = given & {"community", "tag"}, given - set(PLACES)
    known = {"intent", "voicing"} if intents_by_place else set()
    if len(places) > 1 or not traits <= (known if places else {"intent", "voicing", "subtext", "confidence"}):
        return None
    if scope.confidence and scope.confidence not in LEVELS:
        return None
    found = [row.place == "".join(name[0] + getattr(scope, name) for name in places)]
    found += [row.platform == scope.platform] if scope.platform else []
    asked = {
        "subtext" if scope.subtext in ("yes", "no") and name == "subtext" else getattr(scope, name) for name in traits
    }
    if mask := sum(TRAITS[each] for each in asked):
        found.append(row.traits.bitwise_and(mask) == mask - TRAITS["subtext"] * (scope.subtext == "no"))
    return found


def in_pieces(selection: Selection, tallied: Mapping[Table, _Query], rows: Callable[[Selection], _Query]) -> Subquery:
    """Whole days, then the whole hours at either end, and then the rows that are left. The coarsest tally is first."""

    def pieces(tallies: Sequence[Table], since: datetime, until: datetime) -> Iterator[_Query]:
        if not tallies:
            yield rows(selection.between(since, until))
            return
        tally, *finer = tallies
        first, last = (_whole_days if "day" in tally.c else _whole_hours)(since, until, selection.zone)
        if first >= last:
            yield from pieces(finer, since, until)
            return
        column, ends = (tally.c.day, (first.date(), last.date())) if "day" in tally.c else (tally.c.hour, (first, last))
        yield tallied[tally].where(column >= ends[0], column < ends[1])
        for start, end in ((since, first.astimezone(UTC)), (last.astimezone(UTC), until)):
            if start < end:
                yield from pieces(finer, start, end)

    if selection.is_timed:
        return union_all(*pieces(list(tallied), *selection.period)).subquery()
    return (next(iter(tallied.values())) if tallied else rows(selection)).subquery()


def _tallies(selection: Selection) -> Sequence[Table]:
    """Those that know all that the selection asks, the coarsest first."""
    return _plain_tallies(selection) or ([tally_mixes] if selection.is_rolled and _mixes(selection) else [])


def _plain_tallies(selection: Selection) -> Sequence[Table]:
    given = selection.given
    if selection.key == WHOLE:
        tally, known = (tally_whole_hours, {"platform"}) if selection.is_timed else (tally_places, set(PLACES))
        return [tally] if given <= known else []
    if selection.is_timed:
        return [] if given else [tally_days, tally_hours]
    return [tally_platforms] if given == {"platform"} else [] if given else [tally_subjects]


def _mixes(selection: Selection) -> Conditions | None:
    # With `voicing`, the comments that only name the subject count too.
    found = None if "voicing" in selection.given else lens(selection, tally_mixes, selection.given)
    return found and [*found, *([] if selection.is_timed else [tally_mixes.c.hour == ALL_HOURS])]


def _tallied(selection: Selection, tally: Table, keys: Collection[str] | None) -> _Query:
    key, hour = tally.c.get("subject_key", literal(WHOLE)), tally.c.get("hour", cast(null(), stances.c.hour.type))
    # An author may be in several hours, so only one row's authors are of use.
    authors = UNKNOWN if selection.is_timed else tally.c.get("authors", UNKNOWN)
    query = select(key.label("subject_key"), hour.label("hour"), *sums_of(tally), authors.label("authors"))
    if tally is tally_mixes:
        query = query.where(*_mixes(selection) or ())
    else:
        query = query.where(*(tally.c[name] == getattr(selection.scope, name) for name in sorted(selection.given)))
    return query if keys is None or "subject_key" not in tally.c else query.where(key.in_(keys))


def _whole_hours(since: datetime, until: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    first = hour_of(since, zone)
    # Where clocks go back by half an hour, one hour lasts for 90 minutes.
    return first if first == since else hour_of(first + timedelta(minutes=90), zone), hour_of(until, zone)


def _whole_days(since: datetime, until: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), zone)

    first, last = (each.astimezone(zone).date() for each in (since, until))
    return midnight(first + timedelta(days=midnight(first) < since)), midnight(last)
