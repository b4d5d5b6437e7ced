"""Where a series of counts changes its level, by more than chance would."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import inf, log
from typing import Final

MOOD_STEP: Final = 0.15
"""The least change of net sentiment that is a turn."""
VOLUME_FACTOR: Final = 2.5
FEWEST: Final = 15
"""The comments that a mood takes, and the busier side of a change in volume."""
_PENALTY: Final = 12.0
"""What a cut must gain, as a chi-square. Tests show how seldom a level series reaches it."""

_Fit = Callable[[int, int], float]
"""Twice the log likelihood of one level for the periods from the first number up to the second."""


def mood_cuts(comments: Sequence[int], positive: Sequence[int], negative: Sequence[int], most: int) -> list[int]:
    """The numbers of the periods with which a new level of net sentiment starts."""
    size, lean = _sums(comments), _sums([p - n for p, n in zip(positive, negative, strict=True)])
    end = len(comments)
    if not (total := size(0, end)):
        return []
    variance = (sum(positive) + sum(negative) + 2) / (total + 2) - (lean(0, end) / (total + 2)) ** 2

    def fit(a: int, b: int) -> float:
        # A level starts with its first comment, and not in the silence before it.
        usable = size(a, b) >= FEWEST and (a == 0 or comments[a] > 0)
        return lean(a, b) ** 2 / size(a, b) / variance if usable else -inf

    def is_large(a: int, cut: int, b: int) -> bool:
        return abs(lean(cut, b) / size(cut, b) - lean(a, cut) / size(a, cut)) >= MOOD_STEP

    return _pruned(_best_cuts(fit, end), end, fit, is_large, most)


def volume_cuts(comments: Sequence[int], hours: Sequence[float], most: int) -> list[int]:
    """The same for comments an hour. A level must last a day, or each night would be a turn."""
    size, length, end = _sums(comments), _sums(hours), len(comments)
    shortest = 23 if length(0, end) > 36 else length(0, end) / 6

    def fit(a: int, b: int) -> float:
        return 2 * size(a, b) * log(size(a, b) / length(a, b)) if size(a, b) else 0

    def is_large(a: int, cut: int, b: int) -> bool:
        (low, _), (high, many) = sorted((size(*each) / length(*each), size(*each)) for each in ((a, cut), (cut, b)))
        return many >= FEWEST and high >= VOLUME_FACTOR * low

    cuts = _best_cuts(lambda a, b: fit(a, b) if length(a, b) >= shortest else -inf, end)
    edges = [0, *_pruned(cuts, end, fit, is_large, most), end]
    # A burst of some hours lies anywhere in its day, so each cut moves to where the change is.
    for number in range(1, len(edges) - 1):
        a, b = edges[number - 1], edges[number + 1]
        edges[number] = max((fit(a, cut) + fit(cut, b), cut) for cut in range(a + 1, b))[1]
    return _pruned(edges[1:-1], end, fit, is_large, most)


def _sums(values: Sequence[float]) -> _Fit:
    running = [0, *accumulate(values)]
    return lambda a, b: running[b] - running[a]


def _best_cuts(fit: _Fit, end: int) -> list[int]:
    """Of all ways to cut the series, the one that fits best after its penalties. Halving would miss a short dip."""
    best: list[tuple[float, list[int]]] = [(0, [])]
    for b in range(1, end + 1):
        score, a = max((best[a][0] + fit(a, b) - _PENALTY, a) for a in range(b))
        best.append((score, [*best[a][1], a]))
    return best[end][1][1:] if best[end][0] > -inf else []


def _pruned(cuts: list[int], end: int, fit: _Fit, is_large: Callable[[int, int, int], bool], most: int) -> list[int]:
    """Drop the weakest cut until those left are few, large and beyond chance."""
    while cuts:
        spans = pairwise(pairwise([0, *cuts, end]))
        large, gain, cut = min((is_large(a, m, b), fit(a, m) + fit(m, b) - fit(a, b), m) for (a, m), (_, b) in spans)
        if large and gain >= _PENALTY and len(cuts) <= most:
            break
        cuts = [each for each in cuts if each != cut]
    return cuts
