"""What a user may say about the files to read."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Final, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...core.comments import MAX_LABEL_LENGTH
from ...core.errors import ThreadtoneError
from ...core.settings.files import Column, Markup, Preset

FIELDS: Final[tuple[Column, ...]] = get_args(Column)
MARKUPS: Final = get_args(Markup)
DATE_ORDERS: Final = ("dmy", "mdy", "ymd")

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class FileOptions:
    """Each is the flag of the same name. A bad one raises ThreadtoneError."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Each field's column or JMESPath. An empty name says that the file has none."""
    keep: Sequence[str] = ()
    tag: str | None = None
    platform: str | None = None
    thread: str | None = None
    encoding: str = "utf-8"
    markup: str | None = None
    sheets: Sequence[str] = ()
    timezone: tzinfo | None = None
    date_order: str | None = None
    presets: Mapping[str, Preset] = field(default_factory=dict)
    """Those of the settings."""

    def __post_init__(self) -> None:
        for name in self.columns:
            _choose("The field of --column", name, FIELDS)
        _choose("--markup", self.markup, MARKUPS)
        _choose("--date-order", self.date_order, DATE_ORDERS)
        if max(len(self.tag or ""), len(self.platform or "")) > MAX_LABEL_LENGTH:
            raise ThreadtoneError(f"--tag and --platform take at most {MAX_LABEL_LENGTH} characters. Shorten it.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, ValueError):
            raise ThreadtoneError(
                f"--encoding {self.encoding} is not known. Usual ones are utf-8, gb18030, cp1252 and utf-16."
            ) from None


def columns_from(pairs: Sequence[str]) -> dict[str, str]:
    """Read each `FIELD=COLUMN`."""
    for pair in pairs:
        if "=" not in pair:
            raise ThreadtoneError(f"--column {pair} names no field. Write it like --column text={pair}.")
    return {name.strip().lower(): column for name, _, column in (pair.partition("=") for pair in pairs)}


def zone_from(name: str) -> tzinfo:
    """A zone by its name or its offset."""
    try:
        if offset := _OFFSET.fullmatch(name):
            sign = -1 if offset[1] == "-" else 1
            return timezone(sign * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ThreadtoneError(f"--timezone {name} is not known. Write it like Asia/Shanghai or +08:00.") from None


def _choose(what: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise ThreadtoneError(f"{what} cannot be {value!r}. Choose one of: {', '.join(choices)}.")
