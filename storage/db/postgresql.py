"""Connections and locks on PostgreSQL.

Nothing is kept in the session, neither a setting nor a lock nor a prepared statement. So each transaction may run on
another connection of a pool such as PgBouncer.
"""

import logging
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, Final, TypeVar

import psycopg
from sqlalchemy import URL, Connection, Engine, event, text
from sqlalchemy.exc import OperationalError

from ...core.errors import ThreadtoneError
from ...core.logs import log
from ...core.projects import DEFAULT, NAME
from .locks import OutOfReachError, is_alone
from .schema import VERSION_TABLE

SILENT_HOLDER_SECONDS = 15
"""A process that holds a lock and says nothing for this long is cut off."""
SILENT_SERVER_SECONDS = 10
"""After this long with no answer, a second connection asks whether the server is still there."""
_LONGEST_TRY_SECONDS: Final = 10

_Done = TypeVar("_Done")

# The kernel's own limits for a host that has vanished are two hours when waiting, and 15 minutes when sending.
_TIMEOUTS: Final = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_LIMIT_LOCK_WAITS: Final = "SET LOCAL lock_timeout = '20s'"
# The planner's defaults suit spinning disks and long reports: to walk one thread, they compile a scan of every comment.
_SET_UP: Final = (
    f"SET LOCAL TIME ZONE 'UTC'; SET LOCAL random_page_cost = 1.1; SET LOCAL jit = off; {_LIMIT_LOCK_WAITS}"
)
# The server's idle timeout does not run amid a batch of statements, nor while a result waits to be read.
_CUT_OFF: Final = text("""
    SELECT pid, pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = hashtext(:name)::oid AND objid = hashtext(current_schema())::oid
      AND granted AND datname = current_database() AND usename = current_user
      AND wait_event_type = 'Client' AND state_change < clock_timestamp() - make_interval(secs => :seconds)
""")
_PREFIX: Final = "threadtone_"
_SCHEMAS: Final = text("""
    SELECT nspname, pg_table_is_visible(pg_class.oid) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = :table
""")


def make_engine(create: Callable[..., Engine], address: URL, project: str) -> Engine:
    # The write lock shows a writer its predecessor's rows only if each statement takes a new snapshot.
    engine = create(
        address.update_query_dict(_TIMEOUTS | address.query), pool_pre_ping=True, isolation_level="READ COMMITTED"
    )
    event.listen(engine, "do_connect", lambda _, __, arguments, options: _Watched.open(*arguments, **options))
    # With no other schema on the path, a table that a project lacks is never taken from the default one.
    set_up = _SET_UP if project == DEFAULT else f'{_SET_UP}; SET LOCAL search_path = "{_PREFIX}{project}"'
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(set_up))
    return engine


def make_room(connection: Connection, project: str) -> None:
    """Make the project's schema, which each lock is named after. If it is there, that needs no right to make one."""
    if project == DEFAULT or connection.scalar(text("SELECT current_schema()")):
        return
    schema = f'"{_PREFIX}{project}"'
    # Two that find it missing at once would both make it, in spite of IF NOT EXISTS.
    connection.exec_driver_sql(f"{_limit_silence()}; SELECT pg_advisory_xact_lock(hashtext('{schema}'))")
    if connection.scalar(text("SELECT has_database_privilege(current_database(), 'CREATE')")):
        connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    connection.commit()
    if not connection.scalar(text("SELECT current_schema()")):
        raise ThreadtoneError(
            f"This role may neither use nor make the schema of the project {project}.\n"
            f"Connect as its owner. To start it, have an administrator run: CREATE SCHEMA {schema} AUTHORIZATION ROLE"
        )


def projects(engine: Engine) -> dict[str, str]:
    with engine.connect() as connection:
        schemas = connection.execute(_SCHEMAS, {"table": VERSION_TABLE}).all()
    found = {name.removeprefix(_PREFIX): name for name, _ in schemas if name.startswith(_PREFIX)}
    found |= [(DEFAULT, name) for name, is_on_the_path in schemas if is_on_the_path]
    return {project: name for project, name in found.items() if NAME.fullmatch(project)}


