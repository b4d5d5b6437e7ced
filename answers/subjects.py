"""Declaring subjects. A change applies to the stored opinions at once, and runs no model."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Final

from sqlalchemy import Connection, delete, insert, select, update

from ..core.comments import storable
from ..core.conflicts import ConflictError, check_seen
from ..core.errors import ThreadtoneError
from ..core.name_forms import part_in
from ..core.names import name_key
from ..core.subjects import Rules, Subject, check_subject
from ..storage.comments.trees import find_thread
from ..storage.counts.declarations import store_rules
from ..storage.counts.recount import load_rules, mark_stale
from ..storage.db.database import Database
from ..storage.db.subject_tables import subjects, tally_subjects, thread_subjects
from ..storage.db.tables import comments
from .cards import default_subject, subject_names
from .undoing import CHANGED_SINCE, Change, changing

IGNORED: Final = "is ignored"


def declared_subjects(db: Database) -> list[Subject]:
    """By name, each after its parent."""
    with db.read() as connection:
        rules = load_rules(connection)
    ordered = sorted(rules.declared.values(), key=lambda subject: rules.lineage(subject.key)[::-1])
    return [replace(each, parent=each.parent and rules.declared[each.parent].name) for each in ordered]


def ignored_names(db: Database) -> list[str]:
    with db.read() as connection:
        return sorted(load_rules(connection).ignored.values())


def find_subject(connection: Connection, name: str) -> tuple[str, str]:
    """The key and name of the subject that has this name, or this spelling."""
    key = load_rules(connection).subject_of(name_key(storable(name)))
    if found := connection.scalar(select(subjects.c.name).filter_by(key=key)):
        return key, found
    if not key and name.strip():
        raise ThreadtoneError(
            f"{name} is no subject, since it is a common noun or is ignored. `threadtone subjects add` makes it one."
        )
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
    if key in rules.ignored:
        return IGNORED
    if subject is None:
        taker = rules.declared.get(rules.taker(key) or key)
        return f"is a spelling of {taker.name}" if taker else "is not declared"
    matched, excluded = (json.dumps(each, ensure_ascii=False) for each in (subject.patterns, subject.exclusions))
    parent = rules.declared[subject.parent].name if subject.parent else "no other subject"
    matched += "" if subject.exact else " with their families"
    return f"matches {matched}, excludes {excluded} and counts towards {parent}"


def save_subject(
    db: Database,
    subject: Subject,
    *,
    adding: bool = False,
    exact: bool | None = None,
    seen: str | None = None,
    change: Change | None = None,
) -> None:
    """Declare a subject, in place of any of the same name. A parent that is not declared yet becomes so.

    With `adding`, it keeps the patterns that it has, and its parent unless one is given: "" stands for none. One that
    is exact stays so, unless `exact` says otherwise or nothing but its name is added.
    """
    name, parent = storable(subject.name).strip(), subject.parent and storable(subject.parent).strip()
    with changing(db, change) as connection:
        old = load_rules(connection)
        _check_seen(old, name, seen)
        stored = old.declared.get(name_key(name), Subject(name))
        if exact is None:
            exact = subject.exact or (stored.exact and not (adding and subject == Subject(subject.name)))
        was = stored if adding else Subject(name)
        patterns, exclusions = _tidy(was.patterns + subject.patterns), _tidy(was.exclusions + subject.exclusions)
        parent = was.parent if parent is None else parent or None
        subject = Subject(name, patterns, exclusions, parent, exact)
        parents = [Subject(parent)] if parent and name_key(parent) not in old.declared else []
        _declare(connection, old, [*parents, subject])


def split_name(db: Database, name: str, *, change: Change | None = None) -> None:
    """Make a name and its family a subject of their own."""
    subject = Subject(storable(name).strip())
    with changing(db, change) as connection:
        old = load_rules(connection)
        left = subject_names(connection, {old.subject_of(subject.key)} - old.declared.keys()).values()
        # If it was short for the subject that it leaves, it would now take that one in its turn.
        longer = [Subject(each) for each in left if part_in(each, subject.key)]
        _declare(connection, old, [*longer, old.declared.get(subject.key, subject)])


def join_names(db: Database, name: str, into: str, *, change: Change | None = None) -> str:
    """File a name and its family under the subject of `into`, whose name is returned.

    If the name is a declared subject's, that subject's patterns, children and threads go with it.
    """
    name, into = storable(name).strip(), storable(into).strip()
    with changing(db, change) as connection:
        old, key = load_rules(connection), name_key(name)
        check_subject(Subject(name))
        check_subject(Subject(into))
        if name_key(into) == key:
            raise ThreadtoneError(f"{name} and {into} are one name already. Give the subject that it is to join.")
        found = old.subject_of(name_key(into))
        into = subject_names(connection, {found} - {key}).get(found, into)
        taker, gone = old.declared.get(name_key(into), Subject(into)), old.declared.get(key, Subject(name))
        taker = replace(
            taker,
            patterns=_tidy((*taker.patterns, name, *gone.patterns)),
            exclusions=_tidy((*_without(taker.exclusions, key), *gone.exclusions)),
            parent=gone.parent if key in old.lineage(taker.key) else taker.parent,
        )
        if Rules([taker]).taker(key) is None:
            raise ThreadtoneError(f"A pattern of {into} excludes {name}. Drop it with `subjects add --replace`.")
        others = (replace(s, patterns=_without(s.patterns, key)) for s in old.declared.values() if s != gone)
        moved = [replace(each, parent=taker.key) if each.parent == key else each for each in others]
        connection.execute(update(thread_subjects).filter_by(subject_key=key).values(subject_key=taker.key))
        check_subject(taker)
        store_rules(connection, Rules([*moved, taker], _without(old.ignored.values(), key, taker.key)))
    return into


def ignore_name(db: Database, name: str, *, change: Change | None = None) -> None:
    """Treat a name and its family as a common noun, which is no subject."""
    check_subject(ignored := Subject(storable(name).strip()))
    with changing(db, change) as connection:
        old = load_rules(connection)
        if ignored.key in old.declared:
            raise ThreadtoneError(f"{ignored.name} is a declared subject. Remove it first, and then ignore its name.")
        store_rules(connection, Rules(old.declared.values(), [*old.ignored.values(), ignored.name]))


def remove_subject(db: Database, name: str, *, seen: str | None = None, change: Change | None = None) -> None:
    """Take back a declaration, or the ignoring of a name. A subject's children move up to its parent."""
    key = name_key(storable(name))
    with changing(db, change) as connection:
        old = load_rules(connection)
        if key not in old.declared and key not in old.ignored:
            raise ThreadtoneError(f"{name} is not a declared subject. `threadtone subjects list` shows those that are.")
        gone = old.declared.get(key, Subject(name))
        _check_seen(old, gone.name, seen)
        kept = (replace(s, parent=gone.parent) if s.parent == key else s for s in old.declared.values() if s != gone)
        connection.execute(delete(thread_subjects).filter_by(subject_key=key))
        store_rules(connection, Rules(kept, _without(old.ignored.values(), key)))


