"""The tables of the pages: subjects, movers, themes, rivals and threads, each under a selection."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import hypot, sqrt
from typing import Final

import numpy as np

from ..storage.subject_tables import UNATTRIBUTED
from .facts import NO_TIME, Array
from .selection import Count, Selection
from .trends import smoothed_net

_DAY: Final = 86_400
_FEWEST_TO_MOVE: Final = 5
_STANDARD_ERRORS_TO_MOVE: Final = 2


@dataclass(frozen=True, slots=True)
class Mover:
    key: str
    before: Count
    after: Count


@dataclass(frozen=True, slots=True)
class Theme:
    pk: int
    comments: int
    authors: int
    typical: list[int]
    """Opinions of different comments, the nearest to its centre first."""


class Subjects:
    """The stances that pass a selection, by subject."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._facts = selection, selection.facts
        stances = self._facts.stances
        rows = selection.rows(stances, stances.subject > 0)
        self._subjects, self._pks, self._signs = (
            each.take(rows) for each in (stances.subject, stances.comment, stances.sign)
        )

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self._subjects, minlength=len(self._facts.subjects) + 1)

    def counts(self, keys: Iterable[str]) -> dict[str, Count]:
        codes = {key: self._facts.subjects[key] for key in keys}
        return self._counts(codes, np.flatnonzero(self._marked(codes.values()).take(self._subjects)))

    def largest(self, size: int, *, declared: bool = True) -> list[str]:
        """Subjects that have no parent, or only those that are not declared."""
        sizes = self._sizes * ~self._left_out(declared)
        return [self._facts.subjects.values[code] for code in top(sizes, size)]

    def movers(self, size: int) -> tuple[tuple[int, int, int], list[Mover]]:
        """Those whose share of the talk or net sentiment moved most, in the last day against the week before it.

        With under two days of comments, it is the second half against the first. Returns those three times too.
        """
        times = self._facts.comments.time.take(self._pks)
        end = int(times.max(initial=NO_TIME)) + 1
        first = int(times.min(initial=end, where=times != NO_TIME))
        turn = end - min(_DAY, (end - first) // 2)
        start = max(first, turn - 7 * _DAY)
        periods = (np.flatnonzero((times >= start) & (times < turn)), np.flatnonzero(times >= turn))
        if not all(map(len, periods)):
            return (0, 0, 0), []
        length = 3 * len(self._sizes)
        before, after = (
            np.bincount(self._subjects[r] * 3 + self._signs[r] + 1, minlength=length).reshape(-1, 3) for r in periods
        )
        active = (after.sum(1) >= _FEWEST_TO_MOVE) & ~self._left_out(declared=True)
        share = len(periods[1]) / len(periods[0])
        scores = {
            int(code): _movement(before[code].tolist(), after[code].tolist(), share) for code in np.flatnonzero(active)
        }
        moved = sorted(
            (code for code in scores if scores[code] >= _STANDARD_ERRORS_TO_MOVE), key=lambda code: -scores[code]
        )
        codes = {self._facts.subjects.values[code]: code for code in moved[:size]}
        marked = self._marked(codes.values())
        was, now = (self._counts(codes, rows[marked[self._subjects[rows]]]) for rows in periods)
        return (start, turn, end), [Mover(key, was[key], now[key]) for key in codes]

    def _counts(self, codes: dict[str, int], rows: Array) -> dict[str, Count]:
        subjects = self._subjects.take(rows)
        own = {key: rows[subjects == code] for key, code in codes.items()}
        return {key: self._selection.count(self._pks.take(at), self._signs.take(at)) for key, at in own.items()}

    def _marked(self, codes: Iterable[int]) -> Array:
        # The spare last entry takes the code -1 of a subject that has no rows.
        marked = np.zeros(len(self._sizes), bool)
        marked[list(codes)] = True
        return marked

    def _left_out(self, declared: bool) -> Array:
        keys = (key for key, subject in self._facts.rules.declared.items() if subject.parent or not declared)
        return self._marked(self._facts.subjects[key] for key in (UNATTRIBUTED, *keys))


def top(scores: Array, size: int) -> list[int]:
    """The indices of the highest scores above zero, the earlier first among equals."""
    floor = np.partition(scores, -size)[-size] if size < len(scores) else 0
    candidates = np.flatnonzero((scores >= floor) & (scores > 0))
    return candidates[np.argsort(-scores[candidates], kind="stable")][:size].tolist()


def themes(selection: Selection, key: str, size: int) -> dict[int, list[Theme]]:
    """For each sign, the themes that the most comments on a subject have."""
    mentions = selection.facts.mentions
    rows = selection.on(mentions, key)
    found: dict[int, list[Theme]] = {1: [], -1: []}
    for sign, ranked in found.items():
        signed = rows[(mentions.sign[rows] == sign) & (mentions.theme[rows] > 0)]
        theme_pks, pks = mentions.theme[signed], mentions.comment[signed]
        for pk in top(_distinct_by(theme_pks, pks), size):
            own = signed[theme_pks == pk]
            nearest = own[top(mentions.closeness[own] + 2, 20)]
            typical = dict(zip(mentions.comment[nearest].tolist(), mentions.opinion[nearest].tolist(), strict=True))
            comments = np.unique(mentions.comment[own])
            ranked.append(Theme(pk, len(comments), selection.authors(comments), list(typical.values())[:2]))
    return found


def rivals(selection: Selection, key: str, size: int) -> list[tuple[str, int, int]]:
    """Each rival, with the comments that prefer the subject to it and those that prefer it."""
    pks, codes, signs = selection.duels(key)
    return [
        (selection.facts.subjects.values[code], *(len(np.unique(pks[(codes == code) & (signs == s)])) for s in (1, -1)))  # type: ignore[misc]
        for code in top(_distinct_by(codes, pks), size)
    ]


def threads(selection: Selection, pks: Array, signs: Array, size: int) -> dict[tuple[str, str], Count]:
    """The threads that hold the most of these comments."""
    codes = selection.facts.comments.thread.take(pks)
    sizes = np.bincount(codes, minlength=1)
    sizes[0] = 0
    largest = top(sizes, size)
    marked = np.zeros(len(sizes), bool)
    marked[largest] = True
    rows = np.flatnonzero(marked.take(codes))
    own = {selection.facts.threads.values[code]: rows[codes[rows] == code] for code in largest}
    return {thread: selection.count(pks[at], signs[at]) for thread, at in own.items()}


def _distinct_by(groups: Array, pks: Array) -> Array:
    """How many distinct comments each group has."""
    pairs = np.sort(groups.astype(np.int64) << 32 | pks)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32)


def _movement(before: list[int], after: list[int], share: float) -> float:
    """In standard errors: the rise in comments beyond what all subjects saw, or else the change of net sentiment."""
    expected = sum(before) * share
    surge = (sum(after) - expected) / sqrt((sum(after) + sum(before)) * share + 1)
    if sum(before) < _FEWEST_TO_MOVE:
        return surge
    (was, error), (now, other_error) = (smoothed_net(sum(each), each[2], each[0]) for each in (before, after))
    return max(surge, abs(now - was) / hypot(error, other_error))
