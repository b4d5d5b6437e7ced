"""What runs a network: ONNX Runtime in int8 on a CPU, or torch on any device."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..text.windows import WINDOW_TOKENS, Reading


class Outputs(NamedTuple):
    """A network's answers for some readings, in which it found k opinions."""

    tuples: NDArray[np.int64]
    """[k, 12]: the reading, the polarity, then first and last positions of the expression, target, holder,
    `about` and `compared_to`."""
    scores: NDArray[np.float32]
    """[k, 4]: the confidence, then the logits of `meant`."""
    logits: NDArray[np.float32]
    """[readings, classes]"""
    attention: NDArray[np.float32]
    """[readings, positions]"""


class Engine(Protocol):
    def run(self, readings: Sequence[Reading]) -> Outputs:
        """`readings` is not empty."""
        ...


def gathered(parts: Sequence[Outputs], order: NDArray[np.intp]) -> Outputs:
    """Join the outputs of batches which, end to end, held the readings with the indices `order`."""
    sizes = np.array([len(part.logits) for part in parts])
    firsts = sizes.cumsum() - sizes
    tuples = np.concatenate([part.tuples for part in parts])
    tuples[:, 0] = order[tuples[:, 0] + np.repeat(firsts, [len(part.tuples) for part in parts])]
    attention = np.zeros((len(order), WINDOW_TOKENS), dtype=np.float32)
    for first, part in zip(firsts.tolist(), parts, strict=True):
        attention[first : first + len(part.logits), : part.attention.shape[1]] = part.attention
    by_reading, restored = tuples[:, 0].argsort(kind="stable"), order.argsort()
    scores, logits = np.concatenate([part.scores for part in parts]), np.concatenate([part.logits for part in parts])
    return Outputs(tuples[by_reading], scores[by_reading], logits[restored], attention[restored])
