"""Bringing up to date a table whose rows are derived."""

from collections.abc import Collection, Set
from typing import Any

from sqlalchemy import Connection, Table, select

from ..db.bulk import delete_rows, insert_rows
from ..db.sql import among

_Rows = Set[tuple[Any, ...]]


def stored_rows(connection: Connection, table: Table, values: Collection[int], column: str = "comment_pk") -> _Rows:
    chosen = select(table).where(among(table.c[column], "values"))
    return set(map(tuple, connection.execute(chosen, {"values": values}).all())) if values else set()


def replace_rows(connection: Connection, table: Table, old: _Rows, new: _Rows) -> None:
    """Only the difference is written. The table's first columns are its key."""
    delete_rows(connection, table, [row[: len(table.primary_key)] for row in old - new])
    insert_rows(connection, table, sorted(new - old))
