"""Numbers and times in words, alike in reports, pages and messages."""

import re
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Final

_BLANKS: Final = re.compile("[\\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def flat(text: str) -> str:
    """On one line, and without the marks that would reorder the words after it."""
    return _BLANKS.sub(" ", text)


def signed(net: float | None) -> str:
    """Net sentiment, from −100 to +100."""
    return "–" if net is None else f"{round(net * 100):+}".replace("-", "−").replace("+0", "0")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole else "–"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"


def when(moment: datetime) -> str:
    """Midnight goes by its day alone."""
    return day(moment) + f", {moment:%H:%M}" * (moment.time() != time())


def span(since: datetime, until: datetime) -> str:
    """`until` is the first moment after it. Whole days are named from the first to the last."""
    if since.time() == until.time() == time():
        return " to ".join(dict.fromkeys(map(day, (since, until - timedelta(days=1)))))
    end = f"{until:%H:%M}" if until.date() == since.date() else f"{day(until)}, {until:%H:%M}"
    return f"{day(since)}, {since:%H:%M} to {end}"


def shortened(text: str, length: int = 110) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def capitalized(name: str) -> str:
    """A name such as iPhone keeps its own capitals."""
    return name.capitalize() if name.islower() else name
