"""Giving rollups to the subjects that have grown large, from the comments that they have already."""

from collections.abc import Collection
from functools import partial

from sqlalchemy import Connection, delete, func, insert, select, union, update

from ...core.names import name_key
from ..db.database import Database
from ..db.family_tables import families, name_uses
from ..db.locks import require_names
from ..db.rollup_tables import rolled_subjects, unrolled
from ..db.sql import among
from ..db.subject_tables import UNATTRIBUTED, WHOLE, stances, tally_places, tally_subjects
from .facts import load_facts
from .filing import Families
from .ledger import Ledger
from .recount import STALE_BATCH, count_ungrouped, let_others_write, load_rules, threads_of
from .rollups import digest_of

LARGE, MANY_COMMENTS = 10_000, 250_000
"""In stances on one subject, and in whole comments, of which a page asks far less."""

_QUEUED = select(unrolled.c.comment_pk).order_by(unrolled.c.comment_pk)
_TAKE = delete(unrolled).where(among(unrolled.c.comment_pk, "pks")).returning(unrolled.c.comment_pk)


def roll_up_slice(db: Database, size: int) -> int:
    """Do part of that work, and say how much. Until it is done, readers count those subjects from their rows."""
    with db.read() as connection:
        pks = connection.scalars(_QUEUED.limit(size)).all()
        known: dict[int, bool] = dict(connection.execute(select(rolled_subjects)).all())
        is_due = not pks and (not all(known.values()) or _newly_large(connection, known))
    if pks:
        db.write_beside(partial(_roll_queued, pks), threads_of(pks))
        let_others_write(db)
    elif is_due:
        with db.write() as connection:
            _advance(connection)
    return size if pks or is_due else 0


def finish_rolling_up(db: Database) -> None:
    while roll_up_slice(db, STALE_BATCH):
        pass


def _roll_queued(pks: Collection[int], connection: Connection) -> None:
    require_names(connection, threads_of(pks))
    facts, stored = load_facts(connection, connection.scalars(_TAKE, {"pks": pks}).all()), Families(connection)
    stored.load({name_key(name) for each in facts.values() if each.result_pk for name in each.named.names})
    Ledger(connection).roll_stored(facts, load_rules(connection, stored))


def _newly_large(connection: Connection, known: Collection[int]) -> list[str]:
    keys = list(connection.scalars(select(tally_subjects.c.subject_key).where(tally_subjects.c.comments >= LARGE)))
    if digest_of(WHOLE) not in known:
        keys += [WHOLE] * ((connection.scalar(select(func.sum(tally_places.c.comments))) or 0) >= MANY_COMMENTS)
    return [key for key in keys if digest_of(key) not in known]


def _advance(connection: Connection) -> None:
    """No other writer runs meanwhile, so each comment is either queued here, or counted by one that knows of this."""
    if connection.scalar(_QUEUED.limit(1)) is not None:
        return
    connection.execute(update(rolled_subjects).filter_by(is_complete=False).values(is_complete=True))
    if not (keys := set(_newly_large(connection, connection.scalars(select(rolled_subjects.c.digest)).all()))):
        return
    count_ungrouped(connection)
    connection.execute(insert(rolled_subjects), [{"digest": digest_of(key), "is_complete": False} for key in keys])
    rules = load_rules(connection)
    inside = keys - {UNATTRIBUTED} | {key for key in rules.declared if keys.intersection(rules.lineage(key))}
    # The uses of a name include the comparisons with it.
    using = select(name_uses.c.comment_pk).join_from(families, name_uses, name_uses.c.key == families.c.key)
    using = using.where(families.c.subject_key.in_(inside), name_uses.c.spelling != "")
    judging = select(stances.c.comment_pk).where(stances.c.subject_key.in_(keys))
    connection.execute(insert(unrolled).from_select(["comment_pk"], union(judging, using)))
