"""All that stands on the word vectors: the context, the opinion graph and the subtext. Any embedder can feed it."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from .context import KINDS, OWN_SUMMARY, OWN_WORD, ContextAttention
from .decoding import decode
from .details import DetailScorer, Queries, best_names
from .parser import GraphParser, GraphScores
from .sasicm import Sasicm, SubtextScores

_DROPOUT: Final = 0.1


class Scores(NamedTuple):
    row: Tensor
    words: Tensor
    graph: GraphScores
    subtext: SubtextScores


class Heads(nn.Module):
    """Takes a batch of readings, each as a row of m positions of which the first n or fewer are its own window.

    `row` is [batch, m, width], `kinds` is [batch, m], and `usable` is [batch, n].
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.kinds = nn.Embedding(KINDS, width)
        nn.init.normal_(self.kinds.weight, std=0.2)
        self.dropout = nn.Dropout(_DROPOUT)
        self.context = ContextAttention(width, _DROPOUT)
        self.parser = GraphParser(width, _DROPOUT)
        self.details = DetailScorer(width, _DROPOUT)
        self.subtext = Sasicm(width, _DROPOUT)

    def score(self, row: Tensor, kinds: Tensor, usable: Tensor) -> Scores:
        row, length = self.dropout(row) + self.kinds(kinds), usable.shape[1]
        words = self.context(row[:, :length], row, kinds)
        present = (kinds[:, :length] == OWN_SUMMARY) | (kinds[:, :length] == OWN_WORD)
        return Scores(row, words, self.parser(words), self.subtext(words, present))

    def forward(self, row: Tensor, kinds: Tensor, usable: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The arrays of `runtime.engine.Outputs`, in its order."""
        row, words, graph, subtext = self.score(row, kinds, usable)
        found = decode(graph, usable)
        queries = Queries(found.window, found.expression, found.target, found.polarity)
        details = self.details(queries, words, subtext.summary, row, kinds)
        columns = [found.window[:, None], found.polarity[:, None], found.expression, found.target, found.holder]
        return (
            torch.cat([*columns, best_names(details.names)], 1),
            torch.cat([found.confidence[:, None], details.meant], 1),
            subtext.logits,
            subtext.attention * usable,
        )
