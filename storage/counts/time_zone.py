"""The zone in which days and hours are counted."""

import logging

from sqlalchemy import delete, insert, select

from ..db.database import Database
from ..db.schema import read_meta
from ..db.subject_tables import stances
from ..db.tables import comments, meta
from .recount import finish_recount, mark_stale, time_zone


def set_time_zone(db: Database, zone: str) -> None:
    """Count days and hours in this zone from now on, and again for all that is stored. Safe to repeat."""
    with db.write() as connection:
        if zone != time_zone(connection).key:
            mark_stale(connection, select(stances.c.comment_pk))
        connection.execute(delete(meta).filter_by(name="time_zone"))
        connection.execute(insert(meta).values(name="time_zone", value=zone))
    finish_recount(db)


def offer_time_zone(db: Database, zone: str, *, may_adopt: bool) -> None:
    """Only a database with no zone and no comments takes it. Others count everyone's days, and keep their own."""
    with db.read() as connection:
        kept = time_zone(connection).key
        is_new = (
            read_meta(connection, "time_zone") is None and connection.scalar(select(comments.c.pk).limit(1)) is None
        )
    if zone == kept:
        return
    if may_adopt and is_new:
        set_time_zone(db, zone)
    else:
        logging.getLogger(__name__).warning(
            "This database counts its days in %s, not in %s. To change that for everyone, run: threadtone time-zone %s",
            *(kept, zone, zone),
        )
