"""How much notice a subject gets: the comments that mention it, and the votes that its comments draw."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, select

from ...core.analysis import Polarity
from ...storage.db.family_tables import families, name_uses
from ...storage.db.subject_tables import WHOLE, mentions, stances, subjects
from ...storage.db.tables import comments
from .cells import OF_A_STANCE
from .rankings import Topic, topics
from .reasons import opinions_in
from .selection import Selection, remembered
from .totals import added, count_comments
from .trends import Trend

_EVERY, _FEWEST = 2**31 - 1, 3
_VOTES = comments.c.score
_SCORED = stances.join(comments, comments.c.pk == stances.c.comment_pk)


@dataclass(frozen=True, slots=True)
class Votes:
    """A comment weighs as much as its score. One with none, or with less than nothing, weighs nothing."""

    votes: int = 0
    positive: int = 0
    negative: int = 0

    @property
    def net(self) -> float | None:
        return (self.positive - self.negative) / self.votes if self.votes else None


def count_mentions(selection: Selection) -> int:
    """The comments that name the subject in their own text, or take a stance on it."""
    return count_comments(selection.narrowed(mentioning=True))


@remembered
def also_named(selection: Selection) -> dict[str, int]:
    """The other subjects that the comments name in their own text, each with its comments, the commonest first."""
    naming = func.count(name_uses.c.comment_pk.distinct())
    query = (
        select(subjects.c.name, naming)
        .join_from(name_uses, families, families.c.key == name_uses.c.key)
        .join(subjects, subjects.c.key == families.c.subject_key)
        .where(name_uses.c.comment_pk.in_(selection.pks()), name_uses.c.own == 1)
        .where(subjects.c.key.not_in(selection.inside))
        .group_by(subjects.c.key)
    )
    return dict(selection.connection.execute(query.order_by(naming.desc(), subjects.c.key)).all())


def count_votes(selection: Selection) -> Votes:
    """Of the comments that are the base of the net: the stances on a subject, or whole comments with an opinion."""
    return Votes(*selection.connection.execute(_weighing(selection)).one())


def votes_over(selection: Selection, trend: Trend) -> list[Votes]:
    """The same in each period of a trend."""
    query = _weighing(selection.between(*selection.period)).add_columns(stances.c.hour).group_by(stances.c.hour)
    periods: list[list[list[int]]] = [[] for _ in range(len(trend.edges) + 1)]
    for *sums, hour in selection.connection.execute(query):
        periods[bisect_right(trend.edges, hour.timestamp())].append(sums)
    return [Votes(*map(sum, zip(*rows, strict=True))) for rows in periods[1:-1]]


@remembered
def votes_by_topic(selection: Selection) -> dict[int, Votes]:
    """By the topics' ids. A comment that both praises and blames one weighs on both sides, and once in all."""
    sides = (func.max(mentions.c.sign).label("best"), func.min(mentions.c.sign).label("worst"))
    each = select(*mentions.c["theme_pk", "comment_pk"], *sides).where(*opinions_in(selection))
    rows = each.where(mentions.c.theme_pk.is_not(None)).group_by(*mentions.c["theme_pk", "comment_pk"]).subquery()
    query = (
        select(rows.c.theme_pk, *_sums(rows.c.best > 0, rows.c.worst < 0))
        .join_from(rows, comments, comments.c.pk == rows.c.comment_pk)
        .where(_VOTES > 0)
        .group_by(rows.c.theme_pk)
    )
    return {pk: Votes(*sums) for pk, *sums in selection.connection.execute(query)}


def topics_by_votes(selection: Selection, meant: Polarity, size: int) -> list[tuple[Topic, int]]:
    """The topics whose praise, or whose blame, has the most votes. Each comes with those.

    A topic of one or two comments is left out, since a single misreading would put it first.
    """
    votes = {pk: getattr(each, meant) for pk, each in votes_by_topic(selection).items()}
    ranked = topics(selection, meant, _EVERY) if votes else []
    voted = [(each, votes[each.pk]) for each in ranked if each.comments >= _FEWEST and votes.get(each.pk)]
    return sorted(voted, key=lambda pair: -pair[1])[:size]


def _weighing(selection: Selection) -> Select[*tuple[Any, ...]]:
    query = select(*_sums(stances.c.sign > 0, stances.c.sign < 0)).select_from(_SCORED)
    return query.where(*selection.rows(), OF_A_STANCE["judging"] == 1, _VOTES > 0)


def _sums(*sides: ColumnElement[bool]) -> list[ColumnElement[int]]:
    return [added(_VOTES), *(added(case((side, _VOTES))) for side in sides)]


def by_votes(selection: Selection, size: int, offset: int = 0) -> list[int]:
    """The `pk`s of its comments, the most voted first."""
    query = select(comments.c.pk).select_from(_SCORED).where(*selection.rows())
    query = query.order_by(_VOTES.desc().nulls_last(), comments.c.pk)
    return list(selection.connection.scalars(query.limit(size).offset(offset)))


def most_voted(selection: Selection, size: int) -> list[int]:
    """The `pk`s of the comments that name the subject."""
    naming = (*selection.about(WHOLE).rows(), stances.c.comment_pk.in_(selection.naming()))
    query = select(comments.c.pk).select_from(_SCORED).where(*naming, comments.c.score > 0)
    return list(selection.connection.scalars(query.order_by(comments.c.score.desc(), comments.c.pk).limit(size)))


def most_voted_threads(selection: Selection, size: int) -> dict[tuple[str, str], int]:
    """By platform and id, each with the votes of its selected comments."""
    place, votes = (stances.c.platform, stances.c.thread_id), added(_VOTES)
    query = select(*place, votes).select_from(_SCORED).where(*selection.rows(), comments.c.score > 0)
    query = query.group_by(*place).order_by(votes.desc(), *place).limit(size)
    return {(platform, id_): number for platform, id_, number in selection.connection.execute(query)}
