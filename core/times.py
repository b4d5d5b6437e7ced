"""Ages such as `30d`, and dates, as users write them in flags and settings."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Final

from .errors import ThreadtoneError

_AGE: Final = re.compile(r"([0-9]{1,5}) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?|y|years?)")
_MINUTES: Final = {"y": 365 * 1_440, "w": 7 * 1_440, "d": 1_440, "h": 60, "m": 1}
EARLIEST_CREDIBLE: Final = datetime(1981, 1, 1, tzinfo=UTC)
_CLOCK_SLACK: Final = timedelta(days=1)
"""A local time that was read as UTC can be up to 14 hours ahead."""


def is_credible(time: datetime) -> bool:
    """False for what exports write for "unknown", such as 1970 or the year 1, and for a time that is yet to come."""
    return EARLIEST_CREDIBLE <= time <= latest_credible()


def latest_credible() -> datetime:
    return datetime.now(UTC) + _CLOCK_SLACK


def age_from(written: str, units: str = "mhdwy") -> timedelta | None:
    """None unless it is a number and one of `units`."""
    match = _AGE.fullmatch(written.strip().lower())
    # In capitals, M is how many tools write a month.
    if not match or match[2][0] not in units or written.strip().endswith("M"):
        return None
    return timedelta(minutes=int(match[1]) * _MINUTES[match[2][0]])


def in_words(span: timedelta) -> str:
    """As `age_from` reads it."""
    return next(f"{span // size}{unit}" for unit in "dhm" if not span % (size := timedelta(minutes=_MINUTES[unit])))


def moment_from(flag: str, written: str | None, zone: tzinfo = UTC, units: str = "mhdwy") -> datetime | None:
    """An age before now, or an ISO date or time, which is in `zone` unless it names another."""
    if written is None:
        return None
    try:
        age = age_from(written, units)
        time = datetime.fromisoformat(written.strip()) if age is None else datetime.now(UTC) - age
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise ThreadtoneError(
            f"{flag} {written!r} is no date or age. Write 2026-03-02, 2026-03-02T09:00+08:00, 12h, 30d or 8w."
        ) from None


def period_from(since: str | None, until: str | None, zone: tzinfo = UTC) -> tuple[datetime | None, datetime | None]:
    start, end = moment_from("--since", since, zone), moment_from("--until", until, zone)
    if start and end and start >= end:
        raise ThreadtoneError("--since must be earlier than --until. For one day, give the next day as --until.")
    return start, end
