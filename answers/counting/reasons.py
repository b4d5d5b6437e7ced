"""Both sides of each topic, for a subject or in its comparisons with a rival."""

from dataclasses import dataclass, replace

from sqlalchemy import Subquery, func, select

from ...core.intervals import smoothed_net
from ...storage.db.rollup_tables import SIDES, Facet
from ...storage.db.subject_tables import mentions
from ...storage.db.theme_tables import themes
from ..themes import SHOWN
from .facets import by_facet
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
    """On `mentions`: the opinions on the subject in the selected comments, for a query that stops after a few."""
    voiced = selection.probing.voiced(mentions.c.comment_pk)
    found = [mentions.c.subject_key == selection.key, *selection.mentioned(), *voiced]
    if selection.is_timed:
        # A period's opinions were mostly stored together, and the index on topics can pass over the others by itself.
        found.append((mentions.c.opinion_pk + 0).between(*_first_and_last(replace(selection, scope=ALL))))
    return found


@remembered
def _first_and_last(selection: Selection) -> tuple[int, int]:
    pk = mentions.c.opinion_pk + 0
    first, last = selection.connection.execute(selection.opinions(func.min(pk), func.max(pk))).one()
    return first or 0, last or 0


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
