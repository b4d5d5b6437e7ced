"""Declaring subjects. A change applies to the stored opinions at once, and runs no model."""

import json
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches

from sqlalchemy import Connection, bindparam, delete, insert, select, union, update

from ..core.comments import storable
from ..core.conflicts import check_seen
from ..core.errors import ThreadtoneError
from ..core.names import name_key
from ..core.subjects import Rules, Subject, check_subject
from ..storage.comments.trees import find_thread
from ..storage.counts.candidates import SWAYED
from ..storage.counts.labelled import LABELLED
from ..storage.counts.recount import finish_recount, load_rules, mark_stale
from ..storage.counts.spellings import name_undeclared
from ..storage.db.candidate_tables import unnamed_stances
from ..storage.db.database import Database
from ..storage.db.sql import among
from ..storage.db.subject_tables import mentions, spellings, stances, subjects, tally_subjects, thread_subjects
from ..storage.db.tables import comments, name_stances, result_names, results
from .cards import default_subject

_NAMING = select(mentions.c.comment_pk).where(
    among(mentions.c.about_key, "keys") | among(mentions.c.compared_to_key, "keys")
)
_JUDGING = select(results.c.comment_pk).join(name_stances).where(among(name_stances.c.name_key, "keys"))
_BY_DEFAULT = select(stances.c.comment_pk).where(among(stances.c.subject_key, "keys"))
_KEYS = union(
    *map(select, (spellings.c.key, name_stances.c.name_key, result_names.c.name_key, unnamed_stances.c.community_key))
)
_REFILE = update(spellings).where(spellings.c.key == bindparam("moved")).values(subject_key=bindparam("to"))


def declared_subjects(db: Database) -> list[Subject]:
    """By name, each after its parent."""
    with db.read() as connection:
        rules = load_rules(connection)
    ordered = sorted(rules.declared.values(), key=lambda subject: rules.lineage(subject.key)[::-1])
    return [replace(each, parent=each.parent and rules.declared[each.parent].name) for each in ordered]


def find_subject(connection: Connection, name: str) -> tuple[str, str]:
    """The key and name of the subject that has this name, or this spelling."""
    key = load_rules(connection).subject_of(name_key(storable(name)))
    if found := connection.scalar(select(subjects.c.name).filter_by(key=key)):
        return key, found
    largest = select(subjects.c.name).join(tally_subjects, tally_subjects.c.subject_key == subjects.c.key)
    near = get_close_matches(
        name[:100], connection.scalars(largest.order_by(-tally_subjects.c.comments).limit(500)).all()
    )
    raise ThreadtoneError(
        f"No opinion is about {name}. "
        + (f"Did you mean {near[0]}?" if near else "`threadtone subjects list` shows them.")
    )


def subject_state(rules: Rules, key: str) -> str:
    """What stands for this subject now, in words. A page sends it back with a change, as what it has `seen`."""
    subject = rules.declared.get(key)
    if subject is None:
        taker = rules.declared.get(rules.subject_of(key))
        return f"is a spelling of {taker.name}" if taker else "is not declared"
    matched, excluded = (json.dumps(each, ensure_ascii=False) for each in (subject.patterns, subject.exclusions))
    parent = rules.declared[subject.parent].name if subject.parent else "no other subject"
    return f"matches {matched}, excludes {excluded} and counts towards {parent}"


def save_subject(db: Database, subject: Subject, *, adding: bool = False, seen: str | None = None) -> None:
    """Declare a subject, in place of any of the same name. A parent that is not declared yet becomes so.

    With `adding`, it keeps the patterns that it has, and its parent unless one is given: "" stands for none.
    """
    name, parent = storable(subject.name).strip(), subject.parent and storable(subject.parent).strip()
    with db.write() as connection:
        old = load_rules(connection)
        _check_seen(old, name, seen)
        was = old.declared.get(name_key(name), Subject(name)) if adding else Subject(name)
        patterns, exclusions = _tidy(was.patterns + subject.patterns), _tidy(was.exclusions + subject.exclusions)
        subject = Subject(name, patterns, exclusions, was.parent if parent is None else parent or None)
        declaring = [*([Subject(subject.parent)] if subject.parent else []), subject]
        for each in declaring:
            check_subject(each)
        _apply(connection, old, Rules([declaring[0], *old.declared.values(), subject]))
    finish_recount(db)


