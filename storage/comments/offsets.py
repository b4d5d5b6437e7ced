"""How far each partition of a topic has been read into this database. A backup holds them with the rows."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select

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


class Progress:
    """How far some partitions have been read, from one assignment to the next. Use it on one thread."""

    def __init__(self, db: Database, group: str, starts: Mapping[Place, Offset]) -> None:
        self._db, self._group, self._seen = db, group, dict(starts)
        self.starts = {place: offset.next_offset for place, offset in starts.items()}
        with db.read() as connection:
            self._server = _server(connection)

    def advance(self, reached: Mapping[Place, int]) -> bool:
        """Move offsets on, once their messages are committed. None moves back.

        False, with nothing changed, if the database may lack some of those messages: it has less than was seen in it,
        as after a restore, or it is another server, which the last commits may never have reached.
        """
        seen = self._seen
        moved = {at: seen[at]._replace(next_offset=n) for at, n in reached.items() if n > seen[at].next_offset}

        def store(connection: Connection) -> bool:
            stored = _load(connection, self._group)
            if _server(connection) != self._server or not all(
                at in stored and stored[at].covers(seen[at]) for at in seen
            ):
                return False
            _store(connection, self._group, {at: each for at, each in moved.items() if not stored[at].covers(each)})
            return True

        if not moved:
            with self._db.read() as connection:
                return store(connection)
        if is_whole := self._db.write_beside(store, lambda _: [f"offset {self._group} {at}" for at in moved]):
            self._seen |= moved
        return is_whole


def _server(connection: Connection) -> object:
    return (
        connection.scalar(func.pg_postmaster_start_time().select()) if connection.dialect.name == "postgresql" else None
    )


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
