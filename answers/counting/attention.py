"""How much notice a subject gets: the comments that mention it, and the votes that its comments draw."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from ...core.analysis import Polarity
from ...storage.db.rollup_tables import SIDES, VOTES, WELL_VOTED, Facet, rolled_comments
from ...storage.db.subject_tables import WHOLE, stances, subjects
from ...storage.db.tables import comments
from .cells import added, voted_cells
from .facets import by_facet, names_in
from .rankings import Thread, Topic, topics
from .selection import Among, Conditions, Selection, remembered
from .totals import count_comments
from .trends import Trend

_EVERY, _FEWEST = 2**31 - 1, 3
SAMPLED, MOST_VOTED = 3_000, 5_000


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


def also_named(
    selection: Selection, fewest: int = 1, keys: Collection[str] | None = None
) -> dict[str, tuple[str, int]]:
    """The other subjects that the comments name in their own text: by key, each name and its comments."""
    rows = by_facet(selection, Facet.NAMED, items=keys)
    query = select(subjects.c.key, subjects.c.name, rows.c.comments).join_from(
        rows, subjects, subjects.c.key == rows.c.item
    )
    query = query.where(rows.c.item.not_in(selection.inside), rows.c.comments >= fewest)
    query = query.order_by(rows.c.comments.desc(), rows.c.item)
    return {key: (name, number) for key, name, number in selection.connection.execute(query)}


@remembered
def usually_named(selection: Selection) -> dict[str, float]:
    """By key, about how many of the subject's mentions name each subject. Of many mentions it reads a sample."""
    step = count_mentions(selection) // SAMPLED or 1
    rows = names_in(selection.sampled_mentions(step)).subquery()
    return dict(selection.connection.execute(select(rows.c.item, step * func.count()).group_by(rows.c.item)).all())


def count_votes(selection: Selection) -> Votes:
    """Of the comments that are the base of the net: the stances on a subject, or whole comments with an opinion."""
    sums: Sequence[int] = selection.connection.execute(select(*map(added, voted_cells(selection).c[VOTES]))).one()
    return Votes(*sums)


def votes_over(selection: Selection, trend: Trend) -> list[Votes]:
    """The same in each period of a trend."""
    rows = voted_cells(selection.between(*selection.period))
    query = select(rows.c.hour, *map(added, rows.c[VOTES])).group_by(rows.c.hour)
    periods: list[list[list[int]]] = [[] for _ in range(len(trend.edges) + 1)]
    for hour, *sums in selection.connection.execute(query):
        periods[bisect_right(trend.edges, hour.timestamp())].append(sums)
    return [Votes(*map(sum, zip(*rows, strict=True))) for rows in periods[1:-1]]


@remembered
def votes_by_topic(selection: Selection) -> dict[int, Votes]:
    """By the topics' ids. A comment that both praises and blames one weighs on both sides, and once in all."""
    query = select(*by_facet(selection, Facet.TOPIC, weighed=True).c["theme_pk", *SIDES])
    return {pk: Votes(*sums) for pk, *sums in selection.connection.execute(query)}


def topics_by_votes(selection: Selection, meant: Polarity, size: int) -> list[tuple[Topic, int]]:
    """The topics whose praise, or whose blame, has the most votes. Each comes with those.

    A topic of one or two comments is left out, since a single misreading would put it first.
    """
    votes = {pk: getattr(each, meant) for pk, each in votes_by_topic(selection).items()}
    ranked = topics(selection, meant, _EVERY) if votes else []
    voted = [(each, votes[each.pk]) for each in ranked if each.comments >= _FEWEST and votes.get(each.pk)]
    return sorted(voted, key=lambda pair: -pair[1])[:size]


def by_votes(selection: Selection, size: int, offset: int = 0) -> list[int]:
    """The `pk`s of its comments, the most voted first."""
    return _most_voted(selection, size, offset, selection.rows)


def most_voted(selection: Selection, size: int) -> list[int]:
    """The `pk`s of the comments that name the subject."""

    def naming(among: Among | None) -> Conditions:
        named = (selection if among is None else selection.probing).names_it(stances.c.comment_pk)
        return [*selection.about(WHOLE).rows(among), named, comments.c.score > 0]

    return _most_voted(selection, size, 0, naming)


def most_voted_threads(selection: Selection, size: int) -> dict[Thread, int]:
    """Each with the votes of its selected comments."""
    platform, id_, votes = by_facet(selection, Facet.THREAD, weighed=True).c["platform", "item", "comments"]
    query = select(platform, id_, votes).order_by(votes.desc(), platform, id_).limit(size)
    return {(platform, id_): number for platform, id_, number in selection.connection.execute(query)}


def _most_voted(selection: Selection, size: int, offset: int, rows: Callable[[Among | None], Conditions]) -> list[int]:
    """A large subject is likely to have enough among the most voted of all comments, which an index gives."""
    query = select(comments.c.pk).join_from(stances, comments, comments.c.pk == stances.c.comment_pk)
    query = query.order_by(comments.c.score.desc().nulls_last(), comments.c.pk).limit(size).offset(offset)
    if selection.is_rolled:
        votes, voted = rolled_comments.c.votes, select(rolled_comments.c.comment_pk).where(WELL_VOTED)
        last = voted.with_only_columns(votes).order_by(votes.desc()).limit(1).offset(MOST_VOTED)
        best = voted.where(votes > (selection.connection.scalar(last) or 0))
        if len(found := list(selection.connection.scalars(query.where(*rows(best))))) == size:
            return found
    return list(selection.connection.scalars(query.where(*rows(None))))
