"""What a rule makes of a moment, and when an episode starts and ends. Checks and replays both come through here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from math import sqrt
from typing import Final, Literal

from sqlalchemy import Connection

from ...core.settings.alerts import AlertRule
from ...core.times import in_words
from ..counting.totals import Leanings
from .authors import Authors
from .episodes import Episode

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
# Standard errors. The usual 2 is too few for a test that is repeated every minute.
_BEYOND_CHANCE: Final = 3
_LAUNCH_SHARES: Final = {"negative": 0.5, "sarcasm": 0.25}
# An episode goes on below the line that started it, so that a measure which hovers there fires once.
_STILL_RAISED: Final = 0.8
_ENOUGH_PAST_AUTHORS: Final = 20_000
_CHECKS_A_WINDOW: Final = 12
# A launch's first hours must not become the past that its next hours are held against. Nor can a handful of authors
# serve: against so few, no difference is beyond chance.
_SETTLED_AFTER: Final = timedelta(days=1)
_SETTLED_MINIMUMS: Final = 3


@dataclass(frozen=True, slots=True)
class Reading:
    state: Literal["firing", "raised", "calm", "too few"]
    summary: str


@dataclass(frozen=True, slots=True)
class _Base:
    """What the measure is held against, over this many windows."""

    counts: list[Leanings]
    name: str
    lack: str | None
    """What it lacks, if it cannot serve."""

    def total(self, field: str) -> int:
        return sum(getattr(count, field) for count in self.counts)


class Gauge:
    """Reads one rule. It remembers past windows, so make one for each check or replay."""

    def __init__(self, connection: Connection, rule: AlertRule) -> None:
        self._rule = rule
        self.subject = Authors(connection, rule)
        self._rival = Authors(connection, rule, rival=True) if rule.rival else None
        self._nth_window = cache(lambda n: self.subject.count(_EPOCH + n * rule.window, _EPOCH + (n + 1) * rule.window))

    def read(self, now: datetime) -> Reading:
        rule = self._rule
        count = self.subject.count(now - rule.window, now)
        volume, opening = rule.measure == "volume", f"{rule.watched}, in the last {in_words(rule.window)}"
        opening = opening if rule.subject else opening[0].upper() + opening[1:]
        if count.authors < rule.min_authors:
            summary = f"{opening}: {count.authors:,} of the {rule.min_authors:,} authors that the rule needs."
            return Reading("calm" if volume else "too few", summary)
        if volume:
            value, found = float(count.authors), f"{count.authors:,} authors wrote {count.comments:,} comments"
        else:
            value = (some := getattr(count, rule.measure)) / count.authors
            kind = "negative" if rule.measure == "negative" else "sarcastic"
            found = f"{some:,} of {count.authors:,} authors ({value:.0%}) were {kind} in {count.comments:,} comments"
        line, holding, sure, against = self._lines(count, now)
        state: Literal["firing", "raised", "calm"]
        # 0.2 + 0.1 is a hair over 0.3.
        state = "firing" if sure and value >= line - 1e-9 else "raised" if value >= holding else "calm"
        return Reading(state, f"{opening}: {found}, against {against}.")

    def _lines(self, count: Leanings, now: datetime) -> tuple[float, float, bool, str]:
        """The value that starts an episode, the one that keeps it going, whether chance is ruled out, and words."""
        rule, volume = self._rule, self._rule.measure == "volume"
        shown = "{:,.0f}" if volume else "{:.0%}"
        if rule.level:
            return rule.level, _STILL_RAISED * rule.level, True, f"a level of {shown.format(rule.level)}"
        base = self._base(now)
        authors = base.total("authors")
        if base.lack:
            level = rule.launch_level or _LAUNCH_SHARES.get(rule.measure, rule.min_authors)
            against = f"a launch level of {shown.format(level)}, for want of {base.lack}"
            return level, _STILL_RAISED * level, True, against
        if volume:
            usual = authors / len(base.counts)
            line, error = rule.factor * usual, sqrt((count.authors + authors) / len(base.counts))
            excess, against = count.authors - usual, f"{'' if rule.rival else 'a usual '}{usual:,.0f} authors"
        else:
            some, others = getattr(count, rule.measure), base.total(rule.measure)
            usual, pooled = others / authors, (some + others) / (count.authors + authors)
            line, error = usual + rule.rise, sqrt(pooled * (1 - pooled) * (1 / count.authors + 1 / authors))
            excess, against = some / count.authors - usual, f"{usual:.0%} of {authors:,}"
        return line, (usual + line) / 2, excess > _BEYOND_CHANCE * error, f"{against} {base.name}"

    def _base(self, now: datetime) -> _Base:
        rule = self._rule
        if self._rival:
            count, name = self._rival.count(now - rule.window, now), f"for {rule.rival}"
            # A silent rival has a volume, but no share.
            serves = count.authors >= rule.min_authors or rule.measure == "volume"
            return _Base([count], name, None if serves else f"authors {name}")
        # Authors are counted window by window, as they are now. An empty window may be a gap in collecting.
        counts, authors, current = [], 0, (now - rule.window - _EPOCH) // rule.window
        settled, settled_by = 0, now - min(_SETTLED_AFTER, rule.past / 2)
        for n in range(current - 1, current - 1 - rule.past // rule.window, -1):
            if (count := self._nth_window(n)).authors:
                counts.append(count)
            if _EPOCH + (n + 1) * rule.window <= settled_by:
                settled += count.authors
            if (authors := authors + count.authors) >= _ENOUGH_PAST_AUTHORS:
                break
        serves = settled >= _SETTLED_MINIMUMS * rule.min_authors or authors >= _ENOUGH_PAST_AUTHORS
        return _Base(counts, f"in the {in_words(rule.past)} before", None if serves else "a past to compare with")


def advance(rule: AlertRule, reading: Reading, now: datetime, last: Episode | None) -> Episode | None:
    """The rule's latest episode after this reading: `last`, changed or not, or a new one."""
    if last and now <= (last.ended_at or last.raised_at):
        # Another checker has seen a later moment.
        return last
    if last and not last.ended_at:
        since = now - last.raised_at
        # A quiet night is no recovery, but a quiet day is.
        if since < timedelta(days=1) + 2 * rule.window:
            if reading.state in ("firing", "raised"):
                return replace(last, raised_at=now)
            return replace(last, ended_at=now) if reading.state == "calm" and since >= rule.window else last
        last = replace(last, ended_at=now)
    return Episode(reading.summary, now, now) if reading.state == "firing" else last


