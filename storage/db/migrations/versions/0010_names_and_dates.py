"""Fold names less far, and take times that cannot be true out of the days and hours."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

from threadtone.core.batches import batched
from threadtone.core.names import name_key
from threadtone.core.subjects import Rules, Subject

revision = "0010"
down_revision = "0009"

_NAMES = ("about", "compared_to")
_QUEUE = "INSERT INTO stale (comment_pk) SELECT comment_pk FROM {} WHERE {} EXCEPT SELECT comment_pk FROM stale"


def upgrade() -> None:
    rules, renamed = _rekey_subjects()
    spelt = op.get_bind().execute(sa.text("SELECT DISTINCT key, subject_key FROM spellings"))
    moved = {key for key, subject_key in spelt if rules.subject_of(key) != subject_key} | set(renamed)
    for name in _NAMES:
        moved |= _rekey_opinions(name)

    _with_keys(_QUEUE.format("mentions", "subject_key IN :keys"), renamed)
    # The recount takes a mention with no spelling to have added none, and so builds these names' rows anew.
    for name in _NAMES:
        _with_keys(_QUEUE.format("mentions", f"{name}_key IN :keys"), moved)
        _with_keys(f"UPDATE mentions SET {name} = NULL WHERE {name}_key IN :keys", moved)
    _with_keys("DELETE FROM spellings WHERE key IN :keys", moved)
    _with_keys("DELETE FROM subjects WHERE key IN :keys AND NOT declared", moved)

    bounds = {"first": datetime(1981, 1, 1, tzinfo=UTC), "last": datetime.now(UTC) + timedelta(days=1)}
    incredible = sa.text(_QUEUE.format("stances", "hour IS NOT NULL AND created_at NOT BETWEEN :first AND :last"))
    op.execute(incredible.bindparams(*(sa.bindparam(*each, type_=sa.DateTime(True)) for each in bounds.items())))


def _rekey_subjects() -> tuple[Rules, list[str]]:
    """Gives the declared subjects, and the old keys of those that have a new one."""
    declared = sa.text("SELECT key, name, patterns, exclusions, parent_key FROM subjects WHERE declared")
    rows = op.get_bind().execute(declared.columns(patterns=sa.JSON, exclusions=sa.JSON)).all()
    keys = {row.key: name_key(row.name) for row in rows}
    renamed = [{"old": old, "new": new} for old, new in keys.items() if old != new]
    for column in ("key", "parent_key", "family"):
        _for_each(f"UPDATE subjects SET {column} = :new WHERE {column} = :old", renamed)
    _for_each("UPDATE thread_subjects SET subject_key = :new WHERE subject_key = :old", renamed)
    subjects = (Subject(row.name, tuple(row.patterns), tuple(row.exclusions), keys.get(row.parent_key)) for row in rows)
    return Rules(subjects), [each["old"] for each in renamed]


def _rekey_opinions(name: str) -> set[str]:
    """Gives the old keys of the names that have a new one."""
    named = sa.text(f"SELECT pk, {name}, {name}_key FROM opinions WHERE {name} IS NOT NULL")
    rows = op.get_bind().execute(named.execution_options(yield_per=10_000))
    changes = [{"pk": pk, "old": old, "new": new} for pk, text, old in rows if (new := name_key(text)) != old]
    _for_each(f"UPDATE opinions SET {name}_key = :new WHERE pk = :pk", changes)
    return {each["old"] for each in changes}


def _for_each(statement: str, rows: list[dict[str, str]]) -> None:
    if rows:
        op.get_bind().execute(sa.text(statement), rows)


def _with_keys(statement: str, keys: Iterable[str]) -> None:
    # Both databases limit the parameters of one statement.
    for some in batched(keys, 10_000):
        op.execute(sa.text(statement).bindparams(sa.bindparam("keys", some, expanding=True)))
