"""How much notice a subject gets: the comments that mention it, and the votes that its comments draw."""

from dataclasses import dataclass

from sqlalchemy import case, select

from ...storage.db.subject_tables import stances
from ...storage.db.tables import comments
from .selection import Selection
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


def count_votes(selection: Selection) -> Votes:
    positive, negative = (added(case((side, _VOTES))) for side in (stances.c.sign > 0, stances.c.sign < 0))
    query = select(added(_VOTES), positive, negative).select_from(_SCORED)
    return Votes(*selection.connection.execute(query.where(*selection.rows())).one())


def most_voted(selection: Selection, size: int) -> list[int]:
    """The `pk`s of the comments."""
    query = select(comments.c.pk).select_from(_SCORED).where(*selection.rows(), comments.c.score > 0)
    return list(selection.connection.scalars(query.order_by(comments.c.score.desc(), comments.c.pk).limit(size)))


def most_voted_threads(selection: Selection, size: int) -> dict[tuple[str, str], int]:
    """By platform and id, each with the votes of its selected comments."""
    place, votes = (stances.c.platform, stances.c.thread_id), added(_VOTES)
    query = select(*place, votes).select_from(_SCORED).where(*selection.rows(), comments.c.score > 0)
    query = query.group_by(*place).order_by(votes.desc(), *place).limit(size)
    return {(platform, id_): number for platform, id_, number in selection.connection.execute(query)}
