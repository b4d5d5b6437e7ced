"""Changing comments beside other writers, by locking their threads.

Whoever writes a comment's row, results, labels, marks or derived rows holds the thread that it is stored in. Whoever
stores a comment also holds its id and its parent's, and the threads of its parent and its replies. So of a parent and
its reply, whichever is stored second finds the first, even if they name different threads or none.

The names are found before they are held. Each step therefore checks its own again, and what has come to reach further
is done alone.
"""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select, union

from ...core.copies import APART, Copy
from ..db.locks import Names
from ..db.sql import among
from ..db.tables import comments

_THREAD = select(comments.c.thread)
_OF_KIN = union(_THREAD.where(among(comments.c.id, "named")), _THREAD.where(among(comments.c.parent_id, "ids")))


def reach_of(*arrivals: Mapping[str, Iterable[Copy]]) -> Names:
    """What storing these copies, by id, needs. A name has no platform, as an unreadable row may have none."""

    def names(connection: Connection) -> set[str]:
        ids = {id_ for arrived in arrivals for id_ in arrived}
        copies = [copy for arrived in arrivals for each in arrived.values() for copy in each]
        named = ids | {copy["parent_id"] for copy in copies if copy["parent_id"]}
        threads = connection.scalars(_OF_KIN, {"named": named, "ids": ids}) if ids else ()
        # A deletion is aimed by reading every comment that came with its id.
        first_ids = (APART.sub("", id_) for id_ in ids)
        return {*named, *threads, *first_ids, *(copy["thread_id"] for copy in copies if copy["thread_id"])}

    return names
