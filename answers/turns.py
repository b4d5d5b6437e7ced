"""Where the mood or the volume of a subject changed, and the topics and threads that account for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, groupby, pairwise
from math import copysign
from typing import Final, Literal, NamedTuple, TypeVar

from ..core.analysis import Polarity
from ..core.series import mood_cuts, volume_cuts
from ..storage.counts.stances import SIGNS
from .cards import thread_titles
from .counting.rankings import largest_threads
from .counting.reasons import Sides, sides_by_topic
from .counting.selection import Selection
from .counting.totals import Count, totals
from .counting.trends import by_hour, end_of, main_span, sizes_by_hour, start_of
from .wording import listed, share, shortened, signed

Kind = Literal["mood", "volume"]
_Cause = TypeVar("_Cause")

_MOST: Final = {"mood": 3, "volume": 2}
_TOPICS, _THREADS, _THREADS_WEIGHED = 3, 2, 8
_PERIODS: Final = 100
_FEWEST: Final = 3
_LEAST_PART: Final = 0.05
"""What accounts for less of a change is not named."""


@dataclass(frozen=True, slots=True)
class Stretch:
    since: datetime
    until: datetime
    count: Count

    @property
    def daily(self) -> float:
        return self.count.comments * 86_400 / (self.until.timestamp() - self.since.timestamp())


class TopicChange(NamedTuple):
    pk: int
    name: str
    meant: Polarity
    before: int
    after: int


@dataclass(frozen=True, slots=True)
class ThreadChange:
    platform: str
    id: str
    title: str
    count: Count


@dataclass(frozen=True, slots=True)
class Turn:
    kind: Kind
    before: Stretch
    after: Stretch

    @property
    def at(self) -> datetime:
        return self.after.since

    @property
    def size(self) -> float:
        """Of net sentiment, or of the stances a day. It is negative for a fall."""
        before, after = self.before, self.after
        return after.daily - before.daily if self.kind == "volume" else (after.count.net or 0) - (before.count.net or 0)

    @property
    def telling(self) -> Stretch:
        """Where the threads behind it are: after it, unless the volume fell."""
        return self.before if self.kind == "volume" and self.size < 0 else self.after

    @property
    def title(self) -> str:
        return f"The {'mood' if self.kind == 'mood' else 'talk'} {'rose' if self.size > 0 else 'fell'}"

    @property
    def change(self) -> str:
        before, after = self.before, self.after
        if self.kind == "volume":
            return f"from {_rate(before.daily)} to {_rate(after.daily)} stances a day"
        return f"from {signed(before.count.net)} to {signed(after.count.net)}"


@dataclass(frozen=True, slots=True)
class Causes:
    """What accounts for a turn, the largest first."""

    turn: Turn
    topics: list[TopicChange]
    threads: list[ThreadChange]

    @property
    def of_topics(self) -> str:
        """A sentence, or nothing. It holds the topics' names, which may be users' words."""
        before, after = self.turn.before.count.comments, self.turn.after.count.comments
        moves = [
            f"{'praise' if each.meant == 'positive' else 'blame'} for {each.name} {'went ' * (not number)}from "
            f"{share(each.before, before)} to {share(each.after, after)}"
            for number, each in enumerate(self.topics)
        ]
        return f"Among the stances, {listed(moves)}." if moves else ""


def find_turns(selection: Selection) -> list[Turn]:
    """In order of time. Each is held against the turns of its kind on either side, or the ends of the selection."""
    edges, periods = _periods(selection)
    if len(periods) < 2:
        return []

    def stretch(a: int, b: int) -> Stretch:
        return Stretch(edges[a], edges[b], Count.of(chain.from_iterable(periods[a:b])))

    counts = list(map(Count.of, periods))
    judging, positive, negative = zip(*((each.judging, each.positive, each.negative) for each in counts), strict=True)
    hours = [(end.timestamp() - start.timestamp()) / 3_600 for start, end in pairwise(edges)]
    cuts: dict[Kind, list[int]] = {
        "volume": volume_cuts([each.comments for each in counts], hours, _MOST["volume"]),
        "mood": mood_cuts(judging, positive, negative, _MOST["mood"]),
    }
    turns = [
        Turn(kind, stretch(a, cut), stretch(cut, b))
        for kind, found in cuts.items()
        for (a, cut), (_, b) in pairwise(pairwise([0, *found, len(periods)]))
    ]
    return sorted(turns, key=lambda turn: turn.at.timestamp())


def turn_at(selection: Selection, kind: Kind, since: datetime, at: datetime, until: datetime) -> Turn:
    """The change between two stretches of time, however small it is."""
    before, after = (
        Stretch(*ends, totals(selection.between(*ends), authors=False)) for ends in ((since, at), (at, until))
    )
    return Turn(kind, before, after)


def explain(selection: Selection, turn: Turn) -> Causes:
    before, after, change = turn.before.count, turn.after.count, turn.size
    if not (change and before.comments and after.comments):
        return Causes(turn, [], [])
    early, late = (selection.between(each.since, each.until) for each in (turn.before, turn.after))
    is_mood = turn.kind == "mood"

    def topic_part(topic: TopicChange) -> float:
        """Of the change in mood. For the volume, it is how much more of the busier stretch the topic takes."""
        growth = topic.after / after.comments - topic.before / before.comments
        return growth * SIGNS[topic.meant] / change if is_mood else copysign(1, change) * growth

    def thread_part(count: Count) -> float:
        surplus = count.positive - count.negative - count.comments * (before.net or 0)
        return surplus / after.comments / change if is_mood else count.comments / turn.telling.count.comments

    topics = _topic_changes(sides_by_topic(early), sides_by_topic(late))
    threads = largest_threads(late if turn.telling is turn.after else early, _THREADS_WEIGHED)
    titles = thread_titles(selection.connection, [id_ for _, id_ in threads])
    moved = [(topic_part(each), each) for each in topics if max(each.before, each.after) >= _FEWEST]
    places = [
        (thread_part(count), ThreadChange(*thread, shortened(titles.get(thread, thread[1])), count))
        for thread, count in threads.items()
        if count.comments >= _FEWEST
    ]
    return Causes(turn, _largest(moved)[:_TOPICS], _largest(places)[:_THREADS])


def _periods(selection: Selection) -> tuple[list[datetime], list[list[Sequence[int]]]]:
    """Whole hours, or days in a long span, joined until each period has its part of the comments. With their hours."""
    if not (sizes := sizes_by_hour(selection)):
        return [], []
    (first, last), sums = main_span(sizes), by_hour(selection)
    span, inside = last - first, [hour for hour in sizes if first <= hour <= last]
    least = sum(sizes[hour] for hour in inside) / _PERIODS

    edges, periods, size = list[datetime](), list[list[Sequence[int]]](), 0
    for start, alike in groupby(inside, lambda hour: start_of(hour, span, selection.zone)):
        if not periods or size >= least:
            edges.append(start)
            periods.append([])
            size = 0
        for hour in alike:
            periods[-1].append(sums[hour])
            size += sizes[hour]
    edges.append(end_of(last, span, selection.zone))
    since, until = selection.period
    return [min(max(edge, since), until).astimezone(selection.zone) for edge in edges], periods


def _topic_changes(before: dict[int, Sides], after: dict[int, Sides]) -> Iterator[TopicChange]:
    for pk, topic in (before | after).items():
        was, now = before.get(pk, Sides()), after.get(pk, Sides())
        yield TopicChange(pk, topic.name, "positive", was.positive, now.positive)
        yield TopicChange(pk, topic.name, "negative", was.negative, now.negative)


def _largest(parts: Sequence[tuple[float, _Cause]]) -> list[_Cause]:
    return [cause for part, cause in sorted(parts, key=lambda pair: -pair[0]) if part >= _LEAST_PART]


def _rate(daily: float) -> str:
    return f"{daily:,.0f}" if daily >= 10 else f"{round(daily, 1 if daily >= 0.1 else 2):g}"
