"""Which alerts have fired, and who has been told. Each change locks its rule or row, so of many checkers one acts."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Final

from sqlalchemy import Connection, insert, or_, select, update

from ...storage.db.alert_tables import alert_deliveries as deliveries
from ...storage.db.alert_tables import alert_episodes as episodes
from ...storage.db.database import Database
from .arrivals import NEWS_FOR

RETRY_FOR: Final = NEWS_FOR + timedelta(days=1)
_HOLD: Final = timedelta(minutes=5)

_FIELDS: Final = episodes.c["summary", "started_at", "raised_at", "ended_at"]


@dataclass(frozen=True, slots=True)
class Episode:
    summary: str
    started_at: datetime
    raised_at: datetime
    ended_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Delivery:
    episode_pk: int
    target: str
    episode: Episode


Advance = Callable[[Episode | None], Episode | None]


def advance_episode(db: Database, rule: str, advance: Advance, targets: Collection[str]) -> tuple[Episode | None, bool]:
    """Store what `advance` makes of the rule's latest episode, and say whether it is a new one.

    While an episode lasts, each of `targets` is owed one message of it.
    """

    def store(connection: Connection) -> tuple[Episode | None, bool]:
        pk, last = latest(connection, rule)
        if (episode := advance(last)) is None:
            return None, False
        values = {column.name: getattr(episode, column.name) for column in _FIELDS}
        if new := (last is None or last.started_at != episode.started_at):
            pk = connection.scalar(insert(episodes).values(rule=rule, **values).returning(episodes.c.pk))
        else:
            connection.execute(update(episodes).filter_by(pk=pk).values(values))
        known = connection.scalars(select(deliveries.c.target).filter_by(episode_pk=pk)).all()
        if not episode.ended_at and (owed := set(targets) - set(known)):
            connection.execute(insert(deliveries), [{"episode_pk": pk, "target": target} for target in owed])
        return episode, new

    with db.read() as connection:
        _, last = latest(connection, rule)
    if advance(last) == last and (last is None or last.ended_at):
        return last, False
    return db.write_beside(store, lambda _: [f"episode {rule}"])


def owed_deliveries(db: Database, rule: str, now: datetime) -> list[Delivery]:
    """The oldest first. Those of an episode that is long over are given up."""
    query = (
        select(deliveries.c.episode_pk, deliveries.c.target, *_FIELDS)
        .join_from(episodes, deliveries)
        .where(episodes.c.rule == rule, episodes.c.raised_at > now - RETRY_FOR, deliveries.c.sent_at.is_(None))
        .order_by(episodes.c.pk)
    )
    with db.read() as connection:
        return [Delivery(pk, target, Episode(*fields)) for pk, target, *fields in connection.execute(query)]


def claim(db: Database, delivery: Delivery, now: datetime) -> bool:
    """Whether this process is the one to send it. The claim lapses, in case the process dies."""
    free = or_(deliveries.c.held_until.is_(None), deliveries.c.held_until <= now)
    row = update(deliveries).filter_by(episode_pk=delivery.episode_pk, target=delivery.target, sent_at=None)
    claiming = row.where(free).values(held_until=now + _HOLD)
    return db.write_beside(lambda connection: connection.execute(claiming).rowcount == 1)


def release(db: Database, delivery: Delivery, sent_at: datetime | None) -> None:
    """Without `sent_at`, the next check tries again."""
    row = update(deliveries).filter_by(episode_pk=delivery.episode_pk, target=delivery.target, sent_at=None)
    db.write_beside(lambda connection: connection.execute(row.values(held_until=None, sent_at=sent_at)))


def latest(connection: Connection, rule: str) -> tuple[int | None, Episode | None]:
    query = select(episodes.c.pk, *_FIELDS).filter_by(rule=rule).order_by(episodes.c.pk.desc()).limit(1)
    row = connection.execute(query).first()
    return (row.pk, Episode(*row[1:])) if row else (None, None)
