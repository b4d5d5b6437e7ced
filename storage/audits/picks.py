"""The drawn comments that still await an answer."""

from typing import Final, NamedTuple

from sqlalchemy import Connection, exists, select

from ..db.audit_tables import audit_picks, stance_labels
from ..db.subject_tables import subjects
from ..db.tables import comments

IS_ANSWERED: Final = exists().where(
    stance_labels.c.comment_pk == audit_picks.c.comment_pk,
    stance_labels.c.subject_key == audit_picks.c.subject_key,
    stance_labels.c.is_current,
)
PICKS: Final = (
    select(audit_picks.c.comment_pk, *comments.c["platform", "id"], subjects.c.name, audit_picks.c.subject_key)
    .join_from(audit_picks, comments)
    .join(subjects, subjects.c.key == audit_picks.c.subject_key)
    .where(~comments.c.deleted)
    .order_by(*audit_picks.c["draw_pk", "place"])
)


class Pick(NamedTuple):
    comment_pk: int
    platform: str
    id: str
    subject: str
    subject_key: str


def unanswered(connection: Connection, subject_key: str | None = None, limit: int | None = None) -> list[Pick]:
    """Of one subject or of all, oldest draw first. A draw's order is random, so any first part of it is a fair one."""
    chosen = PICKS if subject_key is None else PICKS.where(audit_picks.c.subject_key == subject_key)
    return list(map(Pick._make, connection.execute(chosen.where(~IS_ANSWERED).limit(limit))))
