"""How many of a comment's counted stances a better reader can be expected to change."""

from collections.abc import Collection, Sequence
from typing import Final

from sqlalchemy import Connection, select

from ...core.analysis import POLARITIES
from ..db.audit_tables import stance_labels
from ..db.sql import among
from ..db.subject_tables import stances
from ..db.tables import name_stances, results

_PRIOR_COMMENTS: Final = 5

_CHANCES = (
    select(results.c.comment_pk, *name_stances.c["name_key", *POLARITIES])
    .join_from(results, name_stances)
    .where(among(results.c.comment_pk, "pks"), results.c.is_current)
)
_COUNTED = select(*stances.c["comment_pk", "subject_key", "confidence"]).where(among(stances.c.comment_pk, "pks"))
_LABELLED = select(*stance_labels.c["comment_pk", "subject_key"]).where(
    among(stance_labels.c.comment_pk, "pks"), stance_labels.c.is_current
)


def most_doubted(connection: Connection, pks: Sequence[int], keys: Collection[str], *, again: bool) -> list[int]:
    return list(pks)
