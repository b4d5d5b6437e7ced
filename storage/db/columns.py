"""Short ways to declare the columns of the derived tables."""

from typing import Any

from sqlalchemy import Column, Text


def required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)
