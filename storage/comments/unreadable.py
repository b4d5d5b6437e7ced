"""Keeping the input that could not be read."""

from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256

from sqlalchemy import insert, select

from ...core.comments import Unreadable, storable
from ..db.database import Database
from ..db.sql import among
from ..db.tables import unreadable

_KNOWN = select(unreadable.c.digest).where(among(unreadable.c.digest, "digests"))


def save_unreadable(db: Database, items: Iterable[Unreadable]) -> None:
    """Keep each distinct content once, with the place where it was first seen."""
    rows: dict[str, dict[str, object]] = {}
    for item in items:
        # Escapes, unlike U+FFFD, keep bytes of another encoding recoverable.
        content = item.content.encode(errors="backslashreplace").replace(b"\0", b"\\u0000")
        row = {"source": storable(item.source), "reason": storable(item.reason), "content": content.decode()}
        rows.setdefault(sha256(content).hexdigest(), {**row, "seen_at": datetime.now(UTC)})
    if not rows:
        return
    with db.write() as connection:
        known = set(connection.scalars(_KNOWN, {"digests": rows}))
        if new := [{**row, "digest": digest} for digest, row in rows.items() if digest not in known]:
            connection.execute(insert(unreadable), new)
