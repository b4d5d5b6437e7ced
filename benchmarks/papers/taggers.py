"""IMN (He et al., 2019) and RACL (Chen and Qian, 2020), from their description by Barnes et al. (2021).

Each gives logits [batch, n, 3, 3]: for each word a target tag, an expression tag, and a target's polarity.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import torch
from torch import Tensor, nn

from threadtone.models.corpora.sentences import Sentence
from threadtone.models.network.arcs import Words, WordTuple
from threadtone.models.network.context import MASKED

from .embedders import Embedder

OUTSIDE, BEGIN, INSIDE = range(3)
_IGNORED, _DROPOUT = -100, 0.3
_TASKS: Final = 3


class Convolutions(nn.Module):
    def __init__(self, width: int, size: int, layers: int = 1) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv1d(size if n else width, size, 5, padding="same") for n in range(layers))
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        for layer in self.layers:
            words = layer((self.dropout(words) * present[..., None]).mT).mT.relu()
        return words


def _attention(queries: Tensor, keys: Tensor, present: Tensor, gains: Tensor | float = 1.0) -> Tensor:
    """[batch, n, n]. No word attends to itself."""
    hidden = ~present[:, None] | torch.eye(present.shape[1], dtype=torch.bool, device=present.device)
    return (queries @ keys.mT * gains / keys.shape[-1] ** 0.5).masked_fill(hidden, MASKED).softmax(-1)


class Imn(nn.Module):
    def __init__(self, width: int, size: int, rounds: int) -> None:
        super().__init__()
        self.rounds, self.shared = rounds, Convolutions(width, size, 2)
        self.extraction, self.sentiment = Convolutions(size, size, 2), Convolutions(size, size, 2)
        self.tags, self.polarity = nn.Linear(width + size, 6), nn.Linear(2 * size, 3)
        self.query, self.message = nn.Linear(size, size), nn.Linear(size + 9, size)

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        shared = self.shared(words, present)
        for _ in range(self.rounds):
            tags = self.tags(torch.cat([words, self.extraction(shared, present)], -1)).unflatten(-1, (2, 3))
            in_target, felt = 1 - tags[:, :, 0].softmax(-1)[..., OUTSIDE], self.sentiment(shared, present)
            attended = _attention(self.query(felt), felt, present, in_target[..., None]) @ felt
            logits = torch.cat([tags, self.polarity(torch.cat([felt, attended], -1))[:, :, None]], 2)
            shared = self.message(torch.cat([shared, logits.softmax(-1).flatten(2)], -1)).relu()
        return logits


class Racl(nn.Module):
    def __init__(self, width: int, size: int, layers: int) -> None:
        super().__init__()
        self.shared = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(width, size), nn.ReLU())
        self.private = nn.ModuleList(Convolutions(size, size) for _ in range(layers * _TASKS))
        self.outputs = nn.ModuleList(nn.Linear(_TASKS * size, 3) for _ in range(layers * _TASKS))
        self.onward = nn.ModuleList(nn.Linear(_TASKS * size, size) for _ in range((layers - 1) * _TASKS))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        views, logits = [self.shared(words)] * _TASKS, []
        for first in range(0, len(self.private), _TASKS):
            views = [self.private[first + task](view, present) for task, view in enumerate(views)]
            joined = [torch.cat([b if a is b else _attention(a, b, present) @ b for b in views], -1) for a in views]
            logits.append(torch.stack([self.outputs[first + task](each) for task, each in enumerate(joined)], 2))
            views = [layer(each) for layer, each in zip(self.onward[first:], joined, strict=False)]
        return torch.stack(logits).mean(0)


class Tagger(nn.Module):
    def __init__(self, embedder: Embedder, body: nn.Module) -> None:
        super().__init__()
        self.embedder, self.body = embedder, body

    def forward(self, sentences: Sequence[Sentence]) -> Tensor:
        return self.body(*self.embedder([sentence.words for sentence in sentences]))

    def loss(self, sentences: Sequence[Sentence]) -> Tensor:
        logits = self(sentences)
        wanted = nn.utils.rnn.pad_sequence(list(map(_tags, sentences)), True, _IGNORED).to(logits.device)
        return nn.functional.cross_entropy(logits.flatten(0, 2), wanted.flatten(), reduction="sum") / len(sentences)

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Nothing is linked, so each tuple holds one span. A target takes its first word's polarity."""
        found, nothing = [], Words()
        for sentence, rows in zip(sentences, self(sentences).argmax(-1).mT.tolist(), strict=True):
            targets, expressions, polarities = (row[: len(sentence.words) + 1] for row in rows)
            tuples = [WordTuple(nothing, span, nothing, polarities[min(span)]) for span in _spans(targets)]
            tuples += [WordTuple(span, nothing, nothing, polarities[min(span)]) for span in _spans(expressions)]
            found.append(replace(sentence, tuples=tuple(tuples)))
        return found


def _tags(sentence: Sentence) -> Tensor:
    """Tags cannot nest or skip words: a later span overwrites an earlier one, and a gap cuts a span in two."""
    tags = [[_IGNORED] * 3, *([OUTSIDE, OUTSIDE, _IGNORED] for _ in sentence.words)]
    for expression, target, _, polarity in sentence.tuples:
        for task, span in enumerate((target, expression)):
            for word in span:
                tags[word][task] = INSIDE if word - 1 in span else BEGIN
        for word in target:
            tags[word][2] = polarity
    return torch.tensor(tags)


def _spans(tags: Sequence[int]) -> list[Words]:
    spans: list[set[int]] = []
    for word, tag in enumerate(tags[1:], 1):
        if tag == INSIDE and spans and word - 1 in spans[-1]:
            spans[-1].add(word)
        elif tag != OUTSIDE:
            spans.append({word})
    return list(map(frozenset, spans))
