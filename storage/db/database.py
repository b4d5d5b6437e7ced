"""Opening a database, and the ways to read and to write it."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Final, Protocol, Self, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from ...core.errors import ThreadtoneError
from ...core.logs import log
from ...core.projects import DEFAULT, project_name
from . import sqlite
from .locks import Names, OutOfReachError, other_writers, run_beside
from .schema import is_up_to_date, migrate, read_meta
from .space import advice_on_space, is_out_of_space

LOCK_SECONDS = 60
"""How long a writer waits for its turn."""
_TRY_SECONDS, _LOG_SECONDS, _LOOK_SECONDS = 2, 10, 0.05
_OUTWAIT_SECONDS: Final = 10
_READ_ONLY: Final = "25006"
# Parameters hold comments, which must not reach a log through an error.
_create: Final = partial(create_engine, hide_parameters=True, json_serializer=partial(json.dumps, ensure_ascii=False))

_Done = TypeVar("_Done")


class _Backend(Protocol):
    def make_engine(self, create: Callable[..., Engine], address: URL, project: str) -> Engine: ...

    def make_room(self, connection: Connection, project: str) -> None: ...

    def projects(self, engine: Engine) -> dict[str, str]: ...

    def begin_writing(self, connection: Connection, seconds: float, waited: float) -> bool: ...

    def try_beside(self, connection: Connection, seconds: float, work: Callable[[], _Done]) -> list[_Done]: ...

    def begin_snapshot(self, connection: Connection) -> None: ...

    def take_turn(self, connection: Connection, name: str) -> bool: ...


class DatabaseUnavailableError(ThreadtoneError):
    """The database is down, locked, full or read-only. The transaction may be tried again."""


class Database:
    """A migrated database. It may be shared between threads."""

    _scratch: "TemporaryDirectory[str] | None" = None
    migrated = False
    """Whether opening changed the schema. A migration only queues the recounts that it needs."""

    def __init__(self, url: str, *, project: str = DEFAULT, author_names: bool = False, create: bool = True) -> None:
        """Open a project at a SQLAlchemy URL, or a SQLite file's path. Without `create`, a missing one is an error."""
        self.project, address = project_name(project), _parse(url)
        self.name = self.address = _shown(address)
        self.is_new_project = self.project != DEFAULT and self.project not in projects_at(url)
        if self.project != DEFAULT:
            if self.is_new_project and not create:
                raise ThreadtoneError(
                    f"{self.name} has no project named {self.project}.\n"
                    "`threadtone projects` lists them, and `threadtone analyze FILE --project NAME` starts one."
                )
            self.name += f" (project {self.project})"
        elif not create and address.get_backend_name() == "sqlite" and not Path(address.database or "").is_file():
            raise ThreadtoneError(
                f"There is no database at {address.database}.\n"
                "Fill one with `threadtone analyze FILE`, or name yours with --db or --project."
            )
        if address.get_backend_name() == "sqlite" and address.database in (None, "", ":memory:"):
            # In memory, each thread would have an empty database of its own.
            self._scratch = TemporaryDirectory(prefix="threadtone-")
            address = address.set(database=str(Path(self._scratch.name, "scratch.db")))
        self._backend = _backend(address)
        self.engine = self._backend.make_engine(_create, address, self.project)
        self.stopping = Event()
        """Once it is set, a writer that finds the lock taken gives up within seconds."""
        self.recent_threads = deque[str](maxlen=10_000)
        """Those in which this process has saved results beside other writers."""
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
        except DBAPIError as error:
            if not (isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated):
                raise
            raise DatabaseUnavailableError(self._explain(error)) from error
        except PoolTimeoutError as error:
            raise DatabaseUnavailableError(f"Every connection to {self.name} is in use. Try again.") from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """As `read`, but every query sees the database at the same moment."""
        with self.read() as connection:
            self._backend.begin_snapshot(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits on leaving. Do no slow work in it, and open no second one.

        No other writer runs meanwhile, so it sees all that they wrote. PostgreSQL cuts off a writer that falls silent,
        whose transaction is then undone.
        """
        with self._writable() as connection:
            for waited in self._tries():
                if self._backend.begin_writing(connection, _TRY_SECONDS, waited):
                    break
            yield connection
            connection.commit()

    def write_beside(self, work: Callable[[Connection], _Done], names: Names | None = None) -> _Done:
        """Do `work` in one transaction. On PostgreSQL, others of its kind go on unless they want one of its `names`.

        Touch only what the names cover, or rows taken with SKIP LOCKED. The work may be undone and called again: if
        a lock is not free in time, and under `write` if it raises `OutOfReachError` or deadlocks.
        """
        with suppress(OutOfReachError):
            for _ in self._tries():
                with self._writable() as connection:
                    attempt = partial(run_beside, connection, names, work)
                    for done in self._backend.try_beside(connection, _TRY_SECONDS, attempt):
                        connection.commit()
                        return done
        with self.write() as connection:
            return work(connection)

    def outwait_writers(self) -> None:
        """Return once the transactions that write at this moment have ended. Only a slow one makes others wait."""
        with self.read() as connection:
            under_way, deadline = other_writers(connection), time.monotonic() + _OUTWAIT_SECONDS
            while under_way and time.monotonic() < deadline:
                time.sleep(_LOOK_SECONDS)
                under_way &= other_writers(connection)
        if under_way:
            # This cuts off a frozen writer, or says that the database is locked.
            with self.write():
                pass

    @contextmanager
    def turn(self, name: str) -> Iterator[Connection | None]:
        """A snapshot to read, or None while another process has the turn of this name. No writer waits for it.

        PostgreSQL takes the turn from a process that falls silent, so the work must be safe to repeat.
        """
        with self.snapshot() as connection:
            yield connection if self._backend.take_turn(connection, f"threadtone {name}") else None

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

    @contextmanager
    def _writable(self) -> Iterator[Connection]:
        with self.read() as connection:
            try:
                yield connection
            except DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) != _READ_ONLY:
                    raise
                # After a failover, a new connection may reach the new primary.
                connection.invalidate()
                raise DatabaseUnavailableError(
                    f"The database {self.name} is read-only, as a standby is, or any server during a failover.\n"
                    "Try again when it takes writes, or name the primary with --db or THREADTONE_DB."
                ) from error

    def _tries(self) -> Iterator[float]:
        """The seconds waited for a lock, before each try to get it. It raises when they are too many."""
        began, waited, log_at = time.monotonic(), 0.0, 0.0
        while True:
            yield waited
            waited = time.monotonic() - began
            if waited >= LOCK_SECONDS or self.stopping.is_set():
                raise DatabaseUnavailableError(
                    f"The database {self.name} was locked by another writer for {waited:.0f} s.\n"
                    "Try again when that one is done. If it is suspended, resume or end it."
                )
            if waited >= log_at:
                log("waiting for the write lock", logging.WARNING, seconds=round(waited))
                log_at += _LOG_SECONDS

    def _prepare(self) -> bytes:
        try:
            with self.read() as connection:
                self._backend.make_room(connection, self.project)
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
        if is_out_of_space(error):
            return advice_on_space(Path(self.engine.url.database or ""))
        return _cannot_use(self.name, error)


def projects_at(url: str) -> dict[str, str]:
    """The file or schema of each project, by name. It opens and migrates none."""
    backend = _backend(address := _parse(url))
    engine = backend.make_engine(_create, address, DEFAULT)
    try:
        return dict(sorted(backend.projects(engine).items()))
    except DBAPIError as error:
        raise DatabaseUnavailableError(_cannot_use(_shown(address), error)) from error
    finally:
        engine.dispose()


def _shown(address: URL) -> str:
    return address.set(query={}).render_as_string(hide_password=True)


def _cannot_use(name: str, error: DBAPIError) -> str:
    cause = str(error.orig).partition("\n")[0]
    return f"Cannot use the database {name}: {cause}\nCheck --db or THREADTONE_DB, and that it is up."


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


def _backend(address: URL) -> _Backend:
    if address.get_backend_name() == "sqlite":
        return sqlite
    try:
        from . import postgresql
    except ImportError:
        raise ThreadtoneError('PostgreSQL needs its driver: pip install "psycopg[binary]"') from None
    return postgresql