def replay(connection: Connection, rule: AlertRule, since: datetime | None, until: datetime) -> list[Episode]:
    """The episodes that there would have been, had each comment been analysed as it was written."""
    gauge, found = Gauge(connection, rule), dict[datetime, Episode]()
    last = None
    for now in _moments(
        gauge.subject, rule.window, max(since or _EPOCH, _EPOCH).astimezone(UTC), until.astimezone(UTC)
    ):
        if last := advance(rule, gauge.read(now), now, last):
            found[last.started_at] = last
    return list(found.values())


def moments_covering(times: Iterable[datetime], window: timedelta, now: datetime) -> list[datetime]:
    """The round times before `now` whose window holds one of `times`, in order."""
    step = window / _CHECKS_A_WINDOW
    firsts = {-((_EPOCH - time) // step) for time in times if time < now}
    steps = {first + later for first in firsts for later in range(_CHECKS_A_WINDOW)}
    return [moment for n in sorted(steps) if (moment := _EPOCH + n * step) < now]


def _moments(subject: Authors, window: timedelta, now: datetime, until: datetime) -> Iterator[datetime]:
    """Round times. Of a silence only the start and the end are looked at, since nothing changes in between."""
    step = window / _CHECKS_A_WINDOW
    while now < until:
        coming = subject.first_time(now - 2 * window, until) or until
        now = min(until, _EPOCH + step * ((max(coming - step, now + step) - _EPOCH) // step))
        yield now
