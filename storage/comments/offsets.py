"""How far each partition of a topic has been read into this database. A backup holds them with the rows."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from ..db.database import Database
from ..db.stream_tables import topic_offsets

Place = tuple[str, int]
"""A topic and a partition."""

_KEY = [topic_offsets.c[name] == bindparam(name) for name in ("consumer_group", "topic", "partition")]
_DROP = delete(topic_offsets).where(*_KEY)
_OF_GROUP = select(topic_offsets).where(_KEY[0])


class Offset(NamedTuple):
    topic_id: str
    next_offset: int
    """Every message before it is in the database."""

    def covers(self, other: "Offset") -> bool:
        return self.topic_id == other.topic_id and self.next_offset >= other.next_offset


def load_offsets(db: Database, group: str) -> dict[Place, Offset]:
    with db.read() as connection:
        return _load(connection, group)


def set_offsets(db: Database, group: str, offsets: Mapping[Place, Offset]) -> None:
    if offsets:
        with db.write() as connection:
            _store(connection, group, offsets)


def advance_offsets(db: Database, group: str, seen: Mapping[Place, Offset], reached: Mapping[Place, int]) -> bool:
    """Move offsets on, once their messages are committed. None moves back.

    False, with nothing changed, if the database has less than the caller has `seen` in it, as after a restore.
    """
    moved = {place: seen[place]._replace(next_offset=n) for place, n in reached.items() if n > seen[place].next_offset}
    with db.write() if moved else db.read() as connection:
        stored = _load(connection, group)
        if not all(place in stored and stored[place].covers(offset) for place, offset in seen.items()):
            return False
        _store(connection, group, {place: each for place, each in moved.items() if not stored[place].covers(each)})
    return True


def _load(connection: Connection, group: str) -> dict[Place, Offset]:
    rows = connection.execute(_OF_GROUP, {"consumer_group": group})
    return {(row.topic, row.partition): Offset(row.topic_id, row.next_offset) for row in rows}


def _store(connection: Connection, group: str, offsets: Mapping[Place, Offset]) -> None:
    rows = [
        {"consumer_group": group, "topic": topic, "partition": partition, **offset._asdict()}
        for (topic, partition), offset in offsets.items()
    ]
    if rows:
        connection.execute(_DROP, rows)
        connection.execute(insert(topic_offsets), rows)
