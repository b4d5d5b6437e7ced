"""Which comments to label next. The queue follows from the results and labels, and keeps no state of its own."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any, Final, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, Row, cast, exists, func, select

from ..comments.judged import BLIND, IS_VOTE, STANDS
from ..comments.results import MODEL, PERSON
from ..db.database import Database
from ..db.learning_tables import labels
from ..db.sql import among
from ..db.tables import comments, opinions, results
from .splits import Key, chance, pin_splits, splits_of, threads_of

Why = Literal["doubt", "random", "test", "voted"]

_MIX: Final[tuple[Why, ...]] = ("doubt", "test", "doubt", "random", "doubt", "test")
_LATEST, _WEIGHED = 50_000, 2_000
"""Of so many latest arrivals, so many are weighed, evenly spread."""
_LONGEST: Final = 1_500
"""The model doubts something in any longer comment, and it takes long to label."""
_SAME_THREAD: Final = 0.8
"""What a doubt is worth, for each greater one in its thread."""


class Queued(NamedTuple):
    pk: int
    why: Why


def _doubt(probability: ColumnElement[Any]) -> ColumnElement[Any]:
    """1 at even odds, and 0 at certainty."""
    return func.coalesce(1 - func.abs(2 * probability - 1), 0)


_others = results.alias()
_PRESENT: Final = STANDS & ~labels.c.outdated
# With no more than the join, SQLite reads every result to find the few that are labels.
_IS_LABEL: Final = results.c.pk.in_(select(labels.c.result_pk).correlate(None))
_HAS_LABEL: Final = (
    exists()
    .where(_others.c.comment_pk == results.c.comment_pk, labels.c.result_pk == _others.c.pk, _PRESENT)
    .where(_others.c.source == PERSON)
    .correlate(results)
)
_WORST_OPINION = select(func.max(_doubt(opinions.c.confidence))).where(opinions.c.result_pk == results.c.pk)
_FLAGS_DOUBT = (_doubt(results.c.subtext) + _doubt(results.c.sarcasm)) / 2
_UNLABELLED: Final = (
    select(*comments.c["pk", "platform", "id"], func.substr(comments.c.text, 1, _LONGEST + 1).label("text"))
    .add_columns(cast(func.coalesce(_WORST_OPINION.scalar_subquery(), 0) + _FLAGS_DOUBT, Double).label("doubt"))
    .join_from(comments, results)
    .where(among(comments.c.pk, "pks"), results.c.source == MODEL, ~_HAS_LABEL)
)
_UNDECIDED: Final = (
    select(results.c.comment_pk)
    .join(labels)
    .where(_IS_LABEL, IS_VOTE, _PRESENT, ~_HAS_LABEL.where(_others.c.is_current))
    .group_by(results.c.comment_pk)
    .order_by(func.count().desc(), func.min(results.c.pk))
)


def unlabelled(connection: Connection) -> list[Queued]:
    """Those that the model doubts most, mixed with random ones. A test thread's are only ever drawn at random."""
    newest = connection.scalar(select(func.max(comments.c.pk))) or 1
    stride = math.ceil(min(newest, _LATEST) / _WEIGHED)
    pks = range(newest - newest % stride, max(newest - _LATEST, 0), -stride)
    found = sorted(connection.execute(_UNLABELLED, {"pks": pks}), key=lambda row: chance("review", *row[1:3]))
    rows = [row for row in found if row.text.strip()]
    threads = threads_of(connection, [row.pk for row in rows])
    splits = splits_of(connection, threads)
    train = [row for row in rows if splits[row.pk] == "train"]
    lists: dict[Why, Sequence[int]] = {
        "doubt": _most_doubted(train, threads),
        "random": [row.pk for row in train],
        "test": [row.pk for row in rows if splits[row.pk] == "test"],
    }
    # The mix turns with each label, so that it also holds for one who only ever takes the first.
    labelled = select(func.count(results.c.comment_pk.distinct())).where(results.c.source == PERSON)
    return list(_mixed(lists, connection.scalar(labelled) or 0))


def awaiting_vote(connection: Connection, person: str, wanted: int) -> list[Queued]:
    """Those that others have labelled blind and `person` has not, the nearest to `wanted` votes first."""
    own = _HAS_LABEL.where(_others.c.made_by == person + BLIND)
    return [Queued(pk, "voted") for pk in connection.scalars(_UNDECIDED.where(~own).having(func.count() < wanted))]


def undecided(connection: Connection, fewest: int = 1) -> list[Queued]:
    """Those with so many blind labels and no decision, the most voted first."""
    return [Queued(pk, "voted") for pk in connection.scalars(_UNDECIDED.having(func.count() >= fewest))]


def voted(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(results.c.comment_pk).join(labels).where(_IS_LABEL, IS_VOTE).distinct()).all()


def count_votes(connection: Connection, person: str) -> int:
    own = (
        select(func.count())
        .select_from(labels.join(results))
        .where(_IS_LABEL, STANDS, results.c.made_by == person + BLIND)
    )
    return connection.execute(own).scalar_one()


def note_drawn(db: Database, pk: int) -> None:
    """Fix the side of a comment from the queue, before its first label is stored."""
    with db.read() as connection:
        if connection.scalar(select(exists().where(results.c.comment_pk == pk, results.c.source == PERSON))):
            return
        side = splits_of(connection, threads_of(connection, [pk])).get(pk)
    pin_splits(db, [pk], sampled=side == "test" or None)


def _most_doubted(rows: Sequence[Row[Any]], threads: dict[int, Key]) -> list[int]:
    distinct = {row.text: row for row in rows if len(row.text) <= _LONGEST}.values()
    ahead, worth = Counter[Key](), {}
    for row in sorted(distinct, key=lambda row: -row.doubt):
        worth[row.pk] = row.doubt * _SAME_THREAD ** ahead[threads[row.pk]]
        ahead[threads[row.pk]] += 1
    return sorted(worth, key=lambda pk: -worth[pk])


def _mixed(lists: dict[Why, Sequence[int]], turn: int) -> Iterator[Queued]:
    waiting, given = {why: iter(pks) for why, pks in lists.items()}, set[int]()
    total = len({pk for pks in lists.values() for pk in pks})
    for why in islice(cycle(_MIX), turn % len(_MIX), None):
        if len(given) == total:
            return
        if (pk := next((pk for pk in waiting[why] if pk not in given), None)) is not None:
            given.add(pk)
            yield Queued(pk, why)
