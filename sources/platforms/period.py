"""`--since` and `--until`."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Final

from ...core.comments import Comment, Unreadable
from ...core.errors import ThreadtoneError
from .source import Query

_UNITS: Final = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(flag: str, text: str | None) -> datetime | None:
    """An ISO date or time, in UTC unless it names a zone, or an age such as `12h`."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ThreadtoneError(
            f"{flag} {text} is not a time. Write 2026-01-31, 2026-01-31T18:00+08:00, or an age: 30m, 12h, 7d, 2w."
        ) from None


def within(items: Sequence[Comment | Unreadable], query: Query) -> list[Comment | Unreadable]:
    """The comments written in the query's period, with the posts and parents that they answer, and all deletions."""
    comments = {item.id: item for item in items if isinstance(item, Comment)}
    kept: set[str] = set()
    waiting = [id_ for id_, comment in comments.items() if not comment.deleted and _inside(comment.created_at, query)]
    while waiting:
        if (id_ := waiting.pop()) in comments and id_ not in kept:
            kept.add(id_)
            waiting += filter(None, (comments[id_].parent_id, comments[id_].thread_id))
    return [item for item in items if isinstance(item, Unreadable) or item.deleted or item.id in kept]


def _inside(time: datetime | None, query: Query) -> bool:
    return not time or not ((query.since and time < query.since) or (query.until and time >= query.until))
