"""What each opinion judges.

Each token of the encoder's vocabulary has a learned vector, and learned weights for how much it says of a topic. The
tokens around an opinion are pooled by those weights and by where they stand, and the result is compared with the vector
of each topic's name. The encoder's last layer would not do: it is tuned to find opinions, and forgets what they are on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.topics import TOPIC_SIZE, topic_codes, topic_vectors
from ..spec import TOPIC_TOKENS, TOPIC_ZONES, Arrays, Topics
from ..text.windows import Reading, Window
from .engine import softmax

POOLS: Final = 2
"""How many times the tokens are pooled, each time with weights of its own. The results are added."""
COLUMNS: Final = 1 + TOPIC_SIZE + POOLS
"""Of a token's row: how much it speaks for there being no topic, its vector, and its logit in each pooling."""
_REACHES: Final = (2, 5, 10, 24)
"""In words from the expression. Each is the edge of a zone."""
EXPRESSION, TARGET, _NEAREST = 0, 1, 2
ANYWHERE, PARENT, TITLE, ZONES = range(_NEAREST + len(_REACHES) + 1, _NEAREST + len(_REACHES) + 5)
_CONTEXT_TOKENS: Final = 24
_GAIN: Final = 2
_NO_TOPIC_FROM: Final = 0.5
_UNSURE_BELOW, _TARGETS_SHARE, _LONGEST_TARGET = 0.25, 0.5, 3


class Bag(NamedTuple):
    ids: NDArray[np.int32]
    zones: NDArray[np.intp]


def bag_around(reading: Reading, expression: Sequence[int], target: Sequence[int]) -> Bag:
    """Each span is its first and last position, or zeros where it is absent."""
    own = reading.own
    words = own.firsts.searchsorted(np.arange(1, len(own.ids) - 1), "right") - 1
    apart = np.maximum(expression[0] - words, words - expression[1])
    zones = _NEAREST + np.searchsorted(_REACHES, apart)
    zones[(words >= target[0]) & (words <= target[1]) & (words > 0)] = TARGET
    zones[apart <= 0] = EXPRESSION
    return _with_context(reading, own.ids[1:-1], zones)


def whole_bag(readings: Sequence[Reading]) -> Bag:
    """For a comment in which no opinion is marked."""
    ids = np.concatenate([reading.own.ids[1:-1] for reading in readings])
    return _with_context(readings[0], ids, np.full(len(ids), ANYWHERE))


def _with_context(reading: Reading, ids: NDArray[np.int32], zones: NDArray[np.intp]) -> Bag:
    # A top-level comment has its title in the parent's place.
    windows = {PARENT: reading.title and reading.parent, TITLE: reading.title or reading.parent}
    context = {zone: window.ids[1:-1][:_CONTEXT_TOKENS] for zone, window in windows.items() if window}
    more = (np.full(len(each), zone) for zone, each in context.items())
    return Bag(np.concatenate([ids, *context.values()]), np.concatenate([zones, *more]))


def classifier(topics: Topics) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The weights [1 + TOPIC_SIZE, 1 + topics] and biases from a pooled row to the logits of none and of each topic."""
    weights = np.eye(1 + TOPIC_SIZE, 1 + len(topics), dtype=np.float32)
    weights[1:, 1:] = _GAIN * topic_vectors([code for _, code in topics.values()]).T
    counts = np.array([count for count, _ in topics.values()], np.float32)
    return weights, np.log(np.concatenate([[0.3], counts / counts.sum()]), dtype=np.float32)


@dataclass(frozen=True)
class TopicReader:
    topics: Topics
    arrays: Arrays
    """`TOPIC_TOKENS` is [vocabulary, COLUMNS], and `TOPIC_ZONES` holds each zone's logits: [ZONES, POOLS]."""

    @cached_property
    def _classifier(self) -> tuple[list[str], NDArray[np.float32], NDArray[np.float32]]:
        return list(self.topics), *classifier(self.topics)

    def __call__(self, readings: Sequence[Reading], spans: Sequence[Sequence[int]]) -> list[tuple[str | None, str]]:
        """For each opinion's reading, and its expression's and target's positions: its topic, and the code for it."""
        if not readings:
            return []
        bags = [bag_around(reading, each[:2], each[2:]) for reading, each in zip(readings, spans, strict=True)]
        pooled, on_target = np.array([self._pooled(bag) for bag in bags]), [self._on_target(bag) for bag in bags]
        names, weights, biases = self._classifier
        # One at a time, since the last bits of a matrix product depend on its size.
        chances = softmax(np.array([row @ weights for row in pooled]) + biases)
        topics: list[str | None] = []
        for reading, span, row, share in zip(readings, spans, chances, on_target, strict=True):
            best = int(row[1:].argmax())
            if row[0] >= _NO_TOPIC_FROM:
                topics.append(None)
            elif row[1 + best] < _UNSURE_BELOW and share >= _TARGETS_SHARE:
                topics.append(_own_words(reading.own, *span[2:]) or names[best])
            else:
                topics.append(names[best])
        return list(zip(topics, topic_codes(pooled[:, 1:]), strict=True))

    def _weights(self, bag: Bag) -> NDArray[np.float64]:
        """[POOLS, tokens]"""
        return softmax((self.arrays[TOPIC_TOKENS][bag.ids, -POOLS:] + self.arrays[TOPIC_ZONES][bag.zones]).T)

    def _pooled(self, bag: Bag) -> NDArray[np.float32]:
        return self._weights(bag).sum(0).astype(np.float32) @ self.arrays[TOPIC_TOKENS][bag.ids, :-POOLS]

    def _on_target(self, bag: Bag) -> float:
        return float((self._weights(bag) @ (bag.zones == TARGET)).max())


def _own_words(window: Window, first: int, last: int) -> str | None:
    """Where the target says much and no known topic fits it, the feed's own word for it is the best name."""
    return " ".join(window.span(first, last).text.lower().split()) if last - first < _LONGEST_TARGET else None
