"""What each opinion judges.

Each token of the encoder's vocabulary has a learned vector, and learned weights for how much it says of a topic. The
tokens around an opinion are pooled by those weights and by where they stand, and the result is compared with the vector
of each topic's name. The encoder's last layer would not do: it is tuned to find opinions, and forgets what they are on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.topics import TOPIC_SIZE, topic_codes, topic_vectors
from ..spec import TOPIC_TOKENS, TOPIC_ZONES, Arrays, Topics
from ..text.ragged import Indices, bounds_of, ranges, slices
from ..text.rows import Rows
from ..text.windows import WINDOW_TOKENS, Reading, Window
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
_ZONE_AT: Final = _NEAREST + np.searchsorted(_REACHES, np.arange(WINDOW_TOKENS))
_OWN_PARENT_TITLE: Final = (0, 2, 3)
_CONTEXT_TOKENS: Final = 24
_NO_NAMES: Final = np.zeros((0, 3), np.intp)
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


class _Bags(NamedTuple):
    """The bags of several opinions, end to end."""

    owners: Indices
    ids: NDArray[np.int32]
    zones: Indices
    positions: Indices

    def only(self, kept: NDArray[np.bool_]) -> "_Bags":
        at = kept.nonzero()[0]
        return _Bags._make(column[at] for column in self)


def _bags(rows: Rows, places: Indices, names: Indices) -> _Bags:
    """`places` is [k, 5]: a reading, then the expression's and the target's positions. `names` is [n, 3], the places
    of proper names, whose words say nothing of a topic."""
    readings, slots = np.repeat(places[:, 0], len(_OWN_PARENT_TITLE)), np.tile(_OWN_PARENT_TITLE, len(places))
    ids, positions, counts = rows.tokens(readings, slots)
    owners, is_own = np.repeat(np.arange(len(slots)) // len(_OWN_PARENT_TITLE), counts), np.repeat(slots == 0, counts)

    # A top-level comment has its title in the parent's place.
    zones = np.repeat(np.where((slots == 2) & (rows.lengths[readings, 3] > 0), PARENT, TITLE), counts)
    words, (first, last, target_first, target_last) = positions[is_own], np.repeat(places[:, 1:].T, counts[::3], 1)
    apart = np.maximum(first - words, words - last)
    around = np.where((words >= target_first) & (words <= target_last), TARGET, _ZONE_AT[apart.clip(0)])
    zones[is_own] = np.where(apart <= 0, EXPRESSION, around)

    row_starts = bounds_of(rows.lengths.sum(1))
    unnamed = np.ones(row_starts[-1], np.bool_)
    unnamed[ranges(row_starts[names[:, 0]] + names[:, 1], names[:, 2] - names[:, 1] + 1)] = False
    kept = unnamed[np.repeat(row_starts[readings], counts) + positions] | (zones == EXPRESSION)
    so_far = bounds_of(kept)
    kept &= is_own | (so_far[1:] <= np.repeat(so_far[bounds_of(counts)[:-1]] + _CONTEXT_TOKENS, counts))
    return _Bags(owners, ids, zones, positions).only(kept)


def laid_out(places: Sequence[Place]) -> tuple[Rows, Indices]:
    table = [(number, *place.expression, *place.target) for number, place in enumerate(places)]
    return Rows([place.reading for place in places]), np.array(table)


def bags_around(places: Sequence[Place]) -> list[Bag]:
    if not places:
        return []
    bags = _bags(*laid_out(places), _NO_NAMES)
    return [Bag(bags.ids[part], bags.zones[part]) for part in slices(bounds_of(np.bincount(bags.owners)))]


def whole_bags(comments: Sequence[Sequence[Reading]]) -> Iterator[Bag]:
    """For comments in which no opinion is marked."""
    for readings, bag in zip(comments, bags_around([Place(each[0], (0, 0), (0, 0)) for each in comments]), strict=True):
        ids, context = np.concatenate([reading.own.ids[1:-1] for reading in readings]), bag.zones >= PARENT
        yield Bag(np.append(ids, bag.ids[context]), np.append(np.full(len(ids), ANYWHERE), bag.zones[context]))


def _mentions(window: Window, name: str) -> Iterator[range]:
    """The positions of each occurrence of the name, in any case."""
    low = max(0, window.starts.item(0) - len(name) + 1)
    text, name = _folded(window.text[low : window.ends.item(-1) + len(name) - 1]), _folded(name)
    at = text.find(name)
    while at >= 0:
        yield window.positions(low + at, low + at + len(name))
        at = text.find(name, at + len(name))


def _folded(text: str) -> str:
    """In small letters, with every offset where it was."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("ı", "i")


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

    def __call__(
        self, rows: Rows, places: Indices, abouts: Sequence[str | None] = (), names: Indices = _NO_NAMES
    ) -> list[tuple[str | None, str]]:
        """Each opinion's topic, and the code for it. The arrays are those of `_bags`."""
        if not len(places):
            return []
        bags = _bags(rows, places, names)
        pooled = self._pooled(bags)
        chances = self._chances(pooled)
        # The words for the thing cannot give it a topic, or mere praise of an editor would be on editing.
        bare, (others, without) = chances.copy(), _without_things(bags, rows, places[:, 0], abouts)
        bare[others] = self._chances(self._pooled(without))
        has_topic = bare[:, 0] < np.minimum(0.5, _NONE_OUTWEIGHS * bare[:, 1:].max(1))
        known = self._classifier[0]
        topics = [known[best] if has else None for best, has in zip(chances[:, 1:].argmax(1), has_topic, strict=True)]
        unsure = has_topic & (chances[:, 1:].max(1) < _UNSURE_BELOW) & (places[:, 4] - places[:, 3] < _LONGEST_TARGET)
        own = (unsure & self._names_a_topic(bags, len(places))).nonzero()[0]
        for number, target in zip(own.tolist(), rows.names(places[own][:, (0, 3, 4)]), strict=True):
            topics[number] = " ".join(str(target).lower().split())
        return list(zip(topics, topic_codes(pooled[:, 1:]), strict=True))

    def _chances(self, pooled: NDArray[np.float32]) -> NDArray[np.float64]:
        _, weights, biases = self._classifier
        # A product for each row, since the last bits of a matrix product depend on its size.
        return softmax((pooled[:, None] @ weights)[:, 0] + biases)

    def _pooled(self, bags: _Bags) -> NDArray[np.float32]:
        """[bags that have tokens, NAMING]"""
        table, counts = self.arrays[TOPIC_TOKENS], np.bincount(bags.owners)
        counts = counts[counts > 0]
        bounds, weights = bounds_of(counts), np.zeros(len(bags.ids))
        for pool, of_zones in enumerate(self.arrays[TOPIC_ZONES].T):
            logits = table[bags.ids, pool - POOLS] + of_zones[bags.zones]
            odds = np.exp(logits - np.repeat(np.maximum.reduceat(logits, bounds[:-1]), counts), dtype=np.float64)
            weights += odds / np.repeat(np.add.reduceat(odds, bounds[:-1]), counts)
        shares = weights.astype(np.float32)
        pooled = [shares[part] @ table.take(bags.ids[part], 0)[:, :NAMING] for part in slices(bounds)]
        return np.array(pooled, np.float32).reshape(-1, NAMING)

    def _names_a_topic(self, bags: _Bags, count: int) -> NDArray[np.bool_]:
        """Whether each target is a word for an attribute, as `resolution` is and `phone` is not."""
        targets = bags.only(bags.zones == TARGET)
        sizes = np.bincount(targets.owners, minlength=count)
        sums = np.bincount(targets.owners, self.arrays[TOPIC_TOKENS][targets.ids, NAMING], count)
        return (sizes > 0) & (sums >= _NAMING_FROM * sizes)


def _without_things(bags: _Bags, rows: Rows, readings: Indices, abouts: Sequence[str | None]) -> tuple[Indices, _Bags]:
    """The opinions whose bags hold words for the thing that they are about, and what else is in those bags."""
    is_thing = np.zeros((len(readings), WINDOW_TOKENS), np.bool_)
    for number, (reading, about) in enumerate(zip(readings.tolist(), abouts, strict=False)):
        for words in _mentions(rows.readings[reading].own, about) if about else ():
            is_thing[number, words.start : words.stop] = True
    around = (bags.zones != EXPRESSION) & (bags.zones < PARENT)
    hidden = around & is_thing[bags.owners, bags.positions * around]
    changed = np.bincount(bags.owners[hidden], minlength=len(readings)) > 0
    return changed.nonzero()[0], bags.only(changed[bags.owners] & ~hidden)
