"""The past moments that a check must read again, because comments of that time have been analysed since."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Final

from sqlalchemy import Connection, delete, func, insert, select

from ...storage.counts.queues import FIRST_QUEUED, FIRST_UNCOUNTED
from ...storage.counts.recount import finish_grouping
from ...storage.db.database import Database
from ...storage.db.schema import read_meta
from ...storage.db.tables import meta, results
from .authors import Authors

NEWS_FOR: Final = timedelta(days=3)
# A first import may still be running at a rule's first check, so what arrives after it is not all news.
_BEFORE_WATCHING: Final = timedelta(hours=3)


@dataclass(frozen=True, slots=True)
class Watch:
    """How far a rule has read."""

    since: datetime
    """Its first check, or its last one of an empty database."""
    seen: int
    """The `newest_result` at its last check, or else the last result before one that waited for a recount."""


def newest_result(db: Database) -> int:
    """Every result up to this `pk` is counted and has its names in their families, and none below it is yet to come."""
    with db.read() as connection:
        newest = connection.scalar(select(func.max(results.c.pk))) or 0
    db.outwait_writers()
    finish_grouping(db)
    with db.read() as connection:
        first = connection.scalar(FIRST_UNCOUNTED)
    return min(newest, first - 1) if first else newest


def arrivals(
    connection: Connection, rule: str, watched: Authors, now: datetime, newest: int
) -> tuple[list[datetime], Watch | None]:
    """When the comments were written that are new to `rule`, and what to save once they are read, if anything."""
    stored = read_meta(connection, _name(rule))
    if not stored or not newest:
        return [], Watch(now, newest)
    written, seen = json.loads(stored)
    if seen == newest:
        return [], None
    # A queued comment may be on its way into the subject, so it stays new.
    queued = connection.scalar(FIRST_QUEUED.where(results.c.pk > seen, results.c.pk <= newest))
    watch = Watch(datetime.fromisoformat(written), queued - 1 if queued else newest)
    return watched.written(max(watch.since - _BEFORE_WATCHING, now - NEWS_FOR), now, seen), watch


def save_watch(db: Database, rule: str, watch: Watch) -> None:
    def save(connection: Connection) -> None:
        connection.execute(delete(meta).where(meta.c.name == _name(rule)))
        connection.execute(insert(meta).values(name=_name(rule), value=json.dumps([str(watch.since), watch.seen])))

    db.write_beside(save, lambda _: [_name(rule)])


def _name(rule: str) -> str:
    return f"alert\n{rule}"
