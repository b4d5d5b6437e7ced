"""What each opinion judges.

Each token of the encoder's vocabulary has a learned vector, and learned weights for how much it says of a topic. The
tokens around an opinion are pooled by those weights and by where they stand, and the result is compared with the vector
of each topic's name. The encoder's last layer would not do: it is tuned to find opinions, and forgets what they are on.
"""

import re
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
_NONE_OUTWEIGHS: Final = 3
"""An opinion has no topic if none is this many times as likely as the best, which shares its chance with its kin."""
_UNSURE_BELOW, _NAMING_FROM, _LONGEST_TARGET = 0.25, -1.0, 3


class Bag(NamedTuple):
    ids: NDArray[np.int32]
    zones: NDArray[np.intp]


class Place(NamedTuple):
    """Where an opinion stands. Each span is its first and last position, or zeros where it is absent."""

    reading: Reading
    expression: Sequence[int]
    target: Sequence[int]
    about: str | None = None
    names: Sequence[int] = ()
    """The positions of the proper names in the reading's row. A name's words say nothing of a topic."""


def bag_around(place: Place, *, with_thing: bool = True) -> Bag:
    reading, expression, target, about, names = place
    own, words = reading.own, _words(reading.own)
    apart = np.maximum(expression[0] - words, words - expression[1])
    zones = _NEAREST + np.searchsorted(_REACHES, apart)
    zones[(words >= target[0]) & (words <= target[1]) & (words > 0)] = TARGET
    zones[apart <= 0] = EXPRESSION
    mentions = re.finditer(re.escape(about), own.text, re.IGNORECASE) if about and not with_thing else ()
    hidden = [*names, *(word for each in mentions for word in own.positions(*each.span()))]
    kept = (apart <= 0) | ~np.isin(words, hidden)
    return _with_context(reading, own.ids[1:-1][kept], zones[kept], names)


def _words(window: Window) -> NDArray[np.intp]:
    """The position of each token between the opening and the closing one."""
    return window.firsts.searchsorted(np.arange(1, len(window.ids) - 1), "right") - 1


def whole_bag(readings: Sequence[Reading]) -> Bag:
    """For a comment in which no opinion is marked."""
    ids = np.concatenate([reading.own.ids[1:-1] for reading in readings])
    return _with_context(readings[0], ids, np.full(len(ids), ANYWHERE))


def _with_context(reading: Reading, ids: NDArray[np.int32], zones: NDArray[np.intp], names: Sequence[int] = ()) -> Bag:
    context, offset = {}, len(reading.own) + len(reading.before or ())
    # A top-level comment has its title in the parent's place.
    for zone, window in ((PARENT if reading.title else TITLE, reading.parent), (TITLE, reading.title)):
        if window:
            context[zone] = window.ids[1:-1][~np.isin(offset + _words(window), names)][:_CONTEXT_TOKENS]
            offset += len(window)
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

    def __call__(self, places: Sequence[Place]) -> list[tuple[str | None, str]]:
        """Each opinion's topic, and the code for it."""
        if not places:
            return []
        bags = list(map(bag_around, places))
        pooled = np.array([self._pooled(bag) for bag in bags])
        # One at a time, since the last bits of a matrix product depend on its size.
        topics = [self._topic(*each) for each in zip(places, bags, pooled, strict=True)]
        return list(zip(topics, topic_codes(pooled[:, 1:]), strict=True))

    def _topic(self, place: Place, bag: Bag, pooled: NDArray[np.float32]) -> str | None:
        names, weights, biases = self._classifier
        chances = bare = softmax(pooled @ weights + biases)
        # The words for the thing cannot give it a topic, or mere praise of an editor would be on editing.
        if place.about and 0 < len((without := bag_around(place, with_thing=False)).ids) < len(bag.ids):
            bare = softmax(self._pooled(without) @ weights + biases)
        if bare[0] >= min(0.5, _NONE_OUTWEIGHS * bare[1:].max()):
            return None
        best, (first, last) = int(chances[1:].argmax()), place.target
        if chances[1 + best] < _UNSURE_BELOW and last - first < _LONGEST_TARGET and self._names_a_topic(bag):
            return " ".join(place.reading.own.span(first, last).text.lower().split())
        return names[best]

    def _pooled(self, bag: Bag) -> NDArray[np.float32]:
        rows = self.arrays[TOPIC_TOKENS][bag.ids]
        weights = softmax((rows[:, -POOLS:] + self.arrays[TOPIC_ZONES][bag.zones]).T)
        return weights.sum(0).astype(np.float32) @ rows[:, :NAMING]

    def _names_a_topic(self, bag: Bag) -> bool:
        """Whether the target is a word for an attribute, as `resolution` is and `phone` is not."""
        logits = self.arrays[TOPIC_TOKENS][bag.ids[bag.zones == TARGET], NAMING]
        return len(logits) > 0 and bool(logits.mean() >= _NAMING_FROM)
