"""The zone in which days and hours are counted."""

from sqlalchemy import delete, insert, select

from ..db.database import Database
from ..db.subject_tables import stances
from ..db.tables import meta
from .recount import finish_recount, mark_stale, time_zone


def set_time_zone(db: Database, zone: str | None) -> None:
    """Count days and hours in this zone from now on, and again for all that is stored. None changes nothing."""
    with db.read() as connection:
        if zone in (None, time_zone(connection).key):
            return
    with db.write() as connection:
        connection.execute(delete(meta).filter_by(name="time_zone"))
        connection.execute(insert(meta).values(name="time_zone", value=zone))
        mark_stale(connection, select(stances.c.comment_pk))
    finish_recount(db)
