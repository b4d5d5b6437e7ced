"""Where each watched source has got to: ids, times and checksums, never text."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Column, Table, Text, delete, insert, select

from .db.database import Database
from .db.sql import Time, among
from .db.tables import metadata

cursors = Table(
    "cursors",
    metadata,
    Column("key", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("saved_at", Time, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Cursors:
    """One source's entries, each a JSON value under a key."""

    db: Database
    source: str

    def load(self, keys: Collection[str] | None = None) -> dict[str, Any]:
        """The entries under `keys`, or all."""
        query = select(cursors.c.key, cursors.c.value).where(cursors.c.source == self.source)
        if keys is not None:
            query = query.where(among(cursors.c.key, "keys"))
        with self.db.read() as connection:
            return {key: json.loads(value) for key, value in connection.execute(query, {"keys": keys})}

    def save(self, entries: Mapping[str, Any]) -> None:
        """Store all or none. A value of None removes its entry."""
        if not entries:
            return
        shared = {"source": self.source, "saved_at": datetime.now(UTC)}
        rows = [
            {"key": key, "value": json.dumps(value), **shared} for key, value in entries.items() if value is not None
        ]
        with self.db.write() as connection:
            replaced = delete(cursors).where(cursors.c.source == self.source, among(cursors.c.key, "keys"))
            connection.execute(replaced, {"keys": entries})
            if rows:
                connection.execute(insert(cursors), rows)

    def expire(self, before: datetime) -> None:
        with self.db.write() as connection:
            connection.execute(delete(cursors).where(cursors.c.source == self.source, cursors.c.saved_at < before))
