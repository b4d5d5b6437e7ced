"""Opening a database, and the two ways to use it: `read` and `write`."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from ...core.errors import ThreadtoneError
from .schema import is_up_to_date, migrate, read_meta

_BUSY_SECONDS: Final = 60
_BEGIN_WRITING: Final = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT pg_advisory_xact_lock(hashtext('threadtone'), hashtext(current_schema()))",
}


class DatabaseUnavailableError(ThreadtoneError):
    """The database is down, locked or full. The transaction may be tried again."""


class Database:
    """A migrated database. It may be shared between threads."""

    _scratch: "TemporaryDirectory[str] | None" = None
    migrated = False
    """Whether opening changed the schema. A migration only queues the recounts that it needs."""

    def __init__(self, url: str, *, author_names: bool = False, create: bool = True) -> None:
        """Open a SQLAlchemy URL, or the path of a SQLite file. Without `create`, a missing file is an error."""
        address = _parse(url)
        self.name = address.set(query={}).render_as_string(hide_password=True)
        if not create and address.get_backend_name() == "sqlite" and not Path(address.database or "").is_file():
            raise ThreadtoneError(
                f"There is no database at {address.database}.\n"
                "Fill one with `threadtone analyze FILE`, or name yours with --db."
            )
        if address.get_backend_name() == "sqlite" and address.database in (None, "", ":memory:"):
            # In memory, each thread would have an empty database of its own.
            self._scratch = TemporaryDirectory(prefix="threadtone-")
            address = address.set(database=str(Path(self._scratch.name, "scratch.db")))
        self.engine = _engine(address)
        self._author_names = author_names
        try:
            self._author_key = self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection that waits for no writer, and commits nothing."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (OperationalError, InterfaceError) as error:
            raise DatabaseUnavailableError(self._explain(error)) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits on leaving. Do no slow work in it, and open no second one.

        Writers take turns, on PostgreSQL as on SQLite. Each therefore sees all that the others wrote, and none can
        deadlock: of a parent and its reply, whichever is stored second finds the first.
        """
        with self.read() as connection:
            connection.exec_driver_sql(_BEGIN_WRITING[connection.dialect.name])
            yield connection
            connection.commit()

    def stored_author(self, platform: str, name: str) -> str:
        """What `comments.author` holds for this account: a keyed hash, unless names were asked for."""
        if self._author_names:
            return name
        return blake2b(f"{platform}\0{name}".encode(), key=self._author_key, digest_size=10).hexdigest()

    def close(self) -> None:
        self.engine.dispose()
        if self._scratch:
            self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self) -> bytes:
        try:
            with self.read() as connection:
                ready = is_up_to_date(connection)
            if not ready:
                with self.write() as connection:
                    if not is_up_to_date(connection):
                        migrate(connection)
                        self.migrated = True
            with self.read() as connection:
                return bytes.fromhex(str(read_meta(connection, "author_key")))
        except DBAPIError as error:
            raise ThreadtoneError(self._explain(error)) from error

    def _explain(self, error: DBAPIError) -> str:
        cause = str(error.orig).partition("\n")[0]
        return f"Cannot use the database {self.name}: {cause}\nCheck --db or THREADTONE_DB, and that it is up."


def _parse(url: str) -> URL:
    try:
        address = make_url(url) if "://" in url else URL.create("sqlite", database=str(Path(url).expanduser()))
        backend = address.get_backend_name()
    except (ArgumentError, ValueError):
        backend = None
    if backend not in ("sqlite", "postgresql", "postgres"):
        raise ThreadtoneError(
            "The database's address is not one that threadtone can use.\n"
            "Write sqlite:///FILE or postgresql://USER:PASSWORD@HOST:PORT/NAME."
        )
    return address.set(drivername="sqlite" if backend == "sqlite" else "postgresql+psycopg")


def _engine(address: URL) -> Engine:
    # Parameters hold comments, which must not reach a log through an error.
    create = partial(create_engine, hide_parameters=True, json_serializer=partial(json.dumps, ensure_ascii=False))
    if address.get_backend_name() == "sqlite":
        engine = create(address, connect_args={"timeout": _BUSY_SECONDS})
        event.listen(engine, "connect", _set_up_sqlite)
        return engine
    try:
        # The write lock shows a writer its predecessor's rows only if each statement takes a new snapshot.
        patient = address.update_query_dict({"connect_timeout": "10", **address.query})
        engine = create(patient, pool_pre_ping=True, isolation_level="READ COMMITTED")
    except ImportError:
        raise ThreadtoneError('PostgreSQL needs its driver: pip install "psycopg[binary]"') from None
    event.listen(engine, "connect", _set_up_postgresql)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # When two processes switch a new file to WAL at once, SQLite fails one without waiting.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "cache_size = -64000"):
        connection.execute(f"PRAGMA {pragma}")


def _set_up_postgresql(connection: Any, _: object) -> None:
    connection.execute("SET TIME ZONE 'UTC'")
    # The defaults suit spinning disks and long reports: to walk one thread, they compile a scan of every comment.
    connection.execute("SET random_page_cost = 1.1")
    connection.execute("SET jit = off")
    connection.commit()