def remove_subject(db: Database, name: str, *, seen: str | None = None) -> None:
    """Its names become subjects of their own again, and its children move up to its parent."""
    with db.write() as connection:
        old = load_rules(connection)
        if not (gone := old.declared.get(name_key(storable(name)))):
            raise ThreadtoneError(f"{name} is not a declared subject. `threadtone subjects list` shows those that are.")
        _check_seen(old, gone.name, seen)
        kept = [each for each in old.declared.values() if each != gone]
        connection.execute(delete(thread_subjects).filter_by(subject_key=gone.key))
        _apply(connection, old, Rules(replace(s, parent=gone.parent) if s.parent == gone.key else s for s in kept))
    finish_recount(db)


def set_default_subject(
    db: Database, thread: str, name: str | None, platform: str | None = None, *, seen: str | None = None
) -> None:
    """File under this subject those of a thread's opinions that name nothing. None takes the default away."""
    with db.write() as connection:
        platform, thread_id = find_thread(connection, thread, platform)
        inside = select(comments.c.pk).filter_by(thread=thread_id, platform=platform)
        if connection.scalar(inside.limit(1)) is None:
            raise ThreadtoneError(f"{thread} is a reply, not a thread. `threadtone show` lists the largest threads.")
        now = default_subject(connection, platform, thread_id) or ""
        check_seen(seen, now, f"The default subject was changed meanwhile, to {now or 'none'}.")
        connection.execute(delete(thread_subjects).filter_by(thread_id=thread_id, platform=platform))
        if name:
            check_subject(subject := Subject(storable(name).strip()))
            rules = load_rules(connection)
            if (key := rules.subject_of(subject.key)) not in rules.declared:
                _apply(connection, rules, Rules([*rules.declared.values(), subject]))
            connection.execute(insert(thread_subjects).values(thread_id=thread_id, platform=platform, subject_key=key))
        mark_stale(connection, inside)
    finish_recount(db)


def _check_seen(rules: Rules, name: str, seen: str | None) -> None:
    now = subject_state(rules, name_key(name))
    check_seen(seen, now, f"{name} was changed meanwhile. It {now}.")


def _tidy(patterns: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(storable(pattern).strip() for pattern in patterns if pattern.strip()))


def _apply(connection: Connection, old: Rules, new: Rules) -> None:
    """Store `new`, and queue the comments that it files differently."""
    lineages = {key: new.lineage(key) for key in new.declared}
    declared = {*old.declared, *new.declared}
    connection.execute(delete(subjects).where(among(subjects.c.key, "keys")), {"keys": declared})
    if rows := [
        {"key": key, "name": each.name, "patterns": each.patterns, "exclusions": each.exclusions, "declared": True}
        | {"family": lineages[key][-1], "parent_key": each.parent and lineages[key][1]}
        for key, each in new.declared.items()
    ]:
        connection.execute(insert(subjects), rows)

    if moved := [key for key in connection.scalars(_KEYS) if key and _filing(old, key) != _filing(new, key)]:
        connection.execute(_REFILE, [{"moved": key, "to": new.subject_of(key)} for key in moved])
        mark_stale(connection, _NAMING, keys=moved)
        mark_stale(connection, _JUDGING, keys=moved)
        mark_stale(connection, SWAYED, keys=moved)
    mark_stale(connection, LABELLED)
    name_undeclared(connection, new, {*moved, *declared})
    mark_stale(connection, _BY_DEFAULT, keys=[key for key in declared if old.lineage(key) != lineages.get(key)])


def _filing(rules: Rules, key: str) -> tuple[tuple[str, ...], bool]:
    """Only a declared subject makes a candidate of a community or a common noun."""
    subject = rules.subject_of(key)
    return rules.lineage(subject), subject in rules.declared
