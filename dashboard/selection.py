"""The comments that some filters leave. A number and the list behind it both come from here, so they agree."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from ..core.analysis import INTENTS
from ..core.names import name_key
from ..storage.counts.stances import SIGNS
from ..storage.db.subject_tables import UNATTRIBUTED, WHOLE
from .facts import NO_TIME, Array, Columns, Facts
from .filters import PERIODS, Filters


@dataclass(frozen=True, slots=True)
class Count:
    comments: int
    positive: int
    negative: int
    authors: int

    @property
    def net(self) -> float | None:
        return (self.positive - self.negative) / self.comments if self.comments else None


def distinct(values: Array) -> Array:
    """As `np.unique`, whose hashing is slower than a sort. No value may be -1."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]


class Selection:
    """Polarity and confidence apply to what is being counted: a whole comment, its stance, or one opinion."""

    def __init__(self, facts: Facts, filters: Filters) -> None:
        self.facts, self.filters = facts, filters

    @cached_property
    def key(self) -> str | None:
        """That of the chosen subject."""
        if self.filters.unattributed:
            return UNATTRIBUTED
        return self.key_of(self.filters.subject) if self.filters.subject else None

    def key_of(self, name: str) -> str:
        return self.facts.rules.key_of(name)

    @cached_property
    def bounds(self) -> tuple[int | None, int | None]:
        """The first second that counts, and the first that no longer does."""
        since, until = (self._seconds(time) if time else None for time in (self.filters.since, self.filters.until))
        if self.filters.last and since is None:
            times = self.facts.comments.time[self.facts.comments.place > 0]
            newest = times.max(initial=NO_TIME + PERIODS["month"])
            since = (int(newest) + 1 if until is None else until) - PERIODS[self.filters.last]
        return since, until

    @cached_property
    def passing(self) -> Array:
        """For each `pk`, whether it passes the filters that are about a comment's place, time, subtext and intent."""
        filters, comments = self.filters, self.facts.comments
        wanted = (filters.platform, filters.community, filters.tag)
        places = [
            bool(p) and all(w in (None, v) for w, v in zip(wanted, p, strict=True)) for p in self.facts.places.values
        ]
        passing = np.array(places).take(comments.place) if any(wanted) else comments.place > 0
        since, until = self.bounds
        if since is not None:
            passing &= comments.time >= since
        if until is not None:
            passing &= (comments.time < until) & (comments.time != NO_TIME)
        if filters.subtext:
            passing &= (
                comments.sarcastic if filters.subtext == "sarcasm" else comments.subtext == (filters.subtext == "yes")
            )
        if filters.intent:
            passing &= np.isin(np.arange(len(passing)), self._having(filters.intent, WHOLE), kind="table")
        if filters.thread:
            passing &= comments.thread == self.facts.threads[filters.on or "", filters.thread]
        return passing

    def wholes(self) -> Array:
        """The `pk` of each comment that passes as a whole."""
        comments = self.facts.comments
        judged = self._judged(comments.sign, comments.confidence)
        return np.flatnonzero(
            self.passing & judged & comments.judging if self.filters.polarity else self.passing & judged
        )

    def passes(self, table: Columns) -> Array:
        """For each stance or mention, whether it passes."""
        return self.passing.take(table.comment) & self._judged(table.sign, table.confidence)

    def rows(self, table: Columns, chosen: Array) -> Array:
        """The indices of those of the chosen stances or mentions that pass."""
        rows = np.flatnonzero(chosen)
        if len(rows) > table.size // 4:
            return np.flatnonzero(chosen & self.passes(table))
        return rows[self.passing[table.comment[rows]] & self._judged(table.sign[rows], table.confidence[rows])]

    def on(self, table: Columns, key: str) -> Array:
        return self.rows(table, table.subject == self.facts.subjects[key])

    def voicing(self, intent: str, key: str) -> Array:
        """The comments with this intent that count for a subject. Under a filter on stances, only those with one."""
        pks, stances = self._having(intent, key), self.facts.stances
        if self.filters.polarity or self.filters.confidence:
            return np.intersect1d(pks, stances.comment[self.on(stances, key)])
        return np.sort(pks[self.passing[pks]])

    def duels(self, key: str) -> tuple[Array, Array, Array]:
        """The comparisons of a subject, from either side: comments, the rivals' codes, and 1 where it is preferred.

        A rival counts under its top ancestor, unless the subject shares that.
        """
        mentions, subjects, rules = self.facts.mentions, self.facts.subjects, self.facts.rules
        named = np.arange(len(subjects) + 1)
        inside = named == subjects[key]
        for each in rules.declared:
            lineage = rules.lineage(each)
            inside[subjects[each]] = key in lineage
            if lineage[-1] != rules.lineage(key)[-1] and subjects[lineage[-1]] > 0:
                named[subjects[each]] = subjects[lineage[-1]]
        rows = self.rows(
            mentions, (mentions.rival > 0) & (mentions.subject > 0) & mentions.direct & (mentions.sign != 0)
        )
        judged, other = mentions.subject[rows], mentions.rival[rows]
        ours = inside[judged]
        rivals = named[np.where(ours, other, judged)]
        kept = (ours != inside[other]) & (rivals != subjects[UNATTRIBUTED])
        return mentions.comment[rows][kept], rivals[kept], (mentions.sign[rows] * np.where(ours, 1, -1))[kept]

    def pks(self) -> Array:
        """The comments behind the number that the filters describe, in order of `pk`."""
        filters, mentions, stances = self.filters, self.facts.mentions, self.facts.stances
        if self.key is None:
            return self.wholes()
        if filters.voicing:
            return self.voicing(filters.voicing, self.key)
        if filters.rival:
            pks, rivals, signs = self.duels(self.key)
            won = signs != 0 if filters.winner is None else (signs > 0) == (filters.winner == "subject")
            return distinct(pks[won & (rivals == self.facts.subjects[self.key_of(filters.rival)])])
        if filters.theme or filters.spelling:
            chosen = mentions.subject == self.facts.subjects[self.key]
            if filters.theme:
                chosen &= mentions.theme == filters.theme
            if filters.spelling:
                chosen &= mentions.about == self.facts.subjects[name_key(filters.spelling)]
            return distinct(mentions.comment[self.rows(mentions, chosen)])
        return np.sort(stances.comment[self.on(stances, self.key)])

    def count(self, pks: Array, signs: Array) -> Count:
        return Count(len(pks), int(np.count_nonzero(signs > 0)), int(np.count_nonzero(signs < 0)), self.authors(pks))

    def authors(self, pks: Array) -> int:
        seen = np.zeros(len(self.facts.authors), bool)
        seen[self.facts.comments.author.take(pks)] = True
        return int(np.count_nonzero(seen))

    def local(self, seconds: int) -> datetime:
        return datetime.fromtimestamp(seconds, self.facts.zone)

    def _having(self, intent: str, key: str) -> Array:
        rows = self.facts.intents
        return rows.comment[(rows.subject == self.facts.subjects[key]) & (rows.intent == INTENTS.index(intent))]

    def _seconds(self, time: datetime) -> int:
        return int((time if time.tzinfo else time.replace(tzinfo=self.facts.zone)).timestamp())

    def _judged(self, signs: Array, confidences: Array) -> Array:
        passing = confidences >= np.float32(self.filters.confidence or 0)
        return passing & (signs == SIGNS[self.filters.polarity]) if self.filters.polarity in SIGNS else passing
