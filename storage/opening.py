"""Opening the database that the settings name."""

from ..core.settings import Settings
from .counts.recount import finish_recount
from .counts.time_zone import offer_time_zone
from .db.database import Database


def database_from(settings: Settings, *, create: bool = True) -> Database:
    """Without `create`, nothing in it changes, unless an older release wrote it and it must be migrated."""
    database = Database(settings.db, project=settings.project, author_names=settings.author_names, create=create)
    try:
        if database.migrated:
            finish_recount(database)
        if settings.time_zone:
            offer_time_zone(database, settings.time_zone, may_adopt=create)
    except BaseException:
        database.close()
        raise
    return database
