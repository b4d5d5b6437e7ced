"""A search for the command line and for Python. It finds what the dashboard's page finds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..core.errors import ThreadtoneError
from ..core.search import parse_search
from ..storage.db.database import Database
from ..storage.searches import SavedSearch, saved_searches
from .cards import load_cards
from .counting.listing import newest
from .counting.scope import scope_from
from .counting.selection import selecting
from .counting.totals import Count, count_comments, totals
from .subjects import find_subject

_FIELDS = ("platform", "id", "parent_id", "community", "created_at", "url", "title", "text")


@dataclass(frozen=True, slots=True)
class Matches:
    total: int
    """How many comments fit, whatever the limit."""
    comments: list[dict[str, Any]]
    """The newest first."""


def search_comments(
    db: Database,
    words: str,
    limit: int,
    subject: str | None = None,
    platform: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Matches:
    if not parse_search(words):
        raise ThreadtoneError("Say what to search for, such as: kettle leak*")
    if not 0 <= limit < 2**31:
        raise ThreadtoneError(f"The limit is {limit:,}. Give how many comments to list, or 0 for only their number.")
    scope = scope_from(q=words, subject=subject, platform=platform, since=since, until=until)
    with selecting(db, scope) as selection:
        if subject:
            find_subject(selection.connection, subject)
        cards = load_cards(selection.connection, newest(selection, limit))
        found = [{name: getattr(card, name) for name in _FIELDS} | {"thread": card.thread_id} for card in cards]
        return Matches(count_comments(selection), found)


def count_saved(
    db: Database, subject: str | None, since: datetime | None, until: datetime | None
) -> dict[SavedSearch, Count]:
    """The whole comments that each saved search finds, or their stances on a subject."""
    with selecting(db, scope_from(since=since, until=until)) as selection:
        connection = selection.connection
        counted = selection.about(find_subject(connection, subject)[0]) if subject else selection
        return {each: totals(counted.narrowed(saved=each.name)) for each in saved_searches(connection).values()}
