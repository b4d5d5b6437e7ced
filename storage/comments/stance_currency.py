"""Which stance labels are current. One is kept through edits of its comment, and erased with it."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, func, select, update

from ..db.audit_tables import audit_frame, audit_picks, stance_labels
from ..db.sql import among
from ..db.tables import comments

_rival = stance_labels.alias()
_BEST = (
    select(_rival.c.pk)
    .join(comments, comments.c.pk == _rival.c.comment_pk)
    .where(_rival.c.comment_pk == stance_labels.c.comment_pk, _rival.c.subject_key == stance_labels.c.subject_key)
    .where(_rival.c.text == comments.c.text, ~comments.c.deleted)
    .order_by((_rival.c.source == "person").desc(), _rival.c.pk.desc())
    .limit(1)
    .scalar_subquery()
)
_CHOOSE = (
    update(stance_labels)
    .where(among(stance_labels.c.comment_pk, "pks"))
    .values(is_current=stance_labels.c.pk == func.coalesce(_BEST, 0))
)


def choose_current_stances(connection: Connection, pks: Collection[int]) -> None:
    """Call after a change of these comments' texts or stance labels, and before their recount."""
    connection.execute(_CHOOSE, {"pks": pks})


def erase_stances(connection: Connection, pks: Collection[int]) -> None:
    for table in (stance_labels, audit_picks, audit_frame):
        connection.execute(delete(table).where(among(table.c.comment_pk, "pks")), {"pks": pks})
