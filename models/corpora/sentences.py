"""Sentences as the graph papers see them: words split at spaces, and counted from 1."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core.analysis import POLARITIES
from ..network.arcs import Words, WordTuple
from .examples import Example, LabelledOpinion, Ranges


class Word(NamedTuple):
    form: str
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    head: int | None = None
    """The word's head in the syntactic tree: 0 for the root, None if the sentence is not parsed."""
    relation: str = "_"


class Edge(NamedTuple):
    head: int
    dependent: int
    label: str


Graph = frozenset[Edge]


@dataclass(frozen=True)
class Sentence:
    id: str
    text: str
    words: tuple[Word, ...]
    tuples: tuple[WordTuple, ...] = ()
    graph: Graph | None = None
    """The edges that the tuples were decoded from, if they were."""

    @property
    def forms(self) -> tuple[str, ...]:
        return tuple(word.form for word in self.words)

    def opinions(self) -> list[LabelledOpinion]:
        places = _places(self.text)

        def ranges(words: Words) -> Ranges:
            firsts, lasts = ([word for word in sorted(words) if word + step not in words] for step in (-1, 1))
            return tuple((places[first - 1][0], places[last - 1][1]) for first, last in zip(firsts, lasts, strict=True))

        return [
            LabelledOpinion(ranges(expression), POLARITIES[polarity], ranges(target), ranges(holder))
            for expression, target, holder, polarity in self.tuples
        ]


def _places(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(r"\S+", text)]


def sentence_from(sent_id: str, text: str, opinions: Iterable[LabelledOpinion]) -> Sentence:
    """A span becomes the words that share a character with it."""
    places = _places(text)

    def words(ranges: Ranges) -> Words:
        return frozenset(
            n for n, (low, high) in enumerate(places, 1) for start, end in ranges if low < end and start < high
        )

    tuples = tuple(
        WordTuple(words(each.expression), words(each.target), words(each.holder), POLARITIES.index(each.polarity))
        for each in opinions
    )
    return Sentence(sent_id, text, tuple(Word(text[start:end]) for start, end in places), tuples)


def sentences_from(examples: Mapping[str, Example]) -> list[Sentence]:
    return [sentence_from(key, example.passage.text, example.opinions or ()) for key, example in examples.items()]


def with_syntax(sentences: Sequence[Sentence], parsed: Iterable[Sentence]) -> list[Sentence]:
    """Take lemmas, tags and trees from `parsed`. A sentence whose words are not found there stays without."""
    known = {sentence.forms: sentence.words for sentence in parsed}
    return [replace(sentence, words=known.get(sentence.forms, sentence.words)) for sentence in sentences]
