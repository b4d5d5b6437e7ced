"""Keeping the tallies exact, by adding to them the difference between some rows as they were and as they are.

Distinct authors do not add up, but authors do: so the rows given are all those of each voice that a change touches.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from operator import add, sub
from typing import Any

from sqlalchemy import Table

from ..db.bulk import Rows
from ..db.subject_tables import (
    MEASURES,
    WHOLE,
    tally_days,
    tally_hours,
    tally_places,
    tally_platforms,
    tally_subject_threads,
    tally_subjects,
    tally_themes,
    tally_threads,
    tally_whole_hours,
)
from .stances import Mention, Stance

_Cell = tuple[Table, tuple[Any, ...]]
_NOTHING = (0,) * len(MEASURES)


def tally_stances(gone: Collection[Stance], come: Collection[Stance], others: Iterable[Stance]) -> dict[Table, Rows]:
    """What to add. `others` are the unchanged stances of the voices in `gone` and `come`."""
    changes: dict[tuple[_Cell, int], tuple[list[Stance], list[Stance]]] = defaultdict(lambda: ([], []))
    for side, changed in enumerate((gone, come)):
        for stance in changed:
            for cell in _cells(stance):
                changes[cell, stance.voice][side].append(stance)
    for stance in others:
        for cell in _cells(stance):
            for rows in changes.get((cell, stance.voice), ()):
                rows.append(stance)

    deltas: dict[Table, dict[tuple[Any, ...], tuple[int, ...]]] = defaultdict(dict)
    for ((table, key), _), (before, after) in changes.items():
        delta = tuple(map(sub, measure(after), measure(before))) if before else measure(after)
        deltas[table][key] = tuple(map(add, deltas[table][key], delta)) if key in deltas[table] else delta
    for operation, changed in ((sub, gone), (add, come)):
        for table, key, sums in chain.from_iterable(map(_sums, changed)):
            deltas[table][key] = tuple(map(operation, deltas[table].get(key, _NOTHING), sums))
    return {table: [(*key, *delta) for key, delta in cells.items() if any(delta)] for table, cells in deltas.items()}


def tally_mentions(
    gone: Collection[Mention], come: Collection[Mention], others: Collection[Mention]
) -> dict[Table, Rows]:
    comments: Counter[tuple[str, int, int]] = Counter()
    authors: Counter[tuple[str, int, int]] = Counter()
    for weight, changed in ((-1, gone), (1, come)):
        filed = {
            ((m.subject_key, m.theme_pk, m.sign), m.voice, m.comment_pk) for m in (*changed, *others) if m.theme_pk
        }
        for cell, *_ in filed:
            comments[cell] += weight
        for cell, _voice in {row[:2] for row in filed}:
            authors[cell] += weight
    return {tally_themes: [(*key, count, authors[key]) for key, count in comments.items() if count or authors[key]]}


def _cells(stance: Stance) -> Iterator[_Cell]:
    if stance.subject_key != WHOLE:
        yield tally_subjects, (stance.subject_key,)
        yield tally_platforms, (stance.subject_key, stance.platform)
        if stance.day:
            yield tally_days, (stance.subject_key, stance.day)
            yield tally_hours, (stance.subject_key, stance.hour)
    elif stance.thread_id:
        yield tally_threads, (stance.thread_id, stance.platform)


def _sums(stance: Stance) -> Iterator[tuple[Table, tuple[Any, ...], tuple[int, ...]]]:
    """What it adds to the tallies that count no authors, and so need no other row."""
    if stance.subject_key != WHOLE:
        if stance.thread_id:
            yield tally_subject_threads, (stance.subject_key, stance.thread_id, stance.platform), (1,)
        return
    judging, signs = stance.opinions > 0, (stance.sign, -stance.sign, stance.worded_sign, -stance.worded_sign)
    sums = (1, judging, *(sign > 0 for sign in signs), stance.subtext, stance.sarcastic, judging * stance.labelled)
    yield tally_places, (stance.platform, stance.community or "", stance.tag or ""), sums
    if stance.hour:
        yield tally_whole_hours, (stance.hour, stance.platform), sums


def measure(stances: Collection[Stance]) -> tuple[int, ...]:
    """What one author's comments add to a cell, in the order of `MEASURES`."""
    if not stances:
        return _NOTHING
    positive = negative = opinions = worded_positive = worded_negative = subtext = sarcastic = opposing = labelled = 0
    for stance in stances:
        positive += stance.sign > 0
        negative += stance.sign < 0
        opinions += stance.opinions
        worded_positive += stance.worded_sign > 0
        worded_negative += stance.worded_sign < 0
        subtext += stance.subtext
        sarcastic += stance.sarcastic
        opposing += stance.opposing
        labelled += stance.labelled
    return (
        *(len(stances), positive, negative, 1, int(positive > negative), int(negative > positive)),
        *(opinions, worded_positive, worded_negative, subtext, sarcastic, opposing, labelled),
    )
