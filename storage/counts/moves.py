"""From a change in the uses of names to the families, and to the comments that those then file differently."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Final

from sqlalchemy import Connection, exists, select, union

from ...core.subjects import Rules
from ..db.audit_tables import stance_labels
from ..db.family_tables import name_uses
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

_COMPARING = select(mentions.c.comment_pk).where(mentions.c.compared_to_key != "")
_affected = union(
    USING,
    SWAYED,
    LABELLED.where(among(stance_labels.c.subject_key, "keys")),
    _COMPARING.where(among(mentions.c.subject_key, "remade")),
    select(name_uses.c.comment_pk).where(
        among(name_uses.c.key, "remade"),
        _COMPARING.where(mentions.c.comment_pk == name_uses.c.comment_pk).limit(1).scalar_subquery().is_not(None),
    ),
).subquery()
AFFECTED: Final = select(_affected)
"""The comments to recount when the names with these `keys` move to another subject, and those in `remade` may have
other rivals."""
_UNQUEUED = AFFECTED.where(~exists().where(stale.c.comment_pk == _affected.c.comment_pk))


@dataclass(slots=True)
class Moved:
    subjects: dict[str, str] = field(default_factory=dict)
    """By the key of each name that has moved, the subject that it has now."""
    remade: set[str] = field(default_factory=set)
    """Those keys, and the names whose subject has another maker. That matters only to comparisons."""
    swaying: set[str] = field(default_factory=set)
    """The names that have entered or left a declared subject."""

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
        went = {key: now for key, was in moves.items() if (now := rules.subject_of(key)) != was}
        self.subjects |= went
        self.remade.update(moves)
        self.swaying |= {key for key, now in went.items() if rules.declared.keys() & {moves[key], now}}

    def follow(self, connection: Connection, besides: int = 0) -> set[int]:
        """The comments to recount at once. Many more than `besides` are queued instead."""
        if not self.remade:
            return set()
        refile_spellings(connection, self.subjects)
        most, chosen = besides + MOVED_AT_ONCE, {"keys": self.subjects, "swaying": self.swaying, "remade": self.remade}
        affected = set(connection.scalars((AFFECTED if is_alone(connection) else _UNQUEUED).limit(most + 1), chosen))
        if len(affected) <= most:
            return affected
        queue_all(connection, AFFECTED, chosen)
        return set()
