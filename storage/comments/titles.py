"""A thread's title: that of the post whose id is the thread's, or else of the titled post with the least id."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, delete, select

from ..db.bulk import insert_rows
from ..db.sql import among
from ..db.tables import comments, threads

_NAMED = (threads.c.platform == bindparam("platform")) & among(threads.c.id, "ids")
_TITLES = select(threads.c.id, threads.c.title).where(_NAMED)
_FORGET = delete(threads).where(_NAMED)
_TITLED_POST = comments.c.parent_id.is_(None) & comments.c.title.is_not(None)
_OWN_POSTS = select(comments.c.id, comments.c.title).where(
    comments.c.platform == bindparam("platform"),
    among(comments.c.id, "ids"),
    comments.c.id == comments.c.thread_id,
    _TITLED_POST,
)
_FIRST_POST = (
    select(comments.c.title)
    .where(comments.c.platform == bindparam("platform"), comments.c.thread_id == bindparam("id"), _TITLED_POST)
    .order_by(comments.c.id)
    .limit(1)
)


def retitle(connection: Connection, platform: str, thread_ids: Collection[str]) -> list[str]:
    """Work out these threads' titles again. Return the threads whose title changed."""
    if not thread_ids:
        return []
    named = {"platform": platform, "ids": thread_ids}
    before = dict(connection.execute(_TITLES, named).all())
    after = dict(connection.execute(_OWN_POSTS, named).all())
    for id_ in thread_ids:
        if id_ not in after:
            after[id_] = connection.scalar(_FIRST_POST, {"platform": platform, "id": id_})

    named["ids"] = changed = [id_ for id_ in thread_ids if before.get(id_) != after[id_]]
    connection.execute(_FORGET, named)
    insert_rows(connection, threads, [(id_, platform, after[id_]) for id_ in changed if after[id_]])
    return changed
