"""Rows that are exported as those of a view are, but that SQL alone cannot give."""

from collections.abc import Callable, Iterator
from datetime import UTC
from itertools import groupby
from typing import Any, Final, NamedTuple

from sqlalchemy import select

from ...core.series import FEWEST
from ...storage.db.subject_tables import WHOLE, tally_subjects
from ...storage.searches import find_search, saved_searches
from ..cards import subject_names
from ..counting.selection import Selection
from ..counting.totals import Count
from ..counting.trends import by_hour
from ..turns import explain, find_turns

_LARGE = select(tally_subjects.c.subject_key).where(tally_subjects.c.comments >= FEWEST)


class Computed(NamedTuple):
    columns: list[str]
    rows: Callable[[Selection], Iterator[tuple[Any, ...]]]
    """Of a selection's subject and saved search, or of all if it has none."""


def _turns(selection: Selection) -> Iterator[tuple[Any, ...]]:
    keys = [selection.key] if selection.key != WHOLE else list(selection.connection.scalars(_LARGE))
    for key, name in sorted(subject_names(selection.connection, keys).items()):
        for turn in find_turns(subject := selection.about(key)):
            causes, stretches = explain(subject, turn), (turn.before, turn.after)
            times = (each.astimezone(UTC) for each in (turn.at, turn.before.since, turn.after.until))
            figures = (value for each in stretches for value in (each.count.comments, each.count.net, each.daily))
            topics = [
                {"theme_id": pk, "theme": theme, "meant": meant, "before": before, "after": after}
                for pk, theme, meant, before, after in causes.topics
            ]
            threads = [
                {"platform": each.platform, "thread": each.id, "title": each.title, "comments": each.count.comments}
                for each in causes.threads
            ]
            yield (name, turn.kind, *times, *figures, topics, threads)


def _search_days(selection: Selection) -> Iterator[tuple[Any, ...]]:
    connection, name = selection.connection, selection.scope.saved
    for search in [find_search(connection, name)] if name else saved_searches(connection).values():
        hours = by_hour(selection.narrowed(saved=search.name))
        for day, alike in groupby(hours, lambda hour: hour.astimezone(selection.zone).date()):
            count = Count.of(hours[hour] for hour in alike)
            yield search.name, day, count.comments, count.judging, count.positive, count.negative, count.net


_FIGURES: Final = [f"{figure}_{side}" for side in ("before", "after") for figure in ("comments", "net", "daily")]
COMPUTED: Final = {
    "subject_turns": Computed(["subject", "kind", "at", "since", "until", *_FIGURES, "topics", "threads"], _turns),
    "search_days": Computed(["search", "day", "comments", "judging", "positive", "negative", "net"], _search_days),
}
