"""Writing many narrow rows, several times faster than a statement with a dictionary for each."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Table, and_, bindparam, delete


def insert_rows(connection: Connection, table: Table, rows: Collection[Sequence[Any]], on_conflict: str = "") -> None:
    """Insert tuples that hold each of the table's columns, in order."""
    if not rows:
        return
    dialect = connection.dialect
    start = f"INSERT INTO {table.name} ({', '.join(table.c.keys())})"
    columns = list(map(list, zip(*rows, strict=True)))
    if dialect.name == "sqlite":
        for number, column in enumerate(table.c):
            if convert := column.type.dialect_impl(dialect).bind_processor(dialect):
                columns[number] = list(map(convert, columns[number]))
        values = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"{start} VALUES ({values}) {on_conflict}", list(zip(*columns, strict=True)))
    else:
        arrays = ", ".join(f"CAST(%b AS {column.type.compile(dialect)}[])" for column in table.c)
        connection.exec_driver_sql(f"{start} SELECT * FROM unnest({arrays}) {on_conflict}", [tuple(columns)])


def add_rows(connection: Connection, table: Table, rows: Collection[Sequence[Any]], counts: Sequence[str]) -> None:
    """Add each row's `counts` to those under its key. A row whose first count falls to zero is deleted."""
    keys = table.primary_key.columns.keys()
    sums = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in counts)
    insert_rows(connection, table, rows, f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {sums}")
    first = table.c.keys().index(counts[0])
    if lowered := [dict(zip(keys, row, strict=False)) for row in rows if row[first] < 0]:
        keyed = and_(*(table.c[name] == bindparam(name) for name in keys))
        connection.execute(delete(table).where(keyed, table.c[counts[0]] + 0 == 0), lowered)
