"""What runs a network: ONNX Runtime in int8 on a CPU, or torch on any device."""

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..text.windows import WINDOW_TOKENS, Reading

DIGITS: Final = 4
"""Of each probability that is given."""


class Outputs(NamedTuple):
    """A network's answers for some readings, in which it found k opinions and q mentions of names."""

    tuples: NDArray[np.int64]
    """[k, 12]: the reading, the polarity, then first and last positions of the expression, target, holder,
    `about` and `compared_to`."""
    scores: NDArray[np.float32]
    """[k, 4]: the confidence, then the logits of `meant`."""
    logits: NDArray[np.float32]
    """[readings, classes]"""
    attention: NDArray[np.float32]
    """[readings, positions]"""
    intents: NDArray[np.float32]
    """[readings, intents] logits."""
    mentions: NDArray[np.int64]
    """[q, 3]: the reading, and a name's first and last position. Where those are 0 the thing is unnamed."""
    sides: NDArray[np.float32]
    """[q, 5]: the logits of each polarity and of no stance, then of the mention's weight."""
    proper: NDArray[np.float32]
    """[q]: the logit of its being a name, and not a common noun."""


class Engine(Protocol):
    def start(self, readings: Sequence[Reading]) -> Callable[[], Outputs]:
        """Set the encoder to work, and give the call that waits for it and runs the heads. `readings` is not empty."""
        ...


def gathered(parts: Sequence[Outputs], order: NDArray[np.intp]) -> Outputs:
    """Join the outputs of batches which, end to end, held the readings with the indices `order`."""
    sizes = np.array([len(part.logits) for part in parts])
    firsts = sizes.cumsum() - sizes
    attention = np.zeros((len(order), WINDOW_TOKENS), dtype=np.float32)
    for first, part in zip(firsts.tolist(), parts, strict=True):
        attention[first : first + len(part.logits), : part.attention.shape[1]] = part.attention

    def by_reading(places: Sequence[NDArray[np.int64]], *columns: Sequence[NDArray[np.float32]]) -> list[Any]:
        rows = np.concatenate(places)
        rows[:, 0] = order[rows[:, 0] + np.repeat(firsts, list(map(len, places)))]
        sorting = rows[:, 0].argsort(kind="stable")
        return [rows[sorting], *(np.concatenate(column)[sorting] for column in columns)]

    tuples, scores, logits, _, intents, mentions, sides, proper = zip(*parts, strict=True)
    restored = order.argsort()
    per_reading = np.concatenate(logits)[restored], attention[restored], np.concatenate(intents)[restored]
    return Outputs._make([*by_reading(tuples, scores), *per_reading, *by_reading(mentions, sides, proper)])


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    odds = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(-1, keepdims=True)
