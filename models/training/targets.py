"""Examples as the tensors that the losses compare with."""

import re
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...core.analysis import POLARITIES
from ..corpora.examples import Example, LabelledOpinion, Ranges
from ..network.arcs import Label, Words, WordTuple, arcs_of
from ..network.details import NAME_WORDS, NAMES
from ..tasks import CLASS_COUNT, COLUMNS
from ..text.windows import Reading, Window

_LATE_HEAD_WEIGHT: Final = 0.5


class Targets(NamedTuple):
    """For a batch of readings with n own positions and rows of m, which hold q opinions."""

    parsed: Tensor
    """[batch, n]: the words of windows whose opinions are labelled."""
    roots: Tensor
    tags: Tensor
    polarities: Tensor
    """Shaped as in `GraphScores`."""
    head_weights: Tensor
    """[batch, labels, n]: how much the arcs from each word count."""
    arcs: Tensor
    """[arcs, 4]: reading, label, head, dependent."""
    queries: Tensor
    """[q, 6]: reading, expression, target, polarity."""
    meant: Tensor
    """[q, polarities], zero where unlabelled."""
    names: Tensor
    """[q, 2, m * NAME_WORDS]: every place that spells the name."""
    name_weights: Tensor
    """[q, 2]"""
    labels: Tensor
    """[batch, classes], zero where unlabelled. A comment's windows share its weight."""


def targets_of(examples: Sequence[Example], comments: Sequence[Sequence[Reading]]) -> Targets:
    windows = [(example, each, len(all_)) for example, all_ in zip(examples, comments, strict=True) for each in all_]
    graph = _Graph(len(windows), max(len(reading.own) for _, reading, _ in windows))
    labels = np.zeros((len(windows), CLASS_COUNT), np.float32)
    # One query of no weight, so that no tensor is empty.
    queries, meant, places, weights = [[0] * 6], [[0.0] * len(POLARITIES)], [], [[0.0] * len(NAMES)]
    for number, (example, reading, siblings) in enumerate(windows):
        for task, shares in example.labels.items():
            labels[number, COLUMNS[task]] = np.divide(shares, siblings)
        if example.opinions is not None:
            graph.parsed[number, : len(reading.own)] = reading.own.usable
        for opinion in example.opinions or ():
            if not (words := word_tuple(opinion, reading.own)).expression:
                continue
            graph.add(number, words, opinion.weight)
            found = [list(_places(getattr(opinion, name), reading)) if example.named else [] for name in NAMES]
            places += [(len(queries), name, place) for name, each in enumerate(found) for place in each]
            weights.append([opinion.weight * bool(each) for each in found])
            meant.append([opinion.weight * (opinion.meant == polarity) for polarity in POLARITIES])
            queries.append([number, *edges(words.expression), *edges(words.target), words.polarity])
    longest = max(sum(map(len, filter(None, reading))) for _, reading, _ in windows)
    names = np.zeros((len(queries), len(NAMES), longest * NAME_WORDS), np.bool_)
    names[tuple(np.array(places, np.int64).reshape(-1, 3).T)] = True
    arrays = (graph.parsed, graph.roots, graph.tags, graph.polarities, graph.head_weights, graph.arc_rows())
    rest = (np.array(queries), np.array(meant, np.float32), names, np.array(weights, np.float32), labels)
    return Targets(*map(torch.from_numpy, (*arrays, *rest)))


def word_tuple(opinion: LabelledOpinion, window: Window) -> WordTuple:
    """The part of `opinion` that lies in `window`."""

    def words(ranges: Ranges) -> Words:
        return frozenset(word for start, end in ranges for word in window.positions(start, end) if window.usable[word])

    return WordTuple(
        words(opinion.expression), words(opinion.target), words(opinion.holder), POLARITIES.index(opinion.polarity)
    )


class _Graph:
    def __init__(self, batch: int, length: int) -> None:
        self.parsed = np.zeros((batch, length), np.bool_)
        self.roots = np.zeros((batch, length), np.float32)
        self.tags, self.polarities = (np.zeros((batch, length, 3), np.float32) for _ in range(2))
        self.head_weights = np.zeros((batch, len(Label), length), np.float32)
        self._arcs: set[tuple[int, ...]] = set()

    def add(self, number: int, opinion: WordTuple, weight: float) -> None:
        """The decoder may start a span a word late, so each later word learns to stand in for the head."""
        expression, target, holder, polarity = opinion
        self.roots[number, min(expression)] = weight
        self.polarities[number, list(expression), polarity] = weight / len(expression)
        self._arcs.update((number, *arc) for arc in arcs_of([opinion]))
        for role, span in enumerate((expression, target, holder)):
            words, inside = sorted(span), Label(role)
            links = [Label.TARGET, Label.HOLDER] if inside == Label.IN_EXPRESSION else []
            self.tags[number, words, role] = weight
            for rank, head in enumerate(words):
                share = _LATE_HEAD_WEIGHT / (len(words) - 1) if rank else 1
                self.head_weights[number, [inside, *links], head] = weight * share
                self._arcs.update((number, inside, head, word) for word in words[rank + 1 :])
                self._arcs.update(
                    (number, link, head, min(to)) for link, to in zip(links, (target, holder), strict=False) if to
                )

    def arc_rows(self) -> NDArray[np.int64]:
        return np.array(list(self._arcs), np.int64).reshape(-1, 4)


def edges(words: Words) -> tuple[int, int]:
    return min(words, default=0), max(words, default=0)


def _places(name: str | None, reading: Reading) -> Iterator[int]:
    """Where `name` stands in the reading's row, as indices of `Details.names`. Nowhere if it is out of sight."""
    if not name:
        yield 0
        return
    offset = 0
    for window in filter(None, reading):
        for match in re.finditer(re.escape(name), window.text, re.IGNORECASE):
            words = window.positions(*match.span())
            # A name inside a longer word is not an occurrence, though a plural or a merged token is.
            if 0 < len(words) <= NAME_WORDS and len(window.span(words[0], words[-1]).text) <= len(name) + 2:
                yield (offset + words[0]) * NAME_WORDS + len(words) - 1
        offset += len(window)
