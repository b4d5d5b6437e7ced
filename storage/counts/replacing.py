"""Bringing up to date a table in which each row is derived from one comment."""

from collections.abc import Set
from typing import Any

from sqlalchemy import Connection, Table, delete

from ..db.bulk import insert_rows
from ..db.sql import among

_Rows = Set[tuple[Any, ...]]


def replace_rows(connection: Connection, table: Table, old: _Rows, new: _Rows) -> None:
    """`old` is all that is stored of some comments. One that loses a row has all of its rows written again."""
    owner = table.c.keys().index("comment_pk")
    if outdated := {row[owner] for row in old - new}:
        connection.execute(delete(table).where(among(table.c.comment_pk, "pks")), {"pks": outdated})
    insert_rows(connection, table, sorted(row for row in new if row not in old or row[owner] in outdated))
