"""Who is asking for which comments, and what was spent. Its writers run alone, so no two pay for one comment."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Final, Literal

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from ..db.judge_tables import judge_entries as entries
from ..db.judge_tables import judge_requests as requests
from ..db.sql import Time, among
from .threads import Branch

Way = Literal["command", "background", "file"]

HOLD = timedelta(seconds=15)
"""A process renews the hold on its requests while it waits. Those of a killed one are free this soon."""
FILE_HOLD: Final = timedelta(hours=48)
"""OpenAI takes up to a day over a batch."""

_IS_HELD = requests.c.held_until > bindparam("now", type_=Time)
_ENTRIES = select(entries.c.comment_pk).join(requests)
_HELD = _ENTRIES.where(_IS_HELD)
_REFUSALS = (
    _ENTRIES.add_columns(func.count())
    .where(entries.c.outcome == "refused", requests.c.model == bindparam("model"))
    .group_by(entries.c.comment_pk)
)
_ALIKE = (
    select(entries, requests.c.asked)
    .join(requests)
    .where(entries.c.digest == bindparam("digest"), (entries.c.outcome == "judged") | _IS_HELD)
)


def record_request(connection: Connection, id_: str, model: str, way: Way, asked: Mapping[str, Any], cost: int) -> None:
    now = datetime.now(UTC)
    row = {"id": id_, "model": model, "way": way, "asked": asked, "cost": cost, "input_tokens": 0, "output_tokens": 0}
    connection.execute(insert(requests), row | {"made_at": now, "held_until": now + _hold(way)})


def record_entry(connection: Connection, request_id: str, entry: str, branch: Branch, why: str) -> None:
    row = {"request_id": request_id, "entry": entry, "comment_pk": branch.pk, "digest": branch.digest, "why": why}
    connection.execute(insert(entries), row)


def renew(connection: Connection, ids: Collection[str]) -> None:
    held = update(requests).where(among(requests.c.id, "ids"), requests.c.held_until.is_not(None))
    connection.execute(held.values(held_until=datetime.now(UTC) + HOLD), {"ids": ids})


def find_request(connection: Connection, id_: str) -> Row[Any] | None:
    return connection.execute(select(requests).filter_by(id=id_)).first()


def entries_of(connection: Connection, request_id: str) -> list[Row[Any]]:
    """Those of comments that still have the text which was sent."""
    return list(connection.execute(select(entries).filter_by(request_id=request_id).order_by(entries.c.comment_pk)))


def close_request(
    connection: Connection, id_: str, outcomes: Mapping[int, str], tokens: tuple[int, int] | None
) -> None:
    """With no `tokens`, it has cost nothing."""
    spent = {"input_tokens": tokens[0], "output_tokens": tokens[1]} if tokens else {"cost": 0}
    connection.execute(update(requests).filter_by(id=id_).values(held_until=None, **spent))
    for outcome in set(outcomes.values()):
        chosen = update(entries).where(entries.c.request_id == id_, among(entries.c.comment_pk, "pks"))
        connection.execute(chosen.values(outcome=outcome), {"pks": [pk for pk in outcomes if outcomes[pk] == outcome]})


def held_comments(connection: Connection) -> set[int]:
    """Those for which an answer is awaited."""
    return set(connection.scalars(_HELD, {"now": datetime.now(UTC)}))


def live_holds(connection: Connection) -> set[tuple[str, datetime]]:
    """The requests that are with a server, unless their process has died."""
    chosen = select(requests.c.id, requests.c.held_until).where(_IS_HELD, requests.c.way != "file")
    return {(id_, until) for id_, until in connection.execute(chosen, {"now": datetime.now(UTC)})}


def refusals(connection: Connection, model: str) -> dict[int, int]:
    """How often this model's answer was refused, for each comment where it ever was."""
    return dict(connection.execute(_REFUSALS, {"model": model}).all())


def alike(connection: Connection, digest: str) -> list[Row[Any]]:
    """The entries with this digest that were judged, or are being judged."""
    return list(connection.execute(_ALIKE, {"digest": digest, "now": datetime.now(UTC)}))


def start_afresh(connection: Connection) -> None:
    """Forget the refusals, and await no file. Its answers are still taken if they come."""
    connection.execute(update(entries).filter_by(outcome="refused").values(outcome=None))
    connection.execute(update(requests).filter_by(way="file").values(held_until=None))


def drop_requests(connection: Connection, ids: Collection[str]) -> None:
    """For those that never left."""
    connection.execute(delete(requests).where(among(requests.c.id, "ids")), {"ids": ids})


def spent_since(connection: Connection, start: datetime, way: Way) -> int:
    """In comments."""
    costs = select(func.sum(requests.c.cost)).where(requests.c.made_at >= start, requests.c.way == way)
    return connection.scalar(costs) or 0


def kinds_since(connection: Connection, start: datetime) -> set[str]:
    return set(connection.scalars(select(requests.c.asked["kind"].as_string()).where(requests.c.made_at >= start)))


def _hold(way: Way) -> timedelta:
    return FILE_HOLD if way == "file" else HOLD
