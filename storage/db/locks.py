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


def note_locks(connection: Connection, form: Form, names: Collection[str]) -> None:
    connection.execution_options(form=form, locked_names=frozenset(names))


def form_of(connection: Connection) -> Form:
    return Form(connection.get_execution_options().get("form", Form.ALONE))


def require_form(connection: Connection, *forms: Form) -> None:
    if form_of(connection) not in forms:
        raise OutOfReachError


def require_names(connection: Connection, names: Names) -> None:
    if form_of(connection) is Form.BESIDE and {*names(connection)} - connection.get_execution_options()["locked_names"]:
        raise OutOfReachError
