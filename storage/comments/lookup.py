"""Finding out whose an id already is, before a file's rows are stored under it."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import bindparam, select

from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments

_NAMED = select(*comments.c["id", "thread_id", "text", "deleted", "created_at", "edited_at", "observed_at"]).where(
    comments.c.platform == bindparam("platform"), among(comments.c.id, "ids")
)


def stored_comments(db: Database, platform: str, ids: Collection[str]) -> Sequence[Any]:
    with db.read() as connection:
        return connection.execute(_NAMED, {"platform": platform, "ids": ids}).all()
