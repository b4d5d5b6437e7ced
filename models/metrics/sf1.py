"""Sentiment graph F1, as SemEval-2022 task 10 computes it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.errors import ThreadtoneError
from ..corpora.examples import Example, Ranges

_ABSENT = frozenset({-1})


class _Tuple(NamedTuple):
    spans: tuple[frozenset[int], ...]
    polarity: str


def sf1(gold: Mapping[str, Example], predicted: Mapping[str, Example], *, polarity: bool = True) -> dict[str, float]:
    """Precision, recall and F1, from 0 to 100. Without `polarity` this is NSF1."""
    if differing := sorted(gold.keys() ^ predicted.keys()):
        raise ThreadtoneError(
            f"The files must hold the same sentences, but {len(differing):,} are in only one, such as {differing[0]}."
        )
    pairs = [(_tuples(example), _tuples(predicted[key])) for key, example in gold.items()]
    precision = _mean([_weight(one, wanted, polarity) for wanted, found in pairs for one in found])
    recall = _mean([_weight(one, found, polarity) for wanted, found in pairs for one in wanted])
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"precision": 100 * precision, "recall": 100 * recall, "f1": 100 * f1}


def _tuples(example: Example) -> list[_Tuple]:
    tokens = [match.span() for match in re.finditer(r"\S+", example.passage.text)]

    def covered(ranges: Ranges) -> frozenset[int]:
        inside = (n for n, (low, high) in enumerate(tokens) for start, end in ranges if low < end and start < high)
        return frozenset(inside) or _ABSENT

    return [
        _Tuple((covered(each.holder), covered(each.target), covered(each.expression)), each.polarity)
        for each in example.opinions or ()
    ]


def _weight(one: _Tuple, others: Sequence[_Tuple], polarity: bool) -> float:
    overlapping = [other for other in others if all(a & b for a, b in zip(one.spans, other.spans, strict=True))]
    if not any(other.polarity == one.polarity or not polarity for other in overlapping):
        return 0.0
    # The best overlap counts even if its polarity is wrong, as in the task's own scorer.
    return max(
        _mean([len(a & b) / len(a) for a, b in zip(one.spans, other.spans, strict=True)]) for other in overlapping
    )


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0
