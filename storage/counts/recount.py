"""Bringing everything that is derived from some comments up to date.

A writer that runs alone does it all in the transaction that changed them. One that runs beside others may change only
the rows of its own threads, so `write_counted` follows its transaction with two more. The first regroups the names of
all writers, unless another is at that. The second derives the rows of the new results from the families as they are.
A writer waits for the families only to erase, in `finish_recount`, or once they have fallen seconds behind.

Whoever moves a name queues its comments. They lie in the threads of all writers, so to count them would hold up all.
Each writer therefore counts those in its own `recent_threads`, and any writer the rest once their reservation ends.
"""

import time
from collections.abc import Callable, Collection
from functools import lru_cache, partial
from typing import Final, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, Select, select

from ...core.subjects import Rules, Subject
from ..db.database import Database
from ..db.family_tables import ignored_names
from ..db.locks import FAMILIES, Names, hold, is_alone, require_alone, require_names, try_hold
from ..db.sql import among
from ..db.subject_tables import RESERVED, stale, subjects
from ..db.tables import comments, meta
from . import queues
from .candidates import has_unnamed, likeliest_names, rank_names
from .facts import Facts, load_facts
from .filing import Families
from .intents import file_intents
from .labelled import with_labels
from .ledger import Ledger
from .name_uses import note_uses
from .queues import Owed
from .stances import derive
from .themes import with_topics

STALE_BATCH: Final = 2_000

_Done = TypeVar("_Done")

_DECLARED = select(*subjects.c["name", "patterns", "exclusions", "parent_key", "exact"]).where(subjects.c.declared)
_IGNORED = select(ignored_names.c.name)
_ZONE = select(meta.c.value).where(meta.c.name == "time_zone")
_THREADS = select(comments.c.thread).where(among(comments.c.pk, "pks")).distinct()


def recount(connection: Connection, pks: Collection[int], *, new: Collection[int] = (), erasing: bool = False) -> None:
    """Call after changing these comments, their current results or their topics. Safe to repeat.

    Those in `new` had no result, so their rows can wait for the families. When `erasing`, nothing waits.
    """
    if not pks:
        return
    facts, ledger, stored = load_facts(connection, pks), _ledger(connection), Families(connection)
    usage = note_uses(connection, facts)
    if erasing or is_alone(connection):
        hold(connection, FAMILIES)
        usages = [usage, *queues.take_usages(connection)]
        ledger.moved.regroup(connection, stored, load_rules(connection, stored), usages, erasing=erasing)
    elif any(usage):
        ledger.owed = ledger.owed._replace(usage_pk=queues.queue_usage(connection, usage))
    if is_alone(connection):
        facts |= load_facts(connection, ledger.moved.follow(connection, len(facts)) - facts.keys())
    else:
        ledger.owed.pks.update(new)
        ledger.threads.update(facts.pop(pk).thread for pk in new)
    if facts:
        _derive(connection, facts, stored, ledger)
    if is_alone(connection):
        ledger.close()


def write_counted(db: Database, names: Names, work: Callable[[Connection], _Done]) -> _Done:
    """As `Database.write_beside`, for work that calls `recount`. It returns once that is in the totals."""
    done, owed = _write(db, names, work)
    _settle(db, owed)
    return done


def threads_of(pks: Collection[int]) -> Names:
    return lambda connection: connection.scalars(_THREADS, {"pks": pks}).all() if pks else ()


def count_ungrouped(connection: Connection) -> None:
    """Regroup for all the batches that wait. The caller runs alone, or holds `FAMILIES`."""
    if usages := queues.take_usages(connection):
        ledger, stored = _ledger(connection), Families(connection)
        ledger.moved.regroup(connection, stored, load_rules(connection, stored), usages)
        if is_alone(connection):
            recount(connection, ledger.moved.follow(connection))


def mark_stale(connection: Connection, pks: Select[int], /, **parameters: object) -> None:
    """Queue a recount that may be too long for one transaction."""
    require_alone(connection)
    queues.queue_all(connection, pks, parameters)


def recount_slice(db: Database, size: int) -> int:
    """Recount part of the queue in a short transaction, after which other writers get their turn."""
    return _count_some(db, size, stale.c.reserved_until <= int(time.time()))


def let_others_write(db: Database) -> None:
    """SQLite has no queue for its lock: a waiting writer tries again ten times a second."""
    if db.engine.name == "sqlite":
        time.sleep(0.1)


def finish_recount(db: Database) -> None:
    """Return once all that any writer has committed by now is counted."""
    unreserved, is_more = stale.c.reserved_until == 0, True
    while is_more:
        _count_some(db, STALE_BATCH, unreserved, patient=True)
        with db.read() as connection:
            is_more = connection.scalar(queues.queued(1, unreserved)) is not None
            taken_on = set() if is_more else set(connection.scalars(queues.queued(None, RESERVED)))
    _settle(db, Owed(taken_on), patient=True)


