"""What people ask for, ask about and report, in groups, each marked if it is new or rising."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from math import sqrt
from typing import Any, Final, Literal, NamedTuple

from ..core.times import EARLIEST_CREDIBLE
from .counting.attention import also_named, count_mentions, usually_named
from .counting.reasons import sides_by_topic
from .counting.scope import Intent
from .counting.selection import Selection
from .counting.totals import count_comments
from .counting.trends import end_of, main_span, sizes_by_hour, start_of

INTENTS: Final[tuple[Intent, ...]] = ("request", "problem", "question")
_FEWEST, _STANDING_OUT, _RISE, _STANDARD_ERRORS = 3, 2, 2, 2

Movement = Literal["", "new", "rising"]
Halves = tuple[datetime, datetime, datetime]
"""What a rise is measured by: the start of an earlier stretch of time, that of a later one, and its end."""


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    fields: dict[str, Any]
    """Those of a scope that give its comments, beside `voicing`."""
    comments: int
    movement: Movement

    @property
    def label(self) -> str:
        return f"{'on' if 'theme' in self.fields else 'naming'} {self.name}"


@dataclass(frozen=True, slots=True)
class Wants:
    comments: int
    movement: Movement
    groups: list[Group]
    """One page of them, the largest first."""
    more: bool


def halves_of(selection: Selection) -> Halves | None:
    """The selection's period and as long before it, or else the earlier and the later half of its stances."""
    if not (sizes := sizes_by_hour(selection)):
        return None
    first, last = main_span(sizes)
    span, zone = last - first, selection.zone
    until = selection.until or end_of(last, span, zone)
    if since := selection.since:
        return since - min(until - since, since - EARLIEST_CREDIBLE), since, until
    half = sum(sizes.values()) / 2
    passed = zip(list(sizes)[1:], accumulate(sizes.values()), strict=False)
    start, middles = start_of(first, span, zone), (start_of(hour, span, zone) for hour, n in passed if n >= half)
    return next(((start, middle, until) for middle in middles if middle > start), None)


def find_wants(selection: Selection, intent: Intent, halves: Halves | None, size: int, offset: int = 0) -> Wants:
    """In groups, by their topics and by the other things that the comments name."""
    later = selection if selection.since or not halves else selection.between(*halves[1:])
    parts = [selection.between(*halves[:2]), later] if halves else []
    talk = list(map(count_mentions, parts))
    voiced, *earlier_and_later = (each.narrowed(voicing=intent) for each in (selection, *parts))
    total = count_comments(voiced)
    found = sorted(_groupings(selection, intent, total), key=lambda each: -each.comments)
    shown = found[offset : offset + size]
    names = [each.key for each in shown if isinstance(each.key, str)]
    sizes = [_sizes(each, names, topics=len(names) < len(shown)) for each in earlier_and_later]
    groups = [
        Group(name, fields, number, _movement([each.get(key, 0) for each in sizes], talk))
        for number, key, name, fields in shown
    ]
    movement = _movement(list(map(count_comments, earlier_and_later)), talk)
    return Wants(total, movement, groups, len(found) > offset + size)


class _Grouping(NamedTuple):
    comments: int
    key: int | str
    """A topic's id, or a subject's key."""
    name: str
    fields: dict[str, Any]


def _groupings(selection: Selection, intent: Intent, total: int) -> Iterator[_Grouping]:
    voiced, mentions = selection.narrowed(voicing=intent), count_mentions(selection)

    def stands_out(number: int, among_all: float) -> bool:
        return number >= _FEWEST and number * mentions >= _STANDING_OUT * max(number, among_all) * total

    if intent == "problem":
        for pk, topic in sides_by_topic(voiced).items():
            if topic.negative >= _FEWEST:
                yield _Grouping(topic.negative, pk, topic.name, {"theme": pk, "polarity": "negative"})
    elif intent == "request":
        # An opinion beside a request is often an aside on the usual topics, and one beside a question nearly always.
        usual = sides_by_topic(selection)
        for pk, topic in sides_by_topic(voiced).items():
            if stands_out(topic.comments, usual[pk].comments):
                yield _Grouping(topic.comments, pk, topic.name, {"theme": pk})
    for key, (name, number) in also_named(voiced, _FEWEST).items():
        if stands_out(number, usually_named(selection).get(key, 0)) and not name.isdigit():
            yield _Grouping(number, key, name, {"naming": name})


def _sizes(voiced: Selection, names: Collection[str], *, topics: bool) -> dict[int | str, int]:
    """Of the groups of these names, and perhaps of all topics."""
    side = "negative" if voiced.scope.voicing == "problem" else "comments"
    found: dict[int | str, int] = (
        {pk: getattr(each, side) for pk, each in sides_by_topic(voiced).items()} if topics else {}
    )
    return found | {key: number for key, (_, number) in (also_named(voiced, keys=names) if names else {}).items()}


def _movement(counts: list[int], talk: list[int]) -> Movement:
    """It must outgrow all the talk of the subject, or everything would be new on a busy day."""
    if not (counts and all(talk)):
        return ""
    (before, after), later = counts, talk[1] / sum(talk)
    surplus = (after - (before + after) * later) / sqrt(max(before + after, 1) * later * (1 - later))
    if after < _FEWEST or surplus < _STANDARD_ERRORS or after / talk[1] < _RISE * before / talk[0]:
        return ""
    return "rising" if before else "new"
