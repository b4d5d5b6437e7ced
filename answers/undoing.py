"""Taking back one change to subjects or topics, and leaving alone whatever else was changed since."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Final

from sqlalchemy import Connection, select

from ..core.conflicts import ConflictError
from ..storage.counts.recount import finish_recount, load_rules
from ..storage.counts.themes import Changes
from ..storage.db.database import Database
from ..storage.db.subject_tables import thread_subjects

CHANGED_SINCE: Final = "This was changed again meanwhile, so nothing was undone."

Said = dict[str, dict[Any, Any]]
"""What users have said, by its kind and then by its key."""


@dataclass(slots=True)
class Change:
    """What one transaction altered. A value is None where nothing was said."""

    before: Said = field(default_factory=dict)
    after: Said = field(default_factory=dict)

    def restored(self, connection: Connection) -> Said:
        """All that is said now, but with this change taken back."""
        now = _said(connection)
        if any(now[kind].get(key) != value for kind, each in self.after.items() for key, value in each.items()):
            raise ConflictError(CHANGED_SINCE)
        return {kind: {k: v for k, v in (now[kind] | self.before[kind]).items() if v is not None} for kind in now}


@contextmanager
def changing(db: Database, change: Change | None = None) -> Iterator[Connection]:
    """A transaction that is noted in `change`, and after which the counts are brought up to date."""
    with db.write() as connection:
        before = _said(connection) if change else {}
        yield connection
        if change:
            for kind, now in _said(connection).items():
                keys = [key for key in before[kind] | now if before[kind].get(key) != now.get(key)]
                change.before[kind], change.after[kind] = (
                    {k: each.get(k) for k in keys} for each in (before[kind], now)
                )
    finish_recount(db)


def _said(connection: Connection) -> Said:
    rules, defaults = load_rules(connection), connection.execute(select(thread_subjects))
    return {
        "subjects": rules.declared,
        "ignored": rules.ignored,
        "defaults": {(row.platform, row.thread_id): row.subject_key for row in defaults},
        # The label of a topic that the model named follows the counts, and is nobody's word.
        "topics": {
            pk: {name: getattr(row, name) for name in ("name", "joined_pk", "key", "keywords", "examples")}
            | ({} if row.key else {"label": row.label})
            for pk, row in Changes(connection).rows.items()
        },
    }
