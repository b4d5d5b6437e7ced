"""Bringing everything that is derived from some comments up to date, in the transaction that changed them."""

import time
from collections.abc import Collection
from functools import lru_cache
from typing import Final, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Select, Table, delete, insert, select, union

from ...core.subjects import Rules, Subject
from ..db.audit_tables import stance_labels
from ..db.bulk import insert_rows
from ..db.database import Database
from ..db.family_tables import ignored_names
from ..db.sql import among
from ..db.subject_tables import mentions, stale, stances, subjects
from ..db.tables import meta
from .candidates import SWAYED, has_unnamed, likeliest_names, rank_names
from .facts import Facts, load_facts
from .filing import Families
from .grouping import follow_uses
from .intents import file_intents
from .labelled import LABELLED, with_labels
from .name_uses import USING, count_usage, note_uses
from .spellings import count_spellings, refile_spellings
from .stances import Mention, Stance, derive
from .tallies import tally_mentions, tally_stances
from .themes import count_topics, with_topics
from .unused_names import forget_names

STALE_BATCH: Final = 2_000
MOVED_AT_ONCE: Final = 500
"""If a change takes more comments to another subject, they are queued, and its own transaction stays short."""

_Row = TypeVar("_Row", Mention, Stance)

_DECLARED = select(*subjects.c["name", "patterns", "exclusions", "parent_key", "exact"]).where(subjects.c.declared)
_IGNORED = select(ignored_names.c.name)
_ZONE = select(meta.c.value).where(meta.c.name == "time_zone")
_NEXT_STALE = select(stale.c.comment_pk).order_by(stale.c.comment_pk)

AFFECTED: Final = select(
    union(
        USING,
        SWAYED,
        LABELLED.where(among(stance_labels.c.subject_key, "keys")),
        select(mentions.c.comment_pk).where(among(mentions.c.subject_key, "keys"), mentions.c.compared_to_key != ""),
    ).subquery()
)
"""The comments to recount when the names with these `keys` move to another subject, or get another maker."""


def recount(connection: Connection, pks: Collection[int]) -> None:
    """Call after changing these comments, their current results or their topics. Safe to repeat."""
    if not pks:
        return
    facts, stored = load_facts(connection, pks), Families(connection)
    rules = load_rules(connection).with_families(stored.filed)
    facts |= load_facts(connection, _regroup(connection, stored, rules, facts) - facts.keys())
    stored.load({key for each in facts.values() for key in each.name_keys()})
    # These are not queued, or a name that is erased here would live on in their rows.
    facts |= load_facts(connection, rank_names(connection, facts, rules) - facts.keys())
    guesses = likeliest_names(connection, list(filter(has_unnamed, facts.values())), rules)
    derived, pks = derive(facts, rules, time_zone(connection), guesses), facts.keys()
    new_mentions, new_stances = with_labels(connection, facts, rules, *derived)
    left, taken, kept = _replace(connection, stances, Stance, pks, new_stances)
    tally_stances(connection, left, taken, kept)
    gone, come, others = _replace(connection, mentions, Mention, pks, with_topics(connection, new_mentions))
    tally_mentions(connection, gone, come, others)
    count_topics(connection, gone, come)
    count_spellings(connection, rules, [*gone, *left], [*come, *taken])
    file_intents(connection, facts, rules, new_stances)


def _regroup(connection: Connection, stored: Families, rules: Rules, facts: dict[int, Facts]) -> set[int]:
    """Count these comments' names. Gives the comments to recount now."""
    pks, changes = set(facts), count_usage(connection, [note_uses(connection, facts)])
    forget_names(connection, {key for key, name in changes.names.items() if not name} - rules.declared.keys())
    if moves := follow_uses(connection, stored, rules, changes):
        refile_spellings(connection, rules, moves)
        swaying = [
            key for key, was in moves.items() if was in rules.declared or rules.subject_of(key) in rules.declared
        ]
        most = len(pks) + MOVED_AT_ONCE
        affected = connection.scalars(AFFECTED.limit(most + 1), {"keys": moves, "swaying": swaying}).all()
        if len(affected) > most:
            mark_stale(connection, AFFECTED, keys=moves, swaying=swaying)
        else:
            pks.update(affected)
    return pks


def mark_stale(connection: Connection, pks: Select[int], /, **parameters: object) -> None:
    """Queue a recount that may be too long for one transaction."""
    unmarked = pks.except_(select(stale.c.comment_pk))
    connection.execute(insert(stale).from_select(["comment_pk"], unmarked), parameters)


def has_stale(connection: Connection) -> bool:
    return connection.scalar(_NEXT_STALE.limit(1)) is not None


def recount_stale(connection: Connection, size: int = STALE_BATCH) -> int:
    """Recount one batch of the queue, and return its size."""
    if pks := connection.scalars(_NEXT_STALE.limit(size)).all():
        # First, since a recount may queue more.
        connection.execute(delete(stale).where(stale.c.comment_pk <= pks[-1]))
        recount(connection, pks)
    return len(pks)


def load_rules(connection: Connection) -> Rules:
    """They look up a name's family through `connection`, so use them while it is open."""
    rows = connection.execute(_DECLARED)
    declared = frozenset(Subject(name, tuple(yes), tuple(no), *rest) for name, yes, no, *rest in rows)
    return _rules(declared, frozenset(connection.scalars(_IGNORED))).with_families(Families(connection).filed)


def time_zone(connection: Connection) -> ZoneInfo:
    """The zone of days and hours. It is kept in the database, so that all writers agree on it."""
    return ZoneInfo(connection.scalar(_ZONE) or "UTC")


_rules = lru_cache(maxsize=4)(Rules)


def _replace(
    connection: Connection, table: Table, kind: type[_Row], pks: Collection[int], new: set[_Row]
) -> tuple[set[_Row], set[_Row], set[_Row]]:
    """Make `new` these comments' rows. Return those gone, those come, and the other rows of their voices."""

    def rows(column: str, values: Collection[int]) -> set[_Row]:
        chosen = select(table).where(among(table.c[column], "values"))
        return set(map(kind._make, connection.execute(chosen, {"values": values}))) if values else set()

    old = rows("comment_pk", pks)
    gone, come = old - new, new - old
    changed = gone | come
    # A mention without a topic is in no tally.
    others = rows("voice", {row.voice for row in changed if isinstance(row, Stance) or row.theme_pk}) - gone
    if outdated := {row.comment_pk for row in gone}:
        connection.execute(delete(table).where(among(table.c.comment_pk, "pks")), {"pks": outdated})
    insert_rows(connection, table, sorted(row for row in new if row in come or row.comment_pk in outdated))
    return gone, come, others


def recount_slice(db: Database, size: int) -> int:
    """Recount part of the queue in a short transaction, after which other writers get their turn."""
    with db.read() as connection:
        if not has_stale(connection):
            return 0
    with db.write() as connection:
        done = recount_stale(connection, size)
    # SQLite has no queue for its lock: a waiting writer tries again ten times a second.
    time.sleep(0.1 * (done == size))
    return done


def finish_recount(db: Database) -> None:
    while recount_slice(db, STALE_BATCH):
        pass
