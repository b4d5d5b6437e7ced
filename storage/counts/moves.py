"""From a change in the uses of names to the families, and to the comments that those then file differently."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Final

from sqlalchemy import Connection, exists, select, union

from ...core.subjects import Rules
from ..db.audit_tables import stance_labels
from ..db.locks import is_alone, require_alone
from ..db.sql import among
from ..db.subject_tables import mentions, stale
from .candidates import SWAYED
from .filing import Families
from .grouping import follow_uses
from .labelled import LABELLED
from .name_uses import USING, Usage, count_usage
from .queues import queue_all
from .spellings import refile_spellings
from .unused_names import forget_names

MOVED_AT_ONCE: Final = 500
"""If a change takes more comments to another subject, they are left to the background, and its writer goes on."""

_affected = union(
    USING,
    SWAYED,
    LABELLED.where(among(stance_labels.c.subject_key, "keys")),
    select(mentions.c.comment_pk).where(among(mentions.c.subject_key, "keys"), mentions.c.compared_to_key != ""),
).subquery()
AFFECTED: Final = select(_affected)
"""The comments to recount when the names with these `keys` move to another subject, or get another maker."""
_UNQUEUED = AFFECTED.where(~exists().where(stale.c.comment_pk == _affected.c.comment_pk))


@dataclass(slots=True)
class Moved:
    subjects: dict[str, str] = field(default_factory=dict)
    """By the key of each name whose comments need a recount, the subject that it has now."""
    swaying: set[str] = field(default_factory=set)
    """Those of the keys that have entered or left a declared subject."""

    def regroup(
        self,
        connection: Connection,
        stored: Families,
        rules: Rules,
        usages: Collection[Usage],
        *,
        erasing: bool = False,
    ) -> None:
        """Count these uses. The caller runs alone, or holds `FAMILIES`."""
        changes = count_usage(connection, usages)
        unused = {key for key, name in changes.names.items() if not name} - rules.declared.keys()
        forget_names(connection, unused)
        moves = follow_uses(connection, stored, rules, changes)
        if erasing and any(was in unused and key not in unused for key, was in moves.items()):
            # Comments in other threads are filed under the name that is being erased.
            require_alone(connection)
        stored.load(moves)
        self.subjects |= {key: rules.subject_of(key) for key in moves}
        self.swaying |= {key for key, was in moves.items() if rules.declared.keys() & {was, self.subjects[key]}}

    def follow(self, connection: Connection, besides: int = 0) -> set[int]:
        """The comments to recount at once. Many more than `besides` are queued instead."""
        if not self.subjects:
            return set()
        refile_spellings(connection, self.subjects)
        most, chosen = besides + MOVED_AT_ONCE, {"keys": self.subjects, "swaying": self.swaying}
        affected = set(connection.scalars((AFFECTED if is_alone(connection) else _UNQUEUED).limit(most + 1), chosen))
        if len(affected) <= most:
            return affected
        queue_all(connection, AFFECTED, chosen)
        return set()
