"""How much notice a subject gets: the comments that mention it, and the votes that its comments draw."""

from dataclasses import dataclass

from sqlalchemy import case, func, select

from ...storage.db.family_tables import families, name_uses
from ...storage.db.subject_tables import WHOLE, stances, subjects
from ...storage.db.tables import comments
from .selection import Selection, remembered
from .totals import added, count_comments

_VOTES = case((comments.c.score > 0, comments.c.score), else_=0)
_SCORED = stances.join(comments, comments.c.pk == stances.c.comment_pk)


@dataclass(frozen=True, slots=True)
class Votes:
    """A comment weighs as much as its score. One with none, or with less than nothing, weighs nothing."""

    votes: int
    positive: int
    negative: int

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
    positive, negative = (added(case((side, _VOTES))) for side in (stances.c.sign > 0, stances.c.sign < 0))
    query = select(added(_VOTES), positive, negative).select_from(_SCORED)
    return Votes(*selection.connection.execute(query.where(*selection.rows())).one())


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
