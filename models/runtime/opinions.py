"""From the parser's tuples to opinions, each with its meaning, its topic and its chance of being right."""

from collections.abc import Callable, Sequence
from itertools import repeat, starmap

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import POLARITIES, Opinion
from ...core.names import name_key
from ..spec import Spec
from ..text.ragged import Indices, by_owner
from ..text.rows import Rows
from .engine import DIGITS, Outputs, softmax
from .things import proper_names
from .topics import TopicReader


def opinions_of(
    rows: Rows, owners: Indices, outputs: Outputs, spec: Spec, topics_of: TopicReader | None
) -> list[tuple[Opinion, ...]]:
    """For each comment. `owners` has each reading's."""
    kept, meant = _kept(outputs, spec)
    tuples, confidences = outputs.tuples[kept], outputs.scores[kept, 0].astype(np.float64)
    if weights := spec.calibration.confidence:
        confidences = 1 / (1 + np.exp(-signs_of_trust(outputs, spec) @ weights))
    if "about" not in spec.outputs:
        tuples[:, 8:] = 0
    expressions, targets, holders = (rows.spans(tuples[:, (0, first, first + 1)]) for first in (2, 4, 6))
    abouts, others = (rows.names(tuples[:, (0, first, first + 1)]) for first in (8, 10))
    topics: Sequence[tuple[str | None, str | None]] = [(None, None)] * len(tuples)
    if topics_of:
        topics = topics_of(rows, tuples[:, (0, 2, 3, 4, 5)], abouts, proper_names(outputs, spec))
    columns = (
        expressions,
        map(POLARITIES.__getitem__, tuples[:, 1].tolist()),
        map(POLARITIES.__getitem__, meant.argmax(1).tolist()),
        targets,
        holders,
        abouts,
        map(_unless_same, others, abouts, repeat(str.casefold)),
        confidences.round(DIGITS).tolist(),
        # The thing itself is no topic.
        map(_unless_same, (topic for topic, _ in topics), abouts, repeat(name_key)),
        (code for _, code in topics),
    )
    return by_owner(starmap(Opinion, zip(*columns, strict=True)), owners[tuples[:, 0]], owners[-1] + 1)


def _unless_same(name: str | None, about: str | None, key: Callable[[str], str]) -> str | None:
    return None if name and about and key(name) == key(about) else name


def signs_of_trust(outputs: Outputs, spec: Spec) -> NDArray[np.float64]:
    """[opinions, 3]: the log-odds that each is there and that it is meant as given, and a constant."""
    kept, meant = _kept(outputs, spec)
    chances = np.stack([outputs.scores[kept, 0], meant.max(1)], 1).clip(0.01, 0.99)
    return np.c_[np.log(chances / (1 - chances)), np.ones(len(chances))]


def _kept(outputs: Outputs, spec: Spec) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Which tuples become opinions, and each one's chances of being meant with each polarity."""
    kept = outputs.scores[:, 0] >= spec.calibration.threshold
    worded = np.arange(len(POLARITIES)) == outputs.tuples[kept, 1:2]
    if "meant" not in spec.outputs:
        return kept, worded.astype(np.float64)
    return kept, softmax(outputs.scores[kept, 1:] + spec.calibration.flip_bias * ~worded)
