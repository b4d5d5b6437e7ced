"""Opening the database that the settings name."""

from ..core.settings import Settings
from .counts.recount import finish_recount
from .counts.time_zone import set_time_zone
from .db.database import Database


def database_from(settings: Settings, *, create: bool = True) -> Database:
    """Its days are those of the settings' time zone, if they give one."""
    database = Database(settings.db, author_names=settings.author_names, create=create)
    try:
        if database.migrated:
            finish_recount(database)
        set_time_zone(database, settings.time_zone)
    except BaseException:
        database.close()
        raise
    return database
