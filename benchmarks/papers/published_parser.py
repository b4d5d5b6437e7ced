"""The parser as Barnes et al. (2021) published it: BiLSTMs, and one bilinear scorer whose label 0 is NONE."""

from collections.abc import Sequence
from functools import partial
from typing import Final

import torch
from torch import Tensor, nn

from threadtone.models.corpora.encodings import Encoding, decoded, one_label_each
from threadtone.models.corpora.sentences import Edge, Sentence
from threadtone.models.network.packing import moved
from threadtone.models.network.parser import Biaffine
from threadtone.models.network.recurrent import BiRnn

from .embedders import Embedder

_RECURRENT_DROPOUT, _LAYER_DROPOUT, _LABEL_DROPOUT = 0.2, 0.4, 0.3
_NONE: Final = 0
_NONE_LEAD: Final = 5.0
"""Added to NONE's score, to start it near its base rate."""


class DropConnectLstm(nn.LSTM):
    """One layer, whose recurrent weights lose a share `drop` of their entries for each training batch."""

    def __init__(self, width: int, size: int, batch_first: bool, drop: float) -> None:
        super().__init__(width, size, batch_first=batch_first)
        self.drop = nn.Dropout(drop)

    def forward(self, words: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        weights = [self.weight_ih_l0, self.drop(self.weight_hh_l0), self.bias_ih_l0, self.bias_hh_l0]
        start = words.new_zeros(1, len(words), self.hidden_size)
        return torch.lstm(words, (start, start), weights, True, 1, 0.0, self.training, False, self.batch_first)  # type: ignore[arg-type]


class PublishedParser(nn.Module):
    def __init__(self, embedder: Embedder, encoding: Encoding, size: int = 200, layers: int = 3) -> None:
        super().__init__()
        self.embedder, self.encoding, self.labels = embedder, encoding, ("NONE", *encoding.labels)
        cell = partial(DropConnectLstm, drop=_RECURRENT_DROPOUT)
        self.layers = nn.ModuleList(BiRnn(2 * size if n else embedder.width, size, cell) for n in range(layers))
        self.dropout = nn.Dropout(_LAYER_DROPOUT)
        self.scorer = Biaffine(2 * size, size, len(self.labels), _LABEL_DROPOUT)

    def forward(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """Logits, [batch, labels, head, dependent], and the pairs that can have an edge. Head 0 is the root."""
        words, present = self.embedder([sentence.words for sentence in sentences])
        for layer in self.layers:
            words = self.dropout(layer.states(words, present))  # type: ignore[operator]
        possible = present[:, :, None] & present[:, None, :]
        possible[:, :, 0] = False
        scores = self.scorer(words).float()
        return torch.cat([scores[:, :1] + _NONE_LEAD, scores[:, 1:]], 1), possible

    def loss(self, sentences: Sequence[Sentence]) -> Tensor:
        scores, possible = self(sentences)
        wanted = torch.full(possible.shape, _NONE)
        rows = [
            (number, edge.head, edge.dependent, self.labels.index(edge.label))
            for number, sentence in enumerate(sentences)
            for edge in one_label_each(self.encoding.encode(sentence))
        ]
        number, head, dependent, label = torch.tensor(rows, dtype=torch.int64).reshape(-1, 4).T
        wanted[number, head, dependent] = label
        losses = nn.functional.cross_entropy(scores, moved([wanted], scores.device)[0], reduction="none")
        return (losses * possible).sum() / len(sentences)

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The sentences with the predicted graphs and tuples in place of their own."""
        scores, possible = self(sentences)
        best, edges = (scores.max(1).indices * possible).cpu(), [set[Edge]() for _ in sentences]
        for (number, head, dependent), label in zip(best.nonzero().tolist(), best[best != _NONE].tolist(), strict=True):
            edges[number].add(Edge(head, dependent, self.labels[label]))
        inside_label = self.encoding.inside_label
        return [decoded(each, frozenset(found), inside_label) for each, found in zip(sentences, edges, strict=True)]
