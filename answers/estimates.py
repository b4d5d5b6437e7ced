"""What the audits say of a subject, in the whole feed or in a part of it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select, text

from ..core.analysis import Polarity
from ..core.times import EARLIEST_CREDIBLE
from ..storage.db import estimate_sql
from ..storage.db.audit_tables import audit_draws
from ..storage.db.sql import Time
from ..storage.db.views import in_dialect
from .counting.selection import PLACES, Selection

TOPICS_SHOWN: Final = 10

_PERIOD: Final = {"since": "c.created_at >= :since", "until": "c.created_at < :until"}


@dataclass(frozen=True, slots=True)
class Part:
    """The comments that fit all that is given."""

    since: datetime | None = None
    until: datetime | None = None
    platform: str | None = None
    community: str | None = None
    tag: str | None = None


EVERYTHING: Final = Part()


class Figure(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class TopicShare:
    topic: str
    meant: Polarity
    share: Figure
    """Of the stances on the subject, those that give this reason."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """It has no figures until enough comments are checked."""

    audited: int = 0
    waiting: int = 0
    """Drawn, and not answered yet."""
    net: Figure | None = None
    comments: Figure | None = None
    """How many take a stance on the subject."""
    unchecked_share: float = 0
    """The share of the stances that are too new for any check to speak for them."""


def part_of(selection: Selection) -> Part | None:
    """None under a filter that goes by the model's answers, which an audit is there to doubt."""
    if selection.given - set(PLACES):
        return None
    return Part(selection.since, selection.until, *(getattr(selection.scope, name) for name in PLACES))


def estimate_of(connection: Connection, key: str, part: Part = EVERYTHING) -> Estimate:
    row = next(iter(_ask(connection, estimate_sql.estimates, key, part)), None)
    if row is None:
        return Estimate()
    if row.net is None:
        return Estimate(row.audited, row.waiting)
    net, comments = Figure(row.net, row.low, row.high), Figure(row.comments, row.comments_low, row.comments_high)
    return Estimate(row.audited, row.waiting, net, comments, row.unchecked_share)


def topic_shares(connection: Connection, key: str, part: Part = EVERYTHING) -> list[TopicShare]:
    """The largest first, of those that more than one check gave. It takes enough checks that came with topics."""
    rows = [row for row in _ask(connection, estimate_sql.topic_estimates, key, part) if row.found > 1]
    largest = sorted(rows, key=lambda row: (-row.share, row.topic, row.meant))[:TOPICS_SHOWN]
    return [TopicShare(row.topic, row.meant, Figure(row.share, row.low, row.high)) for row in largest]


def _ask(connection: Connection, query: Callable[[str, str], str], key: str, part: Part) -> Sequence[Row[Any]]:
    if connection.scalar(select(audit_draws.c.pk).filter_by(subject_key=key).limit(1)) is None:
        return []
    given = {name: value for name, value in asdict(part).items() if value is not None}
    conditions = [_PERIOD.get(name, f"c.{name} = :{name}") for name in given]
    if given.keys() & _PERIOD:
        # Some exports write 1970 for a time that is unknown.
        conditions.append("c.created_at >= :earliest")
        given["earliest"] = EARLIEST_CREDIBLE
    statement = text(in_dialect(query("= :key", " AND ".join(conditions) or "TRUE"), connection))
    times = [bindparam(name, type_=Time) for name, value in given.items() if isinstance(value, datetime)]
    return connection.execute(statement.bindparams(*times), {"key": key, **given}).all()
