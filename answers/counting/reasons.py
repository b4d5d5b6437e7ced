"""Both sides of each topic, for a subject or in its comparisons with a rival."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, FromClause, func, select

from ...core.intervals import smoothed_net
from ...storage.db.subject_tables import mentions
from ...storage.db.theme_tables import themes
from ..themes import SHOWN
from .scope import ALL
from .selection import Conditions, Selection, remembered


@dataclass(frozen=True, slots=True)
class Sides:
    """The comments on one topic. One that both praises and blames it is on both sides."""

    name: str = ""
    comments: int = 0
    positive: int = 0
    negative: int = 0

    @property
    def net(self) -> float | None:
        return (self.positive - self.negative) / self.comments if self.comments else None

    @property
    def smoothed(self) -> tuple[float, float]:
        """The net, and its standard error by chance."""
        return smoothed_net(max(self.comments, self.positive + self.negative), self.positive, self.negative)


def opinions_in(selection: Selection) -> Conditions:
    """On `mentions`: the opinions on the subject in the selected comments."""
    found = [mentions.c.subject_key == selection.key, *selection.mentioned(), *selection.voiced(mentions.c.comment_pk)]
    if selection.is_timed:
        # A period's opinions were mostly stored together, and the index on topics can pass over the others by itself.
        found.append((mentions.c.opinion_pk + 0).between(*_first_and_last(replace(selection, scope=ALL))))
    return found


@remembered
def _first_and_last(selection: Selection) -> tuple[int, int]:
    pk = mentions.c.opinion_pk + 0
    ends = select(func.min(pk), func.max(pk)).where(mentions.c.comment_pk.in_(selection.pks()))
    first, last = selection.connection.execute(ends).one()
    return first or 0, last or 0


@remembered
def sides_by_topic(selection: Selection) -> dict[int, Sides]:
    """By the topics' ids, the largest first."""
    return _by_topic(selection, mentions, *opinions_in(selection))


def duels_by_topic(selection: Selection, rival: str) -> dict[int, Sides]:
    """Of outright comparisons with the rival that has this key. `positive` ones prefer the subject."""
    duels = selection.duels()
    return _by_topic(selection, duels, duels.c.rival == rival)


def count_duels(selection: Selection, rival: str) -> Sides:
    """The same, on any topic or on none."""
    duels = selection.duels()
    sides: Sequence[int] = selection.connection.execute(select(*sides_of(duels)).where(duels.c.rival == rival)).one()
    return Sides("", *sides)


def sides_of(rows: FromClause) -> list[ColumnElement[int]]:
    """The comments among some opinions, and those of them that are positive and negative."""
    comments = func.count(rows.c.comment_pk.distinct())
    return [comments, comments.filter(rows.c.sign > 0), comments.filter(rows.c.sign < 0)]


def _by_topic(selection: Selection, rows: FromClause, *conditions: ColumnElement[bool]) -> dict[int, Sides]:
    query = (
        select(themes.c.pk, SHOWN, *sides_of(rows))
        .join_from(rows, themes, themes.c.pk == rows.c.theme_pk)
        .where(*conditions, SHOWN.is_not(None))
        .group_by(themes.c.pk)
    )
    found = {pk: Sides(*fields) for pk, *fields in selection.connection.execute(query)}
    return dict(sorted(found.items(), key=lambda item: (-item[1].comments, item[1].name)))
