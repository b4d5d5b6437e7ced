"""From the parser's tuples to opinions, each with its meaning, its topic and its chance of being right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import POLARITIES, Opinion
from ...core.names import name_key
from ..spec import Spec
from ..text.windows import Reading
from .engine import DIGITS, Outputs, softmax
from .things import name_positions
from .topics import Place, TopicReader


def opinions_of(
    comments: Sequence[Sequence[Reading]], outputs: Outputs, spec: Spec, topics_of: TopicReader | None
) -> list[list[Opinion]]:
    kept, meant = _kept(outputs, spec)
    tuples, confidences = outputs.tuples[kept], outputs.scores[kept, 0].astype(np.float64)
    if weights := spec.calibration.confidence:
        confidences = 1 / (1 + np.exp(-signs_of_trust(outputs, spec) @ weights))
    owners = [(number, reading) for number, readings in enumerate(comments) for reading in readings]
    rows, named = tuples.tolist(), "about" in spec.outputs
    unknown: Sequence[tuple[str | None, str | None]] = [(None, None)] * len(rows)
    names, places = name_positions(outputs, spec), []
    for row in rows:
        reading = owners[row[0]][1]
        about = reading.name(row[8], row[9]) if named and row[8] else None
        places.append(Place(reading, row[2:4], row[4:6], about, names[row[0]]))
    topics = topics_of(places) if topics_of else unknown
    opinions: list[list[Opinion]] = [[] for _ in comments]
    for row, place, intended, confidence, (topic, code) in zip(
        rows, places, meant.argmax(1).tolist(), confidences.round(DIGITS).tolist(), topics, strict=True
    ):
        (number, reading), about = owners[row[0]], place.about
        other = reading.name(row[10], row[11]) if named and row[10] else None
        opinion = Opinion(
            expression=reading.own.span(row[2], row[3]),
            polarity=POLARITIES[row[1]],
            meant=POLARITIES[intended],
            target=reading.own.span(row[4], row[5]) if row[4] else None,
            holder=reading.own.span(row[6], row[7]) if row[6] else None,
            about=about,
            compared_to=None if other and about and other.casefold() == about.casefold() else other,
            confidence=confidence,
            # The thing itself is no topic.
            topic=None if topic and about and name_key(topic) == name_key(about) else topic,
            topic_code=code,
        )
        opinions[number].append(opinion)
    return opinions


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
