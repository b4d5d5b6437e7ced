"""What a transaction holds while it runs beside others on PostgreSQL. One that runs alone holds all, and skips this.

Locks are taken in one order, so that writers seldom deadlock: names, `FAMILIES`, further keys, `FILINGS`, `TALLIES`,
and then whatever is left for `before_commit`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Final, TypeVar

from sqlalchemy import Connection

Names = Callable[[Connection], Collection[str]]
"""Finds the names to lock, such as the ids of threads. They may be out of date by the time they are held."""
_Step = Callable[[Connection, Collection[int]], None]
_Done = TypeVar("_Done")

FAMILIES, FILINGS, TALLIES = (
    f"hashtext('threadtone {name}'), hashtext(current_schema())" for name in ("families", "filings", "tallies")
)
_WRITERS: Final = """
    SELECT virtualtransaction FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND classid = hashtext('threadtone')::oid AND objid = hashtext(current_schema())::oid
      AND granted AND datname = current_database() AND pid IS DISTINCT FROM pg_backend_pid()
"""


class OutOfReachError(Exception):
    """A transaction that runs beside others has met work that its locks do not cover. Undo it, and repeat it alone."""


@dataclass(slots=True)
class _Reach:
    names: set[str]
    closing: dict[_Step, set[int]] = field(default_factory=lambda: defaultdict(set))


def is_alone(connection: Connection) -> bool:
    return _reach(connection) is None


def run_beside(connection: Connection, names: Names | None, work: Callable[[Connection], _Done]) -> _Done:
    """All of a transaction but its start and its commit."""
    connection.execution_options(reach=(reach := _Reach({*names(connection)} if names else set())))
    digests = (blake2b(name.encode(), digest_size=8).digest() for name in reach.names)
    lock_keys(connection, (int.from_bytes(each, signed=True) for each in digests))
    done = work(connection)
    for step, pks in reach.closing.items():
        step(connection, pks)
    return done


def lock_keys(connection: Connection, keys: Iterable[int]) -> None:
    """An insert waits for any transaction that has inserted the same key, even if that has deleted it again.

    Advisory locks would run out, at some thousands for a whole server.
    """
    if not is_alone(connection) and (listed := ",".join(map(str, sorted(set(keys))))):
        array = f"CAST('{{{listed}}}' AS bigint[])"
        connection.exec_driver_sql(
            f"INSERT INTO name_locks SELECT unnest({array}); DELETE FROM name_locks WHERE key = ANY({array})"
        )


def hold(connection: Connection, lock: str, *, shared: bool = False) -> None:
    if not is_alone(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{'_shared' * shared}({lock})")


def try_hold(connection: Connection, lock: str) -> bool:
    return is_alone(connection) or bool(
        connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({lock})").scalar()
    )


def other_writers(connection: Connection) -> set[str]:
    """The transactions of either kind that are under way."""
    return set(connection.exec_driver_sql(_WRITERS).scalars()) if connection.dialect.name == "postgresql" else set()


def require_alone(connection: Connection) -> None:
    if not is_alone(connection):
        raise OutOfReachError


def require_names(connection: Connection, names: Names) -> None:
    if (reach := _reach(connection)) and not reach.names.issuperset(names(connection)):
        raise OutOfReachError


def before_commit(connection: Connection, step: _Step, pks: Collection[int]) -> None:
    """For a step that makes others wait. Beside them it runs last, and once for the `pks` of all such calls."""
    if reach := _reach(connection):
        reach.closing[step].update(pks)
    else:
        step(connection, pks)


def _reach(connection: Connection) -> _Reach | None:
    reach: _Reach | None = connection.get_execution_options().get("reach")
    return reach
