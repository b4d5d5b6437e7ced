"""What people ask for, ask about and report, in groups, each marked if it is new or rising."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from math import sqrt
from typing import Final, Literal

from ..core.times import EARLIEST_CREDIBLE
from .counting.attention import count_mentions
from .counting.reasons import Sides, sides_by_topic
from .counting.scope import Intent
from .counting.selection import Selection
from .counting.totals import count_comments
from .counting.trends import by_hour, main_span

INTENTS: Final[tuple[Intent, ...]] = ("request", "problem", "question")
_FEWEST: Final = 2
_FEWEST_TO_RISE, _RISE, _STANDARD_ERRORS = 3, 2, 2

Movement = Literal["", "new", "rising"]
Halves = tuple[datetime, datetime, datetime]
"""What a rise is measured by: the start of an earlier stretch of time, that of a later one, and its end."""


@dataclass(frozen=True, slots=True)
class Group:
    pk: int
    """Its topic's."""
    name: str
    comments: int
    movement: Movement


@dataclass(frozen=True, slots=True)
class Wants:
    comments: int
    movement: Movement
    groups: list[Group]


def halves_of(selection: Selection) -> Halves | None:
    """The selection's period and as long before it, or else the earlier and the later half of its stances."""
    if not (sizes := {hour: sums[0] for hour, sums in by_hour(selection).items()}):
        return None
    first, last = main_span(sizes)
    until = selection.until or last + timedelta(hours=1)
    if since := selection.since:
        return since - min(until - since, since - EARLIEST_CREDIBLE), since, until
    half = sum(sizes.values()) / 2
    passed = zip(list(sizes)[1:], accumulate(sizes.values()), strict=False)
    return next(((first, hour, until) for hour, before in passed if before >= half), None)


def find_wants(selection: Selection, intent: Intent, size: int, halves: Halves | None) -> Wants:
    parts = [selection.between(*each) for each in (halves[:2], halves[1:])] if halves else []
    talk = list(map(count_mentions, parts))
    voiced, *earlier = (each.narrowed(voicing=intent) for each in (selection, *parts))
    topics, *by_part = map(sides_by_topic, (voiced, *earlier))

    def size_of(topic: Sides) -> int:
        return topic.negative if intent == "problem" else topic.comments

    groups = [
        Group(pk, topic.name, size_of(topic), _movement([size_of(each.get(pk, Sides())) for each in by_part], talk))
        for pk, topic in topics.items()
        if size_of(topic) >= _FEWEST
    ]
    groups.sort(key=lambda group: -group.comments)
    return Wants(count_comments(voiced), _movement(list(map(count_comments, earlier)), talk), groups[:size])


def _movement(counts: list[int], talk: list[int]) -> Movement:
    """It must outgrow all the talk of the subject, or everything would be new on a busy day."""
    if not (counts and all(talk)):
        return ""
    (before, after), later = counts, talk[1] / sum(talk)
    surplus = (after - (before + after) * later) / sqrt(max(before + after, 1) * later * (1 - later))
    if after < _FEWEST_TO_RISE or surplus < _STANDARD_ERRORS or after / talk[1] < _RISE * before / talk[0]:
        return ""
    return "rising" if before else "new"
