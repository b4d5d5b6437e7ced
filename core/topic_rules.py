"""What takes an opinion into a topic that a user has added: a keyword among its words, or a likeness to an example."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import translate
from typing import Final, NamedTuple

import numpy as np

from .topic_keys import stems
from .topics import topic_vectors

LIKENESS: Final = 0.55
"""The cosine from which an opinion is on the topic of an example. docs/topics.md has the measurements."""


@dataclass(frozen=True, slots=True, order=True)
class AddedTopic:
    name: str
    pk: int
    keywords: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    meant: str | None = None
    """The one side that its examples take, if not both."""


class Match(NamedTuple):
    pk: int
    closeness: float | None = None


class TopicRules:
    """Which topic was added first decides nothing: ties go by name."""

    def __init__(self, topics: Iterable[AddedTopic]) -> None:
        topics = sorted(topics)
        keywords = [(stems(keyword), each.pk) for each in topics for keyword in each.keywords]
        keywords.sort(key=lambda keyword: -len("".join(keyword[0])))
        # fnmatch's translation takes linear time, however many stars there are.
        self._keywords = [([re.compile(translate(word)) for word in words], pk) for words, pk in keywords if words]
        self._owners = [each for each in topics for _ in each.codes]
        self._examples = topic_vectors([code for each in topics for code in each.codes])

    def by_keyword(self, *texts: str | None) -> Match | None:
        """The topic of the longest keyword that one of the texts has."""
        if not self._keywords:
            return None
        words = [stems(text) for text in texts if text]
        found = (pk for keyword, pk in self._keywords if any(_has(each, keyword) for each in words))
        return next((Match(pk) for pk in found), None)

    def by_example(self, code: str | None, meant: str) -> Match | None:
        """The topic of the nearest example, if that is near enough."""
        if not (code and self._owners):
            return None
        cosines = self._examples @ topic_vectors([code])[0]
        near = [at for at in np.flatnonzero(cosines >= LIKENESS) if self._owners[at].meant in (None, meant)]
        if not near:
            return None
        nearest = max(near, key=cosines.__getitem__)
        return Match(self._owners[nearest].pk, round(float(cosines[nearest]), 3))


def _has(words: Sequence[str], keyword: Sequence[re.Pattern[str]]) -> bool:
    starts = range(len(words) - len(keyword) + 1)
    return any(all(each.match(words[at]) for at, each in enumerate(keyword, start)) for start in starts)
