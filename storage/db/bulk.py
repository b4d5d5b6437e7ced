"""Many rows, or many small questions, in one statement. That is several times faster than a statement for each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    Text,
    bindparam,
    func,
    select,
    true,
)

from .sql import as_array

Rows = Collection[Sequence[Any]]
Pair = tuple[str, str]

_Statement = tuple[str, Sequence[Column[Any]], Rows]
"""In its SQL, `{rows}` stands for a query of these rows, which have these columns, and `{among_rows}` for IN them."""


def insert_rows(connection: Connection, table: Table, rows: Rows, on_conflict: str = "") -> None:
    """Insert tuples that hold each of the table's columns, in order."""
    _run(connection, [_insert(table, list(table.c), rows, on_conflict)])


def insert_records(
    connection: Connection, table: Table, records: Sequence[Mapping[str, Any]], on_conflict: str = ""
) -> None:
    """They all have the same keys, and get their `pk`s in this order."""
    if records:
        columns = [table.c[name] for name in records[0]]
        rows = [[record[name] for name in records[0]] for record in records]
        _run(connection, [_insert(table, columns, rows, on_conflict)])


def delete_rows(connection: Connection, table: Table, keys: Rows) -> None:
    """`keys` are values of the primary key."""
    _run(connection, [_delete(table, keys, "")])


def add_rows(connection: Connection, additions: Mapping[Table, Rows], lock: str | None = None) -> None:
    """Add each row's counts to those under its key, and delete a row whose first count falls to zero.

    The counts are the big integers that follow the primary key. On PostgreSQL, `lock` is taken once the server has
    the rows, and before it adds any.
    """
    adding, emptying = [], []
    for table, rows in additions.items():
        keys = table.primary_key.columns.keys()
        counts = [each.name for each in table.c if not each.primary_key and isinstance(each.type, BigInteger)]
        sums = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in counts)
        adding.append(_insert(table, list(table.c), rows, f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {sums}"))
        first = table.c.keys().index(counts[0])
        lowered = [row[: len(keys)] for row in rows if row[first] < 0]
        # The sum keeps a planner from using an index on the count.
        emptying.append(_delete(table, lowered, f"AND {counts[0]} + 0 = 0"))
    _run(connection, adding, lock)
    _run(connection, emptying)


class ForEachPair:
    """A query about two texts, which PostgreSQL answers for many pairs in one round trip. Its rows lose their order."""

    def __init__(self, query: Callable[[ColumnElement[str], ColumnElement[str]], Select[*tuple[Any, ...]]]) -> None:
        self._one = query(bindparam("first"), bindparam("second"))
        arrays = (bindparam(name, type_=ARRAY(Text)) for name in ("firsts", "seconds"))
        asked = func.unnest(*arrays).table_valued("asked_first", "asked_second").render_derived()
        answer = query(asked.c.asked_first, asked.c.asked_second).lateral()
        self._many = select(answer, asked).join_from(asked, answer, true())

    def __call__(self, connection: Connection, pairs: Collection[Pair]) -> dict[Pair, list[Row[*tuple[Any, ...]]]]:
        found: dict[Pair, list[Row[*tuple[Any, ...]]]] = {each: [] for each in pairs}
        if connection.dialect.name == "sqlite":
            for (first, second), rows in found.items():
                rows += connection.execute(self._one, {"first": first, "second": second}).all()
        elif found:
            firsts, seconds = map(list, zip(*found, strict=True))
            for row in connection.execute(self._many, {"firsts": firsts, "seconds": seconds}).all():
                found[row[-2], row[-1]].append(row)
        return found


def _insert(table: Table, columns: Sequence[Column[Any]], rows: Rows, ending: str) -> _Statement:
    return f"INSERT INTO {table.name} ({', '.join(each.name for each in columns)}) {{rows}} {ending}", columns, rows


def _delete(table: Table, keys: Rows, ending: str) -> _Statement:
    columns = table.primary_key.columns
    return f"DELETE FROM {table.name} WHERE ({', '.join(columns.keys())}) {{among_rows}} {ending}", list(columns), keys


def _run(connection: Connection, statements: Sequence[_Statement], lock: str | None = None) -> None:
    """On PostgreSQL they go as one, so no two may touch the same table."""
    locking = f"pg_advisory_xact_lock({lock})" if lock else ""
    dialect, parts, arrays = connection.dialect, [f"turn AS MATERIALIZED (SELECT {locking})"], list[object]()
    for sql, columns, rows in (each for each in statements if each[2]):
        values = [_bound(connection, *each) for each in zip(columns, zip(*rows, strict=True), strict=True)]
        if dialect.name == "sqlite":
            # With IN, SQLite may search by only the first column of a key.
            row = f"({', '.join('?' * len(columns))})"
            sql = sql.format(rows=f"VALUES {row}", among_rows=f"= {row}")
            connection.exec_driver_sql(sql, list(zip(*values, strict=True)))
        else:
            casts = ", ".join(f"CAST(%s AS {column.type.compile(dialect)}[])" for column in columns)
            query = f"SELECT given.* FROM turn, unnest({casts}) given"
            parts.append(f"part{len(parts)} AS ({sql.format(rows=query, among_rows=f'IN ({query})')})")
            arrays += map(as_array, values)
    if arrays or lock:
        connection.exec_driver_sql(f"WITH {', '.join(parts)} SELECT FROM turn", [tuple(arrays)])


def _bound(connection: Connection, column: Column[Any], values: Sequence[Any]) -> list[Any]:
    convert = column.type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
    return list(map(convert, values) if convert else values)
