"""How many comments a selection has, of which kinds, and by how many authors."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Final, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, FromClause, Text, cast, exists, func, select, union

from ...core.analysis import INTENTS
from ...core.intervals import SUBJECT_ERROR, net_interval
from ...core.names import name_key
from ...storage.db.rollup_tables import Facet
from ...storage.db.subject_tables import SUMS, WHOLE, stale, stances, tally_places
from ...storage.db.tables import comments, pending
from .cells import added, cells, cells_by_subject, is_tallied
from .facets import by_facet, rolled_cells
from .selection import PLACES, Selection, remembered

AUTHOR: Final = func.coalesce(comments.c.platform + " " + comments.c.author, cast(comments.c.pk, Text))
"""A comment with no known author counts as by an author of its own. Within one subject, `voice` says the same."""
_FACETS: Final = {
    "": Facet.MENTION,
    "theme": Facet.TOPIC,
    "rival": Facet.RIVAL,
    "rival theme": Facet.RIVAL_TOPIC,
    "naming": Facet.NAMED,
    "spelling": Facet.SPELLING,
}


@dataclass(frozen=True, slots=True)
class Count:
    comments: int = 0
    judging: int = 0
    """Those that hold an opinion, and are the base of `net`. On a subject, that is all of them."""
    positive: int = 0
    negative: int = 0
    worded_positive: int = 0
    worded_negative: int = 0
    subtext: int = 0
    sarcastic: int = 0
    labelled: int = 0
    authors: int | None = 0
    """None if they were not counted."""

    @staticmethod
    def of(sums: Iterable[Sequence[int]]) -> "Count":
        """The total of some rows of `SUMS`."""
        return Count(**dict(zip(SUMS, map(sum, zip(*sums, strict=True)), strict=False)), authors=None)

    @property
    def net(self) -> float | None:
        return (self.positive - self.negative) / self.judging if self.judging else None

    @property
    def worded_net(self) -> float | None:
        """At face value."""
        return (self.worded_positive - self.worded_negative) / self.judging if self.judging else None

    def interval(self, error: float = SUBJECT_ERROR) -> tuple[float, float] | tuple[None, None]:
        """Round `net`, at 95%. With no `error` of the model, it is that of chance alone."""
        if not self.judging:
            return None, None
        return net_interval(self.judging, self.positive, self.negative, self.labelled, error)


class Leanings(NamedTuple):
    authors: int
    negative: int
    """Authors with more negative comments than positive ones."""
    sarcasm: int
    """Authors of whose comments at least half are sarcastic."""
    comments: int


def summed(rows: FromClause) -> list[ColumnElement[int]]:
    """The fields of a `Count`, over some cells."""
    return [*(added(rows.c[name]) for name in SUMS), cast(func.sum(rows.c.authors), BigInteger)]


def totals(selection: Selection, *, authors: bool = True) -> Count:
    sums: Sequence[int] = selection.connection.execute(select(*summed(cells(selection)))).one()
    count = Count(*sums)
    if count.authors is None and authors:
        return replace(count, authors=count_authors(selection, count.comments))
    return count


def totals_by_subject(selection: Selection, keys: Collection[str], *, authors: bool = True) -> dict[str, Count]:
    """In the order of `keys`. The limit on authors is for all of them together, and the smallest come first."""
    rows = cells_by_subject(selection, keys)
    query = select(rows.c.subject_key, *summed(rows)).group_by(rows.c.subject_key)
    counts = dict.fromkeys(keys, Count()) | {key: Count(*sums) for key, *sums in selection.connection.execute(query)}
    uncounted = sorted((n.comments, key) for key, n in counts.items() if authors and n.authors is None)
    passed = zip(uncounted, accumulate(size for size, _ in uncounted), strict=True)
    if few := [key for (_, key), size in passed if are_few(selection, size)]:
        voices = select(stances.c.subject_key, func.count(stances.c.voice.distinct())).where(*selection.stances_on(few))
        for key, number in selection.connection.execute(voices.group_by(stances.c.subject_key)):
            counts[key] = replace(counts[key], authors=number)
    return counts


@remembered
def count_comments(selection: Selection) -> int:
    """As `totals` counts them, but from a tally even under a polarity."""
    polarity, plain = selection.scope.polarity, selection.narrowed(polarity=None)
    if polarity and is_tallied(plain):
        count = totals(plain, authors=False)
        sides = {"positive": count.positive, "negative": count.negative, "any": count.judging}
        return sides.get(polarity, count.judging - count.positive - count.negative)
    if (number := _count_listed(selection)) is not None:
        return number
    if (hits := selection.hits) and (hits.number or hits.left_out) and _is_a_search_alone(selection):
        # A comment that is not counted is in one of these queues.
        queued = union(select(pending.c.comment_pk), select(stale.c.comment_pk)).subquery().c.comment_pk
        counted = exists().where(stances.c.comment_pk == queued, stances.c.subject_key == WHOLE)
        held = hits.hold(queued) if hits.number else ~hits.hold(queued)
        waiting = selection.connection.scalars(select(func.count()).where(held, ~counted)).one()
        number = (hits.number or hits.left_out or 0) - waiting
        return number if hits.number else count_comments(selection.narrowed(q=None, saved=None)) - number
    return selection.connection.scalars(select(added(cells(selection).c.comments))).one()


def count_authors(selection: Selection, among_comments: int) -> int | None:
    if not among_comments or not are_few(selection, among_comments):
        return None if among_comments else 0
    if selection.key == WHOLE or selection.given & {"rival", "voicing", "mentioning"}:
        query = select(func.count(AUTHOR.distinct())).where(comments.c.pk.in_(selection.pks()))
    else:
        query = select(func.count(stances.c.voice.distinct())).where(*selection.rows())
    return selection.connection.scalar(query)


def leanings(selection: Selection) -> Leanings:
    """With each author counted once."""
    sums = (func.sum(column).label(column.name) for column in stances.c["sign", "sarcastic"])
    each = select(*sums, func.count()).where(*selection.rows())
    if selection.key == WHOLE:
        each = each.join_from(stances, comments, comments.c.pk == stances.c.comment_pk).group_by(AUTHOR)
    else:
        each = each.group_by(stances.c.voice)
    sign, sarcastic, written = each.subquery().c
    counts = (
        func.count(),
        func.count().filter(sign < 0),
        func.count().filter(2 * sarcastic >= written),
        added(written),
    )
    return Leanings(*selection.connection.execute(select(*counts)).one())


def count_intents(selection: Selection) -> dict[str, int]:
    """The requests, questions and problems among the comments that name the subject or take a stance on it."""
    field = "intent" if selection.key == WHOLE else "voicing"
    return {intent: count_comments(selection.narrowed(**{field: intent})) for intent in INTENTS}


def places(connection: Connection) -> dict[str, list[str]]:
    """The platforms, communities and tags that the counted comments have."""
    return {name: sorted(filter(None, connection.scalars(select(tally_places.c[name]).distinct()))) for name in PLACES}


def _count_listed(selection: Selection) -> int | None:
    """Of a topic, a rival and so on, if a rollup has it."""
    scope, given = selection.scope, selection.given
    asked = given & {"rival", "theme", "spelling", "naming"}
    facet = _FACETS.get(" ".join(sorted(asked))) if asked or given & {"voicing", "mentioning"} else None
    if facet is None or ("rival" in asked and "voicing" in given):
        return None
    side = {"subject": "positive", "rival": "negative"}.get(scope.winner or "") if "rival" in asked else None
    plain = selection.narrowed(**dict.fromkeys(asked))
    if facet in (Facet.TOPIC, Facet.SPELLING) and scope.polarity in ("positive", "negative"):
        side, plain = scope.polarity, plain.narrowed(polarity=None)
    name = scope.rival or scope.naming
    item = selection.rules.key_of(name) if name else scope.spelling and name_key(scope.spelling)
    if rolled_cells(plain, facet) is None or (facet == Facet.NAMED and item == selection.key):
        return None
    rows = by_facet(plain, facet, items=[item or ""] if name or scope.spelling else None)
    query = select(added(rows.c[side or "comments"]))
    return selection.connection.scalar(query.where(rows.c.theme_pk == scope.theme) if scope.theme else query)


def _is_a_search_alone(selection: Selection) -> bool:
    return selection.key == WHOLE and not selection.is_timed and selection.given <= {"q", "saved"}


def are_few(selection: Selection, number: int) -> bool:
    return selection.authors_up_to is None or number <= selection.authors_up_to
