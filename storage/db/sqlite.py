"""Connections and locks on SQLite."""

import sqlite3
import time
from collections.abc import Callable
from typing import Final

from sqlalchemy import URL, Connection, Engine, event
from sqlalchemy.exc import OperationalError

_BUSY_SECONDS: Final = 60


def make_engine(create: Callable[..., Engine], address: URL) -> Engine:
    engine = create(address, connect_args={"timeout": _BUSY_SECONDS})
    event.listen(engine, "connect", _set_up)
    return engine


def begin_writing(connection: Connection, seconds: float) -> bool:
    """False if the write lock was not free within `seconds`. No signal is handled meanwhile."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {seconds * 1_000:.0f}")
    try:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    except OperationalError as error:
        if not _is_busy(error.orig):
            raise
        return False
    finally:
        if not connection.invalidated:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1_000}")
    return True


def take_turn(connection: Connection, name: str) -> bool:
    """SQLite has no lock but the writers', so every process has the turn."""
    connection.exec_driver_sql("BEGIN")
    return True


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # When two processes switch a new file to WAL at once, SQLite fails one without waiting.
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "cache_size = -64000"):
        connection.execute(f"PRAGMA {pragma}")