def begin_writing(connection: Connection, seconds: float, waited: float) -> bool:
    """False if the write lock was not free within `seconds`, or within a third of the time `waited` so far.

    New batches queue behind a try, so one that outlasts those under way succeeds.
    """
    with _unless_locked(connection):
        locking = _locking("pg_advisory_xact_lock", max(seconds, min(waited / 3, _LONGEST_TRY_SECONDS)))
        connection.exec_driver_sql(f"{locking}; {_LIMIT_LOCK_WAITS}")
        return True
    return False


def try_beside(connection: Connection, seconds: float, work: Callable[[], _Done]) -> list[_Done]:
    """Do `work` with a share of the write lock. Gives nothing, and undoes it, if any lock is not free in `seconds`."""
    with _unless_locked(connection):
        connection.exec_driver_sql(_locking("pg_advisory_xact_lock_shared", seconds))
        return [work()]
    return []


def begin_snapshot(connection: Connection) -> None:
    connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def take_turn(connection: Connection, name: str) -> bool:
    """False if another process has the turn."""
    connection.exec_driver_sql(_limit_silence())
    if connection.scalar(
        text("SELECT pg_try_advisory_xact_lock(hashtext(:name), hashtext(current_schema()))"), {"name": name}
    ):
        return True
    _cut_off_silent_holder(connection, name)
    return False


def _locking(function: str, seconds: float) -> str:
    limits = f"{_limit_silence()}; SET LOCAL lock_timeout = '{seconds:.3f}s'"
    return f"{limits}; SELECT {function}(hashtext('threadtone'), hashtext(current_schema()))"


@contextmanager
def _unless_locked(connection: Connection) -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        if isinstance(error.orig, psycopg.errors.DeadlockDetected) and not is_alone(connection):
            raise OutOfReachError from None
        if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
            raise
        connection.rollback()
        _cut_off_silent_holder(connection, "threadtone")


def _limit_silence() -> str:
    return f"SET LOCAL idle_in_transaction_session_timeout = '{SILENT_HOLDER_SECONDS}s'"


def _cut_off_silent_holder(connection: Connection, name: str) -> None:
    for pid, _ in connection.execute(_CUT_OFF, {"name": name, "seconds": SILENT_HOLDER_SECONDS + 1}):
        log("silent holder cut off", logging.WARNING, lock=name, backend=pid)
    connection.rollback()


class _Watched(psycopg.Connection[Any]):
    """A query may take as long as it needs, but only while the server lives. TCP cannot tell that one is frozen."""

    _connect_again: Callable[[], psycopg.Connection[Any]]

    @classmethod
    def open(cls, *arguments: Any, **options: Any) -> "_Watched":
        connection = cls.connect(*arguments, **options, prepare_threshold=None)
        connection._connect_again = lambda: psycopg.connect(*arguments, **options)
        return connection

    def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watching(gen), *arguments, **options)

    def _watching(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes `steps` when the socket is ready, and ten times a second with nothing when it is not."""
        heard, ready = time.monotonic(), None
        while True:
            try:
                wanted = steps.send(ready)
            except StopIteration as done:
                return done.value
            if ready := (yield wanted):
                heard = time.monotonic()
            elif time.monotonic() - heard > SILENT_SERVER_SECONDS:
                self._check_server()
                heard = time.monotonic()

    def _check_server(self) -> None:
        log("waiting for the database's answer")
        try:
            self._connect_again().close()
        except psycopg.OperationalError as error:
            # A refusal, as of too many connections, is an answer.
            if isinstance(error, psycopg.errors.ConnectionTimeout):
                self.pgconn.finish()
                raise psycopg.OperationalError("the server has stopped answering") from None
