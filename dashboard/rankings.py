"""The tables of the pages: subjects, movers, topics, rivals and threads, each under a selection."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from typing import Final

import numpy as np

from ..core.intervals import smoothed_net
from ..storage.db.subject_tables import UNATTRIBUTED
from .facts import NO_TIME, Array
from .selection import Count, Selection, distinct
from .trends import main_span

_DAY: Final = 86_400
_FEWEST_TO_MOVE: Final = 5
_STANDARD_ERRORS_TO_MOVE: Final = 2


@dataclass(frozen=True, slots=True)
class Mover:
    key: str
    why: str
    before: Count
    after: Count


@dataclass(frozen=True, slots=True)
class Theme:
    pk: int
    comments: int
    authors: int
    typical: list[int]
    """Opinions of different comments, the most typical first."""


class Subjects:
    """The stances that pass a selection, by subject."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._facts, self._stances = selection, selection.facts, selection.facts.stances
        # Those that do not pass go under the code 0, which is no subject's.
        self._subjects = np.multiply(self._stances.subject, selection.passes(self._stances), dtype=np.intp)
        # The spare last entry takes the code -1 of a subject that has no rows.
        self._length = len(self._facts.subjects) + 1

    def counts(self, keys: Iterable[str], rows: Array | None = None) -> dict[str, Count]:
        """Of all the stances, or only of these."""
        codes = {key: self._facts.subjects[key] for key in keys}
        known = [code for code in codes.values() if code > 0]
        groups = _grouped(self._subjects if rows is None else self._subjects.take(rows), known, self._length)
        if rows is not None:
            groups = [rows.take(group) for group in groups]
        found = {
            code: self._selection.count(self._stances.comment.take(at), self._stances.sign.take(at))
            for code, at in zip(known, groups, strict=True)
        }
        return {key: found.get(code, Count(0, 0, 0, 0)) for key, code in codes.items()}

    def largest(self, size: int, *, declared: bool = True) -> list[str]:
        """Subjects that have no parent, or only those that are not declared."""
        sizes = np.bincount(self._subjects, minlength=self._length) * ~self._left_out(declared)
        return [self._facts.subjects.values[code] for code in top(sizes, size)]

    def movers(self, size: int) -> tuple[tuple[int, int, int], list[Mover]]:
        """Those whose share of the talk or net sentiment moved most, in the last day against the week before it.

        With under two days of comments, it is the second half against the first. Returns those three times too.
        """
        times = self._facts.comments.time
        timed = self._selection.passing & self._facts.comments.judging & (times != NO_TIME)
        if not timed.any():
            return (0, 0, 0), []
        first, last = main_span(times[timed])
        end = last + 1
        turn = end - min(_DAY, (end - first) // 2)
        start = max(first, turn - 7 * _DAY)
        recent = np.flatnonzero(((times >= start) & (times < end)).take(self._stances.comment) & (self._subjects > 0))
        late = times.take(self._stances.comment.take(recent)) >= turn
        periods = (recent[~late], recent[late])
        if not all(map(len, periods)):
            return (0, 0, 0), []
        before, after = (
            np.bincount(self._subjects[r] * 3 + self._stances.sign[r] + 1, minlength=3 * self._length).reshape(-1, 3)
            for r in periods
        )
        active = (after.sum(1) >= _FEWEST_TO_MOVE) & ~self._left_out(declared=True)
        share = len(periods[1]) / len(periods[0])
        moves = {
            self._facts.subjects.values[code]: _movement(before[code].tolist(), after[code].tolist(), share)
            for code in np.flatnonzero(active)
        }
        moved = [key for key in moves if moves[key][0] >= _STANDARD_ERRORS_TO_MOVE]
        keys = sorted(moved, key=lambda key: -moves[key][0])[:size]
        was, now = (self.counts(keys, rows) for rows in periods)
        return (start, turn, end), [Mover(key, moves[key][1], was[key], now[key]) for key in keys]

    def _left_out(self, declared: bool) -> Array:
        keys = (key for key, subject in self._facts.rules.declared.items() if subject.parent or not declared)
        marked = np.zeros(self._length, bool)
        marked[[0, *(self._facts.subjects[key] for key in (UNATTRIBUTED, *keys))]] = True
        return marked


def top(scores: Array, size: int) -> list[int]:
    """The indices of the highest scores above zero, the earlier first among equals."""
    floor = np.partition(scores, -size)[-size] if size < len(scores) else 0
    candidates = np.flatnonzero((scores >= floor) & (scores > 0))
    return candidates[np.argsort(-scores[candidates], kind="stable")][:size].tolist()


def themes(selection: Selection, key: str, size: int) -> dict[int, list[Theme]]:
    """For each sign, the topics that the most comments on a subject have."""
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
            comments = distinct(mentions.comment[own])
            ranked.append(Theme(pk, len(comments), selection.authors(comments), list(typical.values())[:2]))
    return found


def rivals(selection: Selection, key: str, size: int) -> list[tuple[str, int, int]]:
    """Each rival, with the comments that prefer the subject to it and those that prefer it."""
    pks, codes, signs = selection.duels(key)
    return [
        (selection.facts.subjects.values[code], *(len(distinct(pks[(codes == code) & (signs == s)])) for s in (1, -1)))  # type: ignore[misc]
        for code in top(_distinct_by(codes, pks), size)
    ]


def threads(selection: Selection, pks: Array, signs: Array, size: int) -> dict[tuple[str, str], Count]:
    """The threads that hold the most of these comments."""
    codes = selection.facts.comments.thread.take(pks)
    sizes = np.bincount(codes, minlength=1)
    sizes[0] = 0
    largest = top(sizes, size)
    return {
        selection.facts.threads.values[code]: selection.count(pks[at], signs[at])
        for code, at in zip(largest, _grouped(codes, largest, len(sizes)), strict=True)
    }


def _grouped(codes: Array, chosen: Sequence[int], length: int) -> list[Array]:
    """For each chosen code, the rows that have it, in one pass. All codes are below `length`."""
    # A narrow type gets a radix sort.
    ranks = np.zeros(length, np.min_scalar_type(len(chosen)))
    ranks[list(chosen)] = range(1, len(chosen) + 1)
    ranked = ranks.take(codes)
    rows = np.flatnonzero(ranked > 0)
    ranked = ranked.take(rows)
    ends = np.bincount(ranked, minlength=len(chosen) + 1).cumsum()
    return np.split(rows.take(np.argsort(ranked, kind="stable")), ends)[1:-1]


def _distinct_by(groups: Array, pks: Array) -> Array:
    """How many distinct comments each group has."""
    return np.bincount(distinct(groups.astype(np.int64) << 32 | pks) >> 32)


def _movement(before: list[int], after: list[int], share: float) -> tuple[float, str]:
    """In standard errors: the rise in comments beyond what all subjects saw, or else the change of net sentiment."""
    expected = sum(before) * share
    surge = (sum(after) - expected) / sqrt((sum(after) + sum(before)) * share + 1), "more of the talk"
    if sum(before) < _FEWEST_TO_MOVE:
        return surge
    # The model's error on a subject is much the same in both periods, so only chance counts against a change.
    (was, error), (now, other_error) = (smoothed_net(sum(each), each[2], each[0]) for each in (before, after))
    return max(surge, (abs(now - was) / hypot(error, other_error), "mood up" if now > was else "mood down"))
