"""The options `--since` and `--until` of the commands that read the database."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.times import period_from

if TYPE_CHECKING:
    from ..storage.db.database import Database

Since = Annotated[str | None, typer.Option(help="From this date, time or age on.", metavar="DATE")]
Until = Annotated[str | None, typer.Option(help="Before this date, time or age.", metavar="DATE")]


def period_of(database: "Database", since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    from ..storage.counts.recount import time_zone

    with database.read() as connection:
        return period_from(since, until, time_zone(connection))
