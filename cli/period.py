"""The options `--since` and `--until` of the commands that read the database."""

from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ThreadtoneError

if TYPE_CHECKING:
    from ..storage.db.database import Database

Since = Annotated[str | None, typer.Option(help="From this date or time on.", metavar="DATE")]
Until = Annotated[str | None, typer.Option(help="Before this date or time.", metavar="DATE")]


def period_of(database: "Database", since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    from ..storage.counts.recount import time_zone

    with database.read() as connection:
        zone = time_zone(connection)
    start, end = _time("--since", since, zone), _time("--until", until, zone)
    if start and end and start >= end:
        raise ThreadtoneError("--until must be later than --since. For one day, give the next as --until.")
    return start, end


def _time(flag: str, written: str | None, zone: tzinfo) -> datetime | None:
    """In `zone`, so that its date is the day that the views count it in."""
    if written is None:
        return None
    try:
        time = datetime.fromisoformat(written)
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise ThreadtoneError(f"{flag} {written!r} is no date. Write 2026-03-02 or 2026-03-02T09:00+08:00.") from None
