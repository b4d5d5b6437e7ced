"""Short ways to declare columns and indexes."""

from typing import Any

from sqlalchemy import Column, Index, Text, text


def required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def partial_index(name: str, *columns: str, on: int = 1, known: str = "") -> Index:
    """Of the rows in which the column `known`, or else that at the place `on`, is not null."""
    where = text(f"{known or columns[on]} IS NOT NULL")
    return Index(name, *columns, sqlite_where=where, postgresql_where=where)