def set_default_subject(
    db: Database,
    thread: str,
    name: str | None,
    platform: str | None = None,
    *,
    seen: str | None = None,
    change: Change | None = None,
) -> None:
    """File under this subject those of a thread's opinions that name nothing. None takes the default away."""
    with changing(db, change) as connection:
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
                _declare(connection, rules, [subject])
                key = subject.key
            connection.execute(insert(thread_subjects).values(thread_id=thread_id, platform=platform, subject_key=key))
        mark_stale(connection, inside)


def undo_subjects(db: Database, change: Change) -> None:
    with changing(db) as connection:
        said = change.restored(connection)
        needed = {*said["defaults"].values(), *(each.parent for each in said["subjects"].values() if each.parent)}
        if not needed <= said["subjects"].keys() or said["ignored"].keys() & said["subjects"].keys():
            raise ConflictError(CHANGED_SINCE)
        for (platform, id_), key in change.before["defaults"].items():
            connection.execute(delete(thread_subjects).filter_by(thread_id=id_, platform=platform))
            if key:
                connection.execute(insert(thread_subjects).values(thread_id=id_, platform=platform, subject_key=key))
            mark_stale(connection, select(comments.c.pk).filter_by(thread=id_, platform=platform))
        store_rules(connection, Rules(said["subjects"].values(), said["ignored"].values()))


def _declare(connection: Connection, old: Rules, declaring: Sequence[Subject]) -> None:
    for subject in declaring:
        check_subject(subject)
    ignored = _without(old.ignored.values(), *(subject.key for subject in declaring))
    store_rules(connection, Rules([*old.declared.values(), *declaring], ignored))


def _without(names: Iterable[str], *keys: str) -> tuple[str, ...]:
    return tuple(name for name in names if "*" in name or name_key(name) not in keys)


def _check_seen(rules: Rules, name: str, seen: str | None) -> None:
    now = subject_state(rules, name_key(name))
    check_seen(seen, now, f"{name} was changed meanwhile. It {now}.")


def _tidy(patterns: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(storable(pattern).strip() for pattern in patterns if pattern.strip()))
