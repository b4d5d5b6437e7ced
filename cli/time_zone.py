"""`threadtone time-zone`: show or change the zone in which days and hours are counted."""

from typing import Annotated

import typer

from .options import DbOption, open_database, settings_from
from .terminal import say

commands = typer.Typer()


@commands.command()
def time_zone(
    zone: Annotated[str | None, typer.Argument(help="A zone such as Europe/Berlin or Asia/Shanghai.")] = None,
    db: DbOption = None,
) -> None:
    """Print the time zone of the database's days and hours, or change it for everyone who uses that database."""
    from ..storage.counts import recount
    from ..storage.counts.time_zone import set_time_zone

    settings = settings_from(db=db, time_zone=zone)
    with open_database(settings.model_copy(update={"time_zone": None}), create=bool(zone)) as database:
        if zone:
            set_time_zone(database, zone)
        with database.read() as connection:
            say(recount.time_zone(connection).key)
