"""Marks for the output topic."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select

from .sql import among
from .tables import comments, outbox

_UNMARK = delete(outbox).where(among(outbox.c.comment_pk, "pks"))
_MARK = insert(outbox).from_select(["comment_pk"], select(comments.c.pk).where(among(comments.c.pk, "pks")))


def mark_for_output(connection: Connection, pks: Collection[int]) -> None:
    """Call in the transaction that changes these comments' current results, so that both happen or neither."""
    if pks:
        connection.execute(_UNMARK, {"pks": pks})
        connection.execute(_MARK, {"pks": pks})
