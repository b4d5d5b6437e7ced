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
from ..text.windows import Reading
from .engine import softmax

POOLS: Final = 2
"""How many times the tokens are pooled, each time with weights of its own. The results are added."""
NAMING: Final = 1 + TOPIC_SIZE
COLUMNS: Final = NAMING + 1 + POOLS
"""Of a token's row: how much it speaks for there being no topic, its vector, the logit of its naming a topic when it is
in a target, and its logit in each pooling."""
_REACHES: Final = (2, 5, 10, 24)
"""In words from the expression. Each is the edge of a zone."""
EXPRESSION, TARGET, _NEAREST = 0, 1, 2
ANYWHERE, PARENT, TITLE, ZONES = range(_NEAREST + len(_REACHES) + 1, _NEAREST + len(_REACHES) + 5)
_CONTEXT_TOKENS: Final = 24
_GAIN: Final = 2
_NO_TOPIC_FROM: Final = 0.5
_UNSURE_BELOW, _NAMING_FROM, _LONGEST_TARGET = 0.25, -1.0, 3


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
        pooled, (names, weights, biases) = np.array([self._pooled(bag) for bag in bags]), self._classifier
        # One at a time, since the last bits of a matrix product depend on its size.
        chances = softmax(np.array([row @ weights for row in pooled]) + biases)
        topics: list[str | None] = []
        for reading, (*_, first, last), bag, row in zip(readings, spans, bags, chances, strict=True):
            best = int(row[1:].argmax())
            if row[0] >= _NO_TOPIC_FROM:
                topics.append(None)
            elif row[1 + best] < _UNSURE_BELOW and last - first < _LONGEST_TARGET and self._names_a_topic(bag):
                topics.append(" ".join(reading.own.span(first, last).text.lower().split()))
            else:
                topics.append(names[best])
        return list(zip(topics, topic_codes(pooled[:, 1:]), strict=True))

    def _pooled(self, bag: Bag) -> NDArray[np.float32]:
        rows = self.arrays[TOPIC_TOKENS][bag.ids]
        weights = softmax((rows[:, -POOLS:] + self.arrays[TOPIC_ZONES][bag.zones]).T)
        return weights.sum(0).astype(np.float32) @ rows[:, :NAMING]

    def _names_a_topic(self, bag: Bag) -> bool:
        """Whether the target is a word for an attribute, as `resolution` is and `phone` is not."""
        logits = self.arrays[TOPIC_TOKENS][bag.ids[bag.zones == TARGET], NAMING]
        return len(logits) > 0 and bool(logits.mean() >= _NAMING_FROM)