def finish_grouping(db: Database) -> None:
    """Return once the names that are committed by now are in their families. Comments that this moves may be queued."""
    with db.read() as connection:
        last = connection.scalar(queues.NEWEST_USAGE)
    if last:
        _settle(db, _write(db, None, partial(_regroup, last, True))[1])


def load_rules(connection: Connection, stored: Families | None = None) -> Rules:
    """They look up a name's family through `connection`, so use them while it is open."""
    rows = connection.execute(_DECLARED)
    declared = frozenset(Subject(name, tuple(yes), tuple(no), *rest) for name, yes, no, *rest in rows)
    rules = _rules(declared, frozenset(connection.scalars(_IGNORED)))
    return rules.with_families((stored or Families(connection)).filed)


def time_zone(connection: Connection) -> ZoneInfo:
    """The zone of days and hours. It is kept in the database, so that all writers agree on it."""
    return ZoneInfo(connection.scalar(_ZONE) or "UTC")


_rules = lru_cache(maxsize=4)(Rules)


def _derive(connection: Connection, facts: dict[int, Facts], stored: Families, ledger: Ledger) -> None:
    rules = load_rules(connection).with_families(lambda key: ledger.filing(key, stored.filed(key)))
    stored.load_with_subjects({key for each in facts.values() for key in each.name_keys()})
    # These are not queued, or a name that is erased here would live on in their rows.
    swayed = rank_names(connection, facts, rules) - facts.keys()
    require_names(connection, threads_of(swayed))
    facts |= load_facts(connection, swayed)
    stored.load_with_subjects({key for pk in swayed for key in facts[pk].name_keys()})
    guesses = likeliest_names(connection, list(filter(has_unnamed, facts.values())), rules)
    ledger.guesses |= guesses
    mentions, stances = with_labels(connection, facts, rules, *derive(facts, rules, time_zone(connection), guesses))
    ledger.replace(facts, rules, with_topics(connection, mentions), stances)
    file_intents(connection, facts, rules, stances)


def _ledger(connection: Connection) -> Ledger:
    """Beside other writers, one serves the whole transaction."""
    return Ledger(connection) if is_alone(connection) else connection.get_execution_options()["ledger"]


def _write(
    db: Database, names: Names | None, work: Callable[[Connection], _Done], patient: bool = False
) -> tuple[_Done, Owed]:
    def attempt(connection: Connection) -> tuple[_Done, Owed]:
        done = work(connection.execution_options(ledger=(ledger := Ledger(connection))))
        db.recent_threads.extend(ledger.threads)
        left_here = queues.reserved_in(connection, db.recent_threads if ledger.threads else ())
        ledger.close(patient=patient)
        ledger.owed.pks.update(left_here)
        return done, ledger.owed

    return db.write_beside(attempt, names)


def _count_some(db: Database, size: int, free: ColumnElement[bool], patient: bool = False) -> int:
    """The names that wait, the comments that are left to this process, and `size` of those that are `free`."""
    due = select(queues.queued(1, free).scalar_subquery(), queues.NEWEST_USAGE.scalar_subquery())
    with db.read() as connection:
        first, usage_pk = connection.execute(due).one()
        pks = queues.reserved_in(connection, db.recent_threads)
    if first:
        pks |= db.write_beside(partial(queues.reserve, size, free))
    _settle(db, Owed(pks, usage_pk), patient)
    if len(pks) >= size:
        let_others_write(db)
    return len(pks) or int(usage_pk is not None)


def _settle(db: Database, owed: Owed, patient: bool = False) -> None:
    """A writer that finds another at the families tries once more after its rows, and then leaves them to the next."""
    while any(owed):
        pks, left = owed
        if left:
            left, moved = _write(db, None, partial(_regroup, left, patient), patient)
            pks = pks | moved.pks
        if not pks:
            return
        owed = _write(db, threads_of(pks), partial(_recount_queued, pks), patient)[1]
        owed = owed._replace(usage_pk=owed.usage_pk or left)


def _regroup(last: int, patient: bool, connection: Connection) -> int | None:
    """Gives `last` back if the usages up to it are yet to be counted."""
    if (is_late := queues.is_late(connection, last)) is not None:
        if patient or is_late:
            hold(connection, FAMILIES)
        elif not try_hold(connection, FAMILIES):
            return last
        count_ungrouped(connection)
    return None


def _recount_queued(pks: Collection[int], connection: Connection) -> None:
    require_names(connection, threads_of(pks))
    recount(connection, queues.take_comments(connection, pks))
