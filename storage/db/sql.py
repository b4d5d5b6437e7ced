"""The few pieces of SQL that SQLite and PostgreSQL spell differently."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, ColumnElement, DateTime, Dialect, Integer, TypeDecorator, bindparam
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

# SQLite makes a key its row id only when the type is spelt INTEGER.
Pk = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")


class Time(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC) if value and value.tzinfo else value

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def among(column: ColumnElement[Any], values: str | list[Any]) -> ColumnElement[bool]:
    """`column IN (...)`, with the values in one parameter: the statement compiles once, and takes any number.

    Give them, or the parameter's name.
    """
    bound = bindparam(values, type_=_Values()) if isinstance(values, str) else bindparam(None, values, _Values())
    return _Among(column, bound).as_comparison(1, 2)


def as_array(values: list[Any]) -> str | list[Any]:
    """A parameter for PostgreSQL to cast to an array. psycopg writes a list many times more slowly than JSON does.

    The two spell an array alike, except for its brackets and what follows a backslash.
    """
    with suppress(TypeError):
        if "\\" not in (listed := json.dumps(values, ensure_ascii=False, default=_iso)):
            return f"{{{listed[1:-1]}}}"
    return values


def _iso(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError
    return value.isoformat()


class _Values(TypeDecorator[Iterable[Any]]):
    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> object:
        values = list(value or ())
        return json.dumps(values) if dialect.name == "sqlite" else as_array(values)


class _Among(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among)
def _among_on_postgresql(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = element.clauses
    kind = column.type.compile(compiler.dialect)
    return f"{compiler.process(column, **options)} = ANY(CAST({compiler.process(values, **options)} AS {kind}[]))"
