"""Connections and locks on SQLite."""

import glob
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final, NoReturn

from sqlalchemy import URL, Connection, Engine, event
from sqlalchemy.exc import OperationalError

from ...core.projects import DEFAULT, NAME
from .locks import OutOfReachError

_BUSY_SECONDS: Final = 60
# There is one writer at a time, but a dashboard has many readers, each with a cache of its own.
_WRITERS_CACHE_KB, _READERS_CACHE_KB = 64_000, 2_000


def make_engine(create: Callable[..., Engine], address: URL, project: str) -> Engine:
    if project != DEFAULT:
        address = address.set(database=project.join(_around_project(address)))
    engine = create(address, connect_args={"timeout": _BUSY_SECONDS})
    event.listen(engine, "connect", _set_up)
    return engine


def make_room(connection: Connection, project: str) -> None:
    """Connecting has made the project's file."""


def projects(engine: Engine) -> dict[str, str]:
    before, after = _around_project(engine.url)
    files = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
    found = {file[len(before) : -len(after)]: file for file in files} | {DEFAULT: engine.url.database or ""}
    return {name: file for name, file in found.items() if NAME.fullmatch(name) and Path(file).is_file()}


def begin_writing(connection: Connection, seconds: float, waited: float) -> bool:
    """False if the write lock was not free within `seconds`. No signal is handled meanwhile."""
    connection.exec_driver_sql(f"PRAGMA cache_size = -{_WRITERS_CACHE_KB}")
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


def try_beside(connection: Connection, seconds: float, work: Callable[[], object]) -> NoReturn:
    """SQLite has one writer at a time."""
    raise OutOfReachError


def begin_snapshot(connection: Connection) -> None:
    connection.exec_driver_sql(f"PRAGMA cache_size = -{_READERS_CACHE_KB}")
    connection.exec_driver_sql("BEGIN")


def take_turn(connection: Connection, name: str) -> bool:
    """SQLite has no lock but the writers', so every process has the turn."""
    return True


def _around_project(address: URL) -> tuple[str, str]:
    """The project tea of shop.db is shop.project-tea.db. With no ending, its log would be the project tea-wal."""
    path = Path(address.database or "")
    return str(path.parent / f"{path.stem}.project-"), path.suffix or ".db"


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
    for pragma in ("foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
