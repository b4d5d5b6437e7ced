"""The ways to hold a database's write lock, and what a transaction may touch under each."""

from collections.abc import Callable, Collection
from enum import Enum, auto

from sqlalchemy import Connection

Names = Callable[[Connection], Collection[str]]
"""Finds the names to lock, such as the ids of threads. They may be out of date by the time they are held."""


class Form(Enum):
    """On SQLite each of these is `ALONE`."""

    ALONE = auto()
    """No other writer runs."""
    COUNTING = auto()
    """Only writers of the next form run, and none of their later commits is seen."""
    BESIDE = auto()
    """Others run, unless they want one of the same names."""


class OutOfReachError(Exception):
    """A transaction that runs beside others has met work that its locks do not cover. Undo it, and repeat it alone."""


def note_names(connection: Connection, names: Collection[str]) -> None:
    connection.execution_options(locked_names=frozenset(names))


def is_beside_others(connection: Connection) -> bool:
    return "locked_names" in connection.get_execution_options()


def require_names(connection: Connection, names: Names) -> None:
    if is_beside_others(connection) and not connection.get_execution_options()["locked_names"].issuperset(
        names(connection)
    ):
        raise OutOfReachError
