"""Opening the database that the settings name."""

from ..core.settings import Settings
from .database import Database
from .subjects import set_time_zone


def database_from(settings: Settings, *, create: bool = True) -> Database:
    """Its days are those of the settings' time zone, if they give one."""
    database = Database(settings.db, author_names=settings.author_names, create=create)
    try:
        set_time_zone(database, settings.time_zone)
    except BaseException:
        database.close()
        raise
    return database
