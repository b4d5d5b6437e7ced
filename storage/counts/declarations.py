"""Storing what users say of names, and queueing the comments that it files differently."""

from sqlalchemy import Connection, delete, insert, select, union

from ...core.subjects import Rules
from ..db.bulk import insert_rows
from ..db.candidate_tables import unnamed_stances
from ..db.family_tables import families, ignored_names, name_uses
from ..db.sql import among
from ..db.subject_tables import stances, subjects
from .filing import Families
from .grouping import follow_rules
from .labelled import LABELLED
from .moves import AFFECTED
from .recount import count_ungrouped, load_rules, mark_stale
from .spellings import refile_spellings

_BY_DEFAULT = select(stances.c.comment_pk).where(among(stances.c.subject_key, "keys"))
_KEYS = union(*map(select, (families.c.key, name_uses.c.key, unnamed_stances.c.community_key)))


def store_rules(connection: Connection, new: Rules) -> None:
    count_ungrouped(connection)
    stored, keys = Families(connection), [key for key in connection.scalars(_KEYS) if key]
    stored.load(keys)
    old, new = load_rules(connection).with_families(stored.filed), new.with_families(stored.filed)
    before = {key: _filing(old, key) for key in keys}

    lineages = {key: new.lineage(key) for key in new.declared}
    declared = {*old.declared, *new.declared}
    connection.execute(delete(subjects).where(among(subjects.c.key, "keys")), {"keys": declared})
    if rows := [
        {"key": key, "name": each.name, "patterns": each.patterns, "exclusions": each.exclusions, "declared": True}
        | {"family": lineages[key][-1], "parent_key": each.parent and lineages[key][1], "exact": each.exact}
        for key, each in new.declared.items()
    ]:
        connection.execute(insert(subjects), rows)
    connection.execute(delete(ignored_names))
    insert_rows(connection, ignored_names, new.ignored.items())

    moved = {*follow_rules(connection, stored, old, new), *(key for key in keys if _filing(new, key) != before[key])}
    refile_spellings(connection, {key: new.subject_of(key) for key in moved})
    mark_stale(connection, AFFECTED, keys=moved, swaying=moved, remade=moved)
    mark_stale(connection, LABELLED)
    mark_stale(connection, _BY_DEFAULT, keys=[key for key in declared if old.lineage(key) != lineages.get(key)])


def _filing(rules: Rules, key: str) -> tuple[tuple[str, ...], bool]:
    """Only a declared subject makes a candidate of a community or a common noun."""
    subject = rules.subject_of(key)
    return rules.lineage(subject), subject in rules.declared
