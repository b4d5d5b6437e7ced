"""With no subject declared, the judge is asked about names from the comments. Such a name goes when they do."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, or_, select, true

from ..db.audit_tables import audit_draws, audit_frame, audit_picks, stance_labels
from ..db.locks import require_alone
from ..db.sql import among

_IS_UNMET = (stance_labels.c.source == "judge") & (stance_labels.c.stance == "none")
_NAMED = {
    table: among(table.c.subject_key, "keys") & (_IS_UNMET if table is stance_labels else true())
    for table in (stance_labels, audit_picks, audit_frame, audit_draws)
}
_HAS_ANY = select(or_(*(exists().select_from(table).where(named) for table, named in _NAMED.items())))


def forget_names(connection: Connection, keys: Collection[str]) -> None:
    """`keys` are of undeclared names that no comment uses any more, so nothing is counted for them."""
    if keys and connection.scalar(_HAS_ANY, {"keys": keys}):
        # These rows are not derived, and a batch may be changing them.
        require_alone(connection)
        for table, named in _NAMED.items():
            connection.execute(delete(table).where(named), {"keys": keys})
