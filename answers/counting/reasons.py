"""Both sides of each topic, for a subject or in its comparisons with a rival."""

from dataclasses import dataclass

from sqlalchemy import Subquery, select

from ...core.intervals import smoothed_net
from ...storage.db.rollup_tables import SIDES, Facet
from ...storage.db.theme_tables import themes
from ..themes import SHOWN
from .facets import by_facet
from .selection import Selection, remembered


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


@remembered
def sides_by_topic(selection: Selection) -> dict[int, Sides]:
    """By the topics' ids, the largest first."""
    return _by_topic(selection, by_facet(selection, Facet.TOPIC))


def duels_by_topic(selection: Selection, rival: str) -> dict[int, Sides]:
    """Of outright comparisons with the rival that has this key. `positive` ones prefer the subject."""
    return _by_topic(selection, by_facet(selection, Facet.RIVAL_TOPIC, items=[rival]))


def count_duels(selection: Selection, rival: str) -> Sides:
    """The same, on any topic or on none."""
    rows = by_facet(selection, Facet.RIVAL, items=[rival])
    return Sides("", *selection.connection.execute(select(*rows.c[SIDES])).first() or ())


def _by_topic(selection: Selection, rows: Subquery) -> dict[int, Sides]:
    query = select(themes.c.pk, SHOWN, *rows.c[SIDES]).join_from(rows, themes, themes.c.pk == rows.c.theme_pk)
    query = query.where(SHOWN.is_not(None))
    found = {pk: Sides(*fields) for pk, *fields in selection.connection.execute(query)}
    return dict(sorted(found.items(), key=lambda item: (-item[1].comments, item[1].name)))
