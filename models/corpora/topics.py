"""The topics that a network learns to tell apart.

The package's table gives the commonest topics of its labels, each with a vector for its name. Every network learns to
point at those same vectors, so the vectors of opinions can be compared across languages and after a retraining.
"""

import csv
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Final

import numpy as np

from ...core.analysis import Passage
from ...core.topics import TOPIC_SIZE, topic_codes, topic_vectors
from ..spec import Topics
from .examples import Example, LabelledOpinion, Split

TABLE: Final = Path(__file__).parent / "topics.tsv"
PHRASES: Final = Path(__file__).parent / "labels" / "phrases"
_NOTHING: Final = "-"
_FEWEST_LABELS: Final = 5


@cache
def _rows() -> list[dict[str, str]]:
    return list(csv.DictReader(TABLE.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def _usual_names() -> dict[str, str]:
    return {other: row["name"] for row in _rows() for other in row["other names"].split("|")}


def usual_name(label: str) -> str:
    """`price` for `Cost`."""
    return _usual_names().get(label.lower(), label.lower())


def topic_phrases(split: Split) -> Iterator[Example]:
    """For training only: the topics' names, and short verdicts on each that a language model wrote.

    Where only a part of a verdict is its expression, that part is in square brackets.
    """
    lines = [("en", row["name"], [row["name"], *row["other names"].split("|")]) for row in _rows()]
    for path in sorted(PHRASES.glob("*.txt")):
        rows = (line.split("|") for line in path.read_text(encoding="utf-8").splitlines())
        lines += [(path.stem[:2], topic, phrases) for topic, *phrases in rows]
    for language, topic, phrases in lines if split == "train" else ():
        for marked in (phrase.strip() for phrase in phrases if phrase != _NOTHING):
            text = marked.replace("[", "").replace("]", "")
            place = (marked.index("["), marked.index("]") - 1) if "[" in marked else (0, len(text))
            opinion = LabelledOpinion((place,), "neutral", topic=None if topic == _NOTHING else topic)
            yield Example(Passage(text), (opinion,), language=language, topical=True)


def topics_for(examples: Iterable[Example], known: Topics) -> Topics:
    """Those `known`, or else the package's, and any other that the examples often give. None if they give none."""
    counts = Counter(usual_name(label) for example in examples for label in set(_labels(example)))
    if not counts:
        return known
    topics = dict(known) or {row["name"]: (int(row["labels"]), row["vector"]) for row in _rows()}
    new = {name: count for name, count in counts.items() if count >= _FEWEST_LABELS and name not in topics}
    return topics | {name: (count, _vector_for(name, topics)) for name, count in sorted(new.items())}


def _labels(example: Example) -> Iterator[str]:
    yield from (opinion.topic for opinion in example.opinions or () if opinion.topic)
    yield from (topic for stance in example.stances or () for _, topic in stance.topics or ())


def _vector_for(name: str, topics: Mapping[str, tuple[int, str]]) -> str:
    """A direction of its own, drawn toward the topics that share a word with it."""
    own = np.random.default_rng(zlib.crc32(name.encode())).normal(0, TOPIC_SIZE**-0.5, (1, TOPIC_SIZE))
    kin = [code for other, (_, code) in topics.items() if set(other.split()) & set(name.split())]
    return topic_codes((own + (topic_vectors(kin).mean(0) if kin else 0)).astype(np.float32))[0]
