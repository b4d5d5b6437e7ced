"""A scope as conditions in SQL. A number and the list behind it both come from here, so they agree."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any, Final, Self, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    case,
    exists,
    func,
    or_,
    select,
    union_all,
)

from ...core.names import name_key
from ...core.search import Search, parse_search
from ...core.subjects import Rules
from ...core.times import EARLIEST_CREDIBLE, latest_credible
from ...storage.comments.word_index import Hits
from ...storage.counts.recount import load_rules, time_zone
from ...storage.counts.rollups import digest_of
from ...storage.counts.stances import SIGNS
from ...storage.db import sql
from ...storage.db.database import Database
from ...storage.db.family_tables import families, name_uses
from ...storage.db.rollup_tables import rolled_subjects
from ...storage.db.subject_tables import UNATTRIBUTED, WHOLE, intents, mentions, stances, subjects
from ...storage.db.tables import comments, opinions
from ...storage.searches import find_search
from .scope import ALL, PERIODS, Scope

Among = Collection[int] | Select[int]
Conditions = list[ColumnElement[bool]]
_Answer = TypeVar("_Answer")

PLACES: Final = ("platform", "community", "tag")

_LATEST: Final = datetime(9000, 1, 1, tzinfo=UTC)
_OF_COMMENTS: Final = (*PLACES, "subtext", "intent", "thread", "q", "saved")
_OF_JUDGEMENTS: Final = ("polarity", "confidence")
_OF_SUBJECTS: Final = ("theme", "spelling", "rival", "voicing", "mentioning", "naming")
LISTED: Final = {"thread", *_OF_SUBJECTS}
"""These ask for the comments in some list, which an index of its own gives."""
_NEWEST = (
    select(stances.c.created_at)
    .where(stances.c.subject_key == WHOLE, stances.c.hour.is_not(None), stances.c.created_at >= EARLIEST_CREDIBLE)
    .order_by(stances.c.created_at.desc())
    .limit(1)
)
_ROLLED = select(rolled_subjects.c.digest).where(rolled_subjects.c.is_complete)
_others, _intents = stances.alias("others"), intents.alias("voiced")


@dataclass(frozen=True, slots=True)
class Selection:
    """A scope in one database. Use it while its connection is open."""

    connection: Connection
    scope: Scope
    rules: Rules
    zone: ZoneInfo
    key: str
    """That of the subject, or `WHOLE`."""
    since: datetime | None
    until: datetime | None
    authors_up_to: int | None = None
    """Where no tally has the authors of more comments than this, they are not counted."""
    is_probing: bool = False
    """Whether a query looks each of its rows up in a list, as suits a few rows, or starts from that list."""
    known: dict[object, Any] = field(default_factory=dict, compare=False)
    """Costly answers, which it shares with the selections that are made from it."""

    @classmethod
    def of(cls, connection: Connection, scope: Scope = ALL, authors_up_to: int | None = None) -> Self:
        rules, zone = load_rules(connection), time_zone(connection)
        key = UNATTRIBUTED if scope.unattributed else rules.key_of(scope.subject) if scope.subject else WHOLE
        since, until = (time and _bound(time, zone) for time in (scope.since, scope.until))
        if scope.last:
            end = until or (connection.scalar(_NEWEST) or _LATEST).replace(microsecond=0) + timedelta(seconds=1)
            since = max(since or EARLIEST_CREDIBLE, end - PERIODS[scope.last])
        return cls(connection, scope, rules, zone, key, since, until, authors_up_to)

    def about(self, key: str) -> Self:
        """The same comments, for the subject with this key."""
        return replace(self, key=key)

    def between(self, since: datetime, until: datetime) -> Self:
        """In place of the scope's own period."""
        return replace(self, since=_bound(since, self.zone), until=_bound(until, self.zone))

    def narrowed(self, **fields: Any) -> Self:
        """With other values for some fields of the scope, none of which may be a time or the subject."""
        return replace(self, scope=self.scope.model_copy(update=fields))

    @property
    def probing(self) -> Self:
        return replace(self, is_probing=True)

    @property
    def is_rolled(self) -> bool:
        """Whether the subject is large, and has its rollups."""
        if _ROLLED not in self.known:
            self.known[_ROLLED] = set(self.connection.scalars(_ROLLED))
        return digest_of(self.key) in self.known[_ROLLED]

    @property
    def is_timed(self) -> bool:
        return bool(self.since or self.until)

    @property
    def period(self) -> tuple[datetime, datetime]:
        return self.since or EARLIEST_CREDIBLE, self.until or _LATEST

    @property
    def inside(self) -> list[str]:
        """The keys of the subject and of all that are under it."""
        return [self.key, *(key for key in self.rules.declared if self.key in self.rules.lineage(key))]

    @property
    def given(self) -> set[str]:
        """The fields that narrow it, apart from the times and the subject."""
        fields = (*_OF_COMMENTS, *_OF_JUDGEMENTS, *(_OF_SUBJECTS if self.key != WHOLE else ()))
        return {name for name in fields if getattr(self.scope, name)}

    @property
    def search(self) -> Search | None:
        """What was typed and the saved search, as one."""
        typed, name = parse_search(self.scope.q), self.scope.saved
        saved = parse_search(find_search(self.connection, name).words) if name else None
        if typed and saved:
            return Search(typed.wanted + saved.wanted, typed.unwanted + saved.unwanted)
        return typed or saved

    @property
    def hits(self) -> Hits | None:
        if (asked := (Hits, self.scope.q, self.scope.saved)) not in self.known:
            self.known[asked] = (search := self.search) and Hits(self.connection, search)
        return self.known[asked]

    def pks(self, among: Among | None = None) -> Select[int]:
        """The comments, as a query."""
        return select(stances.c.comment_pk).where(*self.rows(among))

    def sampled_mentions(self, step: int) -> Select[int]:
        """The comments that mention the subject, and whose `pk`s are multiples of `step`."""
        lists = (each.where(each.selected_columns[0] % step == 0) for each in self._mentioning())
        sample = select(union_all(*lists).subquery())
        return self.narrowed(mentioning=True).pks(sample) if self.given or self.is_timed else sample

    def rows(self, among: Among | None = None) -> Conditions:
        """On `stances`. They leave one row for each comment, or for each that is `among` these `pk`s."""
        scope, given, pk, key = self.scope, self.given, stances.c.comment_pk, self.key
        if among is not None and not self.is_probing:
            return self.probing.rows(among)
        judged = self.judged(stances)
        if "rival" in given:
            asked = {"rival": self.rules.key_of(scope.rival or ""), "theme_pk": scope.theme}
            asked["sign"] = {"subject": 1, "rival": -1}.get(scope.winner or "")
            against = (
                side.with_only_columns(mentions.c.comment_pk).where(
                    *(side.selected_columns[name] == value for name, value in asked.items() if value not in (None, 0))
                )
                for side in self.duels()
            )
            judged, key = [self._listed(pk, *against)], WHOLE
        elif given & {"theme", "spelling"}:
            having = select(mentions.c.comment_pk).filter_by(**{"theme_pk": scope.theme} if scope.theme else {})
            if scope.spelling and self.is_probing:
                having = having.filter_by(about_key=name_key(scope.spelling))
            elif scope.spelling:
                spelt = select(opinions.c.pk).filter_by(about_key=name_key(scope.spelling))
                having = having.where(mentions.c.opinion_pk.in_(spelt))
            own = self.unindexed(mentions.c.subject_key, bool(scope.spelling or self.is_probing)) == key
            judged = [self._listed(pk, having.where(own, *self.judged(mentions)))]
        elif given & {"voicing", "mentioning"} and not given & set(_OF_JUDGEMENTS):
            judged, key = [] if scope.voicing else [self._listed(pk, *self._mentioning())], WHOLE
        elif key == WHOLE and scope.polarity:
            judged.append(stances.c.opinions > 0)
        return [*self._on([key], among), *judged, *self.voiced(pk)]

    def voiced(self, pk: ColumnElement[int]) -> Conditions:
        """On any column of comments' `pk`s: what `voicing` and `naming` ask."""
        found, scope, given = [], self.scope, self.given
        if "voicing" in given:
            having = select(intents.c.comment_pk).filter_by(subject_key=self.key, intent=scope.voicing)
            found.append(self._listed(pk, having.where(*self.near(intents.c.comment_pk))))
        if "naming" in given:
            asking = self.probing if found else self
            found.append(asking._listed(pk, asking._naming([self.rules.key_of(scope.naming or "")])))
        return found

    def names_it(self, pk: ColumnElement[int]) -> ColumnElement[bool]:
        """On any column of comments' `pk`s: whether one that is in the period names the subject in its own text."""
        return self._listed(pk, self._naming(self.inside))

    def stances_on(self, keys: Collection[str] | None) -> Conditions:
        """On `stances`, for these subjects, or for all."""
        return [*self._on(keys), *self.judged(stances)]

    def opinions(self, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
        """Of `mentions`: those on the subject in the selected comments. The stances' indexes know time and place."""
        own = (mentions.c.comment_pk == stances.c.comment_pk) & (self.unindexed(mentions.c.subject_key) == self.key)
        query = select(*columns).join_from(stances, mentions, own)
        return query.where(*self._on([self.key]), *self.voiced(stances.c.comment_pk), *self.judged(mentions))

    def passing(self, table: FromClause) -> Conditions:
        """On `stances`, or on a view that has the columns: what is asked of the comment, whatever the subject."""
        scope, row = self.scope, table.c
        found = [row[name] == value for name in PLACES if (value := getattr(scope, name))]
        found += self._during(table) if self.is_timed else []
        if scope.subtext:
            found.append(
                row.sarcastic == 1 if scope.subtext == "sarcasm" else row.subtext == int(scope.subtext == "yes")
            )
        if scope.intent:
            having = select(_intents.c.comment_pk).filter_by(subject_key=WHOLE, intent=scope.intent)
            found.append(having.filter_by(comment_pk=row.comment_pk).exists())
        if scope.thread:
            inside = select(comments.c.pk).filter_by(thread=scope.thread, **{"platform": scope.on} if scope.on else {})
            found.append(row.comment_pk.in_(inside))
        if hits := self.hits:
            found.append(hits.hold(row.comment_pk))
        return found

    def judged(self, table: FromClause) -> Conditions:
        """On `stances` or `mentions`."""
        found = [table.c.confidence >= self.scope.confidence] if self.scope.confidence else []
        return [*found, table.c.sign == SIGNS[self.scope.polarity]] if self.scope.polarity in SIGNS else found

    def duels(self) -> list[Select[*tuple[Any, ...]]]:
        """The subject's comparisons from either side, each with its `rival` and a `sign` of 1 where it is preferred.

        A rival counts under its top ancestor, unless the subject shares that.
        """
        inside, pk, passing = self.inside, mentions.c.comment_pk, self.passing(_others)
        rival = case((subjects.c.family == self.rules.lineage(self.key)[-1], subjects.c.key), else_=subjects.c.family)
        judged, other = mentions.c["subject_key", "rival_key"]
        passes = [exists().where(_others.c.comment_pk == pk, _others.c.subject_key == WHOLE, *passing)] * bool(passing)
        return [
            select(pk, *mentions.c["opinion_pk", "theme_pk"], rival.label("rival"), sign.label("sign"))
            .join_from(mentions, subjects, subjects.c.key == theirs)
            .where(ours.in_(inside), theirs.not_in(inside), other.is_not(None), mentions.c.step == 0)
            .where(mentions.c.sign != 0, *self.near(pk), *self.judged(mentions), *passes)
            for ours, theirs, sign in ((judged, other, mentions.c.sign), (other, judged, -mentions.c.sign))
        ]

    def _naming(self, keys: Collection[str]) -> Select[int]:
        """The comments that name one of these subjects. It may leave out some that are not in the period."""
        uses = select(name_uses.c.comment_pk).join_from(families, name_uses, name_uses.c.key == families.c.key)
        named = self.unindexed(families.c.subject_key, self.is_probing).in_(keys)
        return uses.where(named, name_uses.c.own == 1, *self.near(name_uses.c.comment_pk))

    def _mentioning(self) -> list[Select[int]]:
        judging = select(_others.c.comment_pk).filter_by(subject_key=self.key)
        during = self._during(_others) if self.is_timed and not self.is_probing else []
        return [judging.where(*during), self._naming(self.inside)]

    def _listed(self, pk: ColumnElement[int], *lists: Select[int]) -> ColumnElement[bool]:
        if self.is_probing:
            return or_(*(each.where(each.selected_columns[0] == pk).exists() for each in lists))
        return pk.in_(union_all(*lists))

    def _during(self, table: FromClause) -> Conditions:
        row, (since, until) = table.c, self.period
        if "created_at" not in row:
            if "hour" in row:
                return [row.hour >= since, row.hour < until]
            return [row.day >= since.astimezone(self.zone).date(), row.day < until.astimezone(self.zone).date()]
        inside = [row.created_at >= since, row.created_at < until]
        if "hour" in row:
            return [*inside, row.hour.is_not(None)]
        # A time that was in the future when it was counted is in no period. A view may also have uncounted comments.
        whole = (_others.c.comment_pk == row.comment_pk, _others.c.subject_key == WHOLE)
        return [*inside, row.created_at <= latest_credible(), ~exists().where(*whole, _others.c.hour.is_(None))]

    def near(self, pk: ColumnElement[int]) -> Conditions:
        """A period's comments were mostly stored together, so their range of `pk`s spares reading the others' rows."""
        if self.is_probing or self.period == (EARLIEST_CREDIBLE, _LATEST):
            return []
        return [pk.between(*_first_and_last(replace(self, scope=ALL, key=WHOLE)))]

    def unindexed(self, key: ColumnElement[str], when: bool = True) -> ColumnElement[str]:
        """This makes SQLite start from a list, where it would walk a whole subject. It would only blind PostgreSQL."""
        return key.concat("") if when and self.connection.dialect.name == "sqlite" else key

    def _on(self, keys: Collection[str] | None, among: Among | None = None) -> Conditions:
        """The stances on these subjects in the comments that pass, found by the narrowest index."""
        pk, found = stances.c.comment_pk, self.passing(stances)
        given = self.given & ({"thread"} if self.is_probing else LISTED)
        is_listed = among is not None or bool(given or (self.hits and self.hits.are_few))
        if among is not None:
            found.append(is_among(pk, among))
        elif self.scope.intent and not (is_listed or self.is_timed or keys is None or UNATTRIBUTED in keys):
            # About a tenth of all comments have each intent, which is more than a period is likely to have.
            having = select(_intents.c.comment_pk).filter_by(intent=self.scope.intent)
            found.append(pk.in_(having.where(_intents.c.subject_key.in_(keys))))
            is_listed = True
        key = self.unindexed(stances.c.subject_key, is_listed)
        if keys is not None:
            return [key.in_(keys), *found]
        if not self.is_timed:
            return [key != WHOLE, *found]
        # No index has all subjects by time, but one has the whole comments.
        wholes = select(_others.c.comment_pk).where(_others.c.subject_key == WHOLE, *self.passing(_others))
        return [key != WHOLE, pk.in_(wholes), *found]


def is_among(pk: ColumnElement[int], pks: Among) -> ColumnElement[bool]:
    return pk.in_(pks) if isinstance(pks, Select) else sql.among(pk, list(pks))


def remembered(count: Callable[[Selection], _Answer]) -> Callable[[Selection], _Answer]:
    """For a costly answer that one page or report asks for several times. Callers must not change it."""

    @wraps(count)
    def once(selection: Selection) -> _Answer:
        if (asked := (count, selection.scope, selection.key, selection.since, selection.until)) not in selection.known:
            selection.known[asked] = count(selection)
        return selection.known[asked]

    return once


@remembered
def _first_and_last(selection: Selection) -> tuple[int, int]:
    # Without the sum, PostgreSQL walks all rows in the order of `pk` until one is in the period.
    pk = stances.c.comment_pk + 0
    ends = select(func.min(pk), func.max(pk)).where(*selection.rows())
    first, last = selection.connection.execute(ends).one()
    return first or 0, last or 0


@contextmanager
def selecting(db: Database, scope: Scope = ALL, authors_up_to: int | None = None) -> Iterator[Selection]:
    """All that is asked inside sees the database at one moment. It waits for no writer, and for no other reader."""
    with db.snapshot() as connection:
        yield Selection.of(connection, scope, authors_up_to)


def _bound(time: datetime, zone: ZoneInfo) -> datetime:
    """No comment outside these limits has a time that counts, and date arithmetic is safe inside them."""
    return min(max(time.replace(tzinfo=time.tzinfo or zone), EARLIEST_CREDIBLE), _LATEST).astimezone(UTC)
