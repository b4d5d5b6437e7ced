"""Opinion tuples as a graph over words: the head-first encoding with in-span labels of Barnes et al. (2021).

A span's head is its first word. An expression's head is a root, labelled with the polarity. It has an arc to
the head of its target and of its holder, and every head has an arc to each other word of its span.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

Words = frozenset[int]


class Label(IntEnum):
    IN_EXPRESSION = 0
    IN_TARGET = 1
    IN_HOLDER = 2
    TARGET = 3
    HOLDER = 4


class Arc(NamedTuple):
    label: Label
    head: int
    dependent: int


class WordTuple(NamedTuple):
    """An opinion whose spans are sets of positions. They may have gaps; only the expression cannot be empty."""

    expression: Words
    target: Words
    holder: Words
    polarity: int


def arcs_of(opinions: Iterable[WordTuple]) -> set[Arc]:
    arcs = set()
    for expression, target, holder, _ in opinions:
        for label, span in ((Label.IN_EXPRESSION, expression), (Label.IN_TARGET, target), (Label.IN_HOLDER, holder)):
            arcs |= {Arc(label, min(span), word) for word in sorted(span)[1:]}
        for label, span in ((Label.TARGET, target), (Label.HOLDER, holder)):
            if span:
                arcs.add(Arc(label, min(expression), min(span)))
    return arcs
