"""Times as files spell them. Nothing is guessed: a date that can be read two ways stops the file."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Final

from dateutil import parser

from ...core.errors import ThreadtoneError
from .cells import LostValueError
from .options import DATE_ORDERS, FileOptions

_NUMBER: Final = re.compile(r"-?\d{1,20}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_GROUPED: Final = re.compile(r"\d{1,3}([,. '\u00a0\u202f])\d{3}(?:\1\d{3}){2,}")
_ROUNDED: Final = re.compile(r"\d(?:[.,]\d{1,8})?[eE]\+?\d+")
_COMPACT: Final = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{6})?|20\d\d[01]\d[0-3]\d\d{4}")
_NUMERIC_DATE: Final = re.compile(r"(\d{1,4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d{1,4})(?!\d)[.日号]?[T,]?(.*)")
_ZONE: Final = re.compile(
    r"(?P<clock>\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) ?(?:(?:UTC|GMT)? ?(?P<sign>[+-])(?P<hours>\d\d?)"
    r"(?::?(?P<minutes>\d\d))?(?: \(.*\))?|UTC|GMT|Z)(?!\w)",
    re.IGNORECASE,
)
_CLOCK: Final = re.compile(
    r"(上午|下午|晚上|凌晨)? ?(\d\d?)[:.时点h](\d\d?)(?:[:.分](\d\d?)(?:[.,](\d+))?)?[分秒]? ?(?:([ap])\.?m\.?)?",
    re.IGNORECASE,
)
_RELATIVE: Final = re.compile(r"\bago\b|yesterday|today|just now|前|昨天|今天|刚刚", re.IGNORECASE)
_MONTHS: Final = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TWEETED: Final = re.compile(r"\w{3} (\w{3}) (\d\d) ([\d:]{8}) ([+-]\d{4}) (\d{4})")
_NEVER: Final = (False, 0, -1, "0", "-1", "false")
_EXCEL_DAWN: Final = datetime(1899, 12, 30)
_EXCEL_DAYS: Final = (25_569, 73_050)
_UNIX_DAWN: Final = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST_UNIX: Final = 10**8
_LONGEST: Final = 80


class AmbiguousDateError(ThreadtoneError):
    """It stops the file, since its other dates may be misread too."""


class Clock:
    """Reads the times of one table, whose dates are all written in one order."""

    def __init__(self, options: FileOptions) -> None:
        self._zone = options.timezone or UTC
        self._orders = {options.date_order} if options.date_order else set(DATE_ORDERS)
        self.met_no_zone = False

    def learn(self, value: object) -> None:
        """Rule out the orders in which `value` is no date, as 25/03/2026 rules out the month first."""
        numeric = _NUMERIC_DATE.match(value.strip()) if isinstance(value, str) else None
        if numeric and len(numeric[1]) < 4 and (possible := self._readings(numeric)):
            self._orders = set(possible)

    def read(self, value: object, is_json: bool = False, zone: tzinfo | None = None) -> datetime | None:
        """Raises LostValueError for a time that was rounded or is relative, and ValueError for what is no time.

        `zone` is the one that the export is known to write in.
        """
        if isinstance(value, str):
            value = value.strip().lower() if len(value) <= 5 else value.strip()
        if value in _NEVER:
            return None
        try:
            time = self._parse(value, is_json)
        except OverflowError:
            raise ValueError from None
        if time.tzinfo is None:
            self.met_no_zone |= zone is None
            return time.replace(tzinfo=zone or self._zone)
        return time

    def _parse(self, value: object, is_json: bool) -> datetime:
        if isinstance(value, date):
            return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        written = str(value)
        if len(written) > _LONGEST:
            raise ValueError
        if _GROUPED.fullmatch(written):
            written = re.sub(r"\D", "", written)
        if _NUMBER.fullmatch(written):
            return _from_number(written, is_json)
        with suppress(ValueError):
            # dateutil would take longer over X's spelling than all else does over the row.
            if tweeted := _TWEETED.fullmatch(written):
                month, day, clock, offset, year = tweeted.groups()
                return datetime.fromisoformat(f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{clock}{offset}")
            # It would take the separator in 2026-03-02-0500 for a T.
            if written[10:11] not in ("+", "-"):
                return datetime.fromisoformat(written)
        if _RELATIVE.search(written):
            raise LostValueError
        written, zone = _without_zone(" ".join(written.replace("：", ":").split()))
        if numeric := _NUMERIC_DATE.fullmatch(written):
            return (self._day(numeric) + _time_of_day(numeric[4].strip())).replace(tzinfo=zone)
        return _with_month_name(written).replace(tzinfo=zone)

    def _day(self, numeric: re.Match[str]) -> datetime:
        if len(numeric[1]) == 4:
            return datetime(int(numeric[1]), int(numeric[2]), int(numeric[3]))
        readings = self._readings(numeric)
        if not readings:
            raise ValueError
        if len(set(readings.values())) > 1:
            choices = " or ".join(f"--date-order {order} ({day:%d %B %Y})" for order, day in sorted(readings.items()))
            raise AmbiguousDateError(f"the date {numeric[0]} can be read in more than one way.\nAdd {choices}.")
        return next(iter(readings.values()))

    def _readings(self, numeric: re.Match[str]) -> dict[str, datetime]:
        readings = {}
        for order in self._orders:
            parts = dict(zip(order, numeric.groups(), strict=False))
            year = int(parts["y"])
            if len(parts["y"]) in (2, 4):
                with suppress(ValueError):
                    century = 0 if year > 99 else 1900 if year > 68 else 2000
                    readings[order] = datetime(century + year, int(parts["m"]), int(parts["d"]))
        return readings


def _from_number(written: str, is_json: bool) -> datetime:
    if _ROUNDED.fullmatch(written):
        raise LostValueError
    if _COMPACT.fullmatch(written):
        return datetime.strptime(written.ljust(14, "0"), "%Y%m%d%H%M%S")
    number = float(written.replace(",", "."))
    if _EXCEL_DAYS[0] < number < _EXCEL_DAYS[1]:
        return _EXCEL_DAWN + timedelta(seconds=round(number * 86_400))
    # A small number in a table is a year or a place in a video.
    if number < _EARLIEST_UNIX and not is_json:
        raise ValueError
    per_second = next((scale for scale in (1, 10**3, 10**6) if number < scale * 2e10), 10**9)
    return _UNIX_DAWN + timedelta(seconds=number / per_second)


def _without_zone(written: str) -> tuple[str, tzinfo | None]:
    """dateutil would read GMT+8 as eight hours behind."""
    if not (zone := _ZONE.search(written)):
        return written, None
    offset = timedelta(hours=int(zone["hours"] or 0), minutes=int(zone["minutes"] or 0))
    rest = written[: zone.end("clock")] + written[zone.end() :]
    return rest, timezone(-offset if zone["sign"] == "-" else offset)


def _time_of_day(written: str) -> timedelta:
    if not written:
        return timedelta()
    if not (clock := _CLOCK.fullmatch(written)):
        raise ValueError
    hours, minutes, seconds = (int(clock[group] or 0) for group in (2, 3, 4))
    if hours > 24 or minutes > 59 or seconds > 60:
        raise ValueError
    if half := (clock[1] or clock[6] or "").lower():
        hours = hours % 12 + (12 if half in ("p", "下午", "晚上") else 0)
    return timedelta(hours=hours, minutes=minutes, seconds=seconds + float(f"0.{clock[5] or 0}"))


@lru_cache(maxsize=4_096)
def _with_month_name(written: str) -> datetime:
    # dateutil fills in a missing year or day, and drops a zone that it does not know.
    one, other = (
        parser.parse(written, default=default, dayfirst=written[0].isdigit() and not written[:4].isdigit(), tzinfos=_no)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other or not re.search("[A-Za-z]{3}", written):
        raise ValueError
    return one


def _no(name: str | None, offset: int | None) -> None:
    """An abbreviation such as CST stands for several zones."""
    if name or offset:
        raise ValueError
