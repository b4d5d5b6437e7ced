"""Writing many narrow rows, and asking many small questions, several times faster than with a statement for each."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    Text,
    and_,
    bindparam,
    delete,
    func,
    select,
    true,
)

Thread = tuple[str, str]
"""Its id and its platform."""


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


class ForEachThread:
    """A query about one thread, which PostgreSQL answers for many in one round trip. Its rows lose their order."""

    def __init__(self, query: Callable[[ColumnElement[str], ColumnElement[str]], Select[*tuple[Any, ...]]]) -> None:
        self._one = query(bindparam("thread"), bindparam("platform"))
        arrays = (bindparam(name, type_=ARRAY(Text)) for name in ("threads", "platforms"))
        asked = func.unnest(*arrays).table_valued("asked_thread", "asked_platform").render_derived()
        answer = query(asked.c.asked_thread, asked.c.asked_platform).lateral()
        self._many = select(answer, asked).join_from(asked, answer, true())

    def __call__(self, connection: Connection, threads: Collection[Thread]) -> dict[Thread, list[Row[Any]]]:
        found: dict[Thread, list[Row[Any]]] = {each: [] for each in threads}
        if connection.dialect.name == "sqlite":
            for (thread, platform), rows in found.items():
                rows += connection.execute(self._one, {"thread": thread, "platform": platform})
        elif found:
            ids, platforms = map(list, zip(*found, strict=True))
            for row in connection.execute(self._many, {"threads": ids, "platforms": platforms}).all():
                found[row[-2], row[-1]].append(row)
        return found
