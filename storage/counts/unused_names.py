"""With no subject declared, the judge is asked about names from the comments. Such a name goes when they do."""

from collections.abc import Collection

from sqlalchemy import Connection, delete

from ..db.audit_tables import audit_draws, audit_frame, audit_picks, stance_labels
from ..db.sql import among


def forget_names(connection: Connection, keys: Collection[str]) -> None:
    """`keys` are of undeclared names that no comment uses any more, so nothing is counted for them."""
    if not keys:
        return
    unmet = delete(stance_labels).filter_by(source="judge", stance="none")
    for statement in (unmet, *map(delete, (audit_picks, audit_frame, audit_draws))):
        connection.execute(statement.where(among(statement.table.c.subject_key, "keys")), {"keys": keys})
