"""All that stands on the word vectors: the context, the opinion graph, the subtext, stances and intents."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from .context import KINDS, OWN_SUMMARY, OWN_WORD, ContextAttention
from .decoding import Tuples, decode
from .details import NAME_WORDS, NAMES, Details, DetailScorer, Queries, best_names
from .parser import GraphParser, GraphScores
from .sasicm import Sasicm, SubtextScores
from .stances import IntentScorer, StanceScorer, Votes, tagged_names

_DROPOUT: Final = 0.1


class Scores(NamedTuple):
    row: Tensor
    words: Tensor
    graph: GraphScores
    subtext: SubtextScores
    tags: Tensor
    intents: Tensor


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
        self.stances = StanceScorer(width, _DROPOUT)
        self.intents = IntentScorer(width, _DROPOUT)

    def score(self, row: Tensor, kinds: Tensor, usable: Tensor) -> Scores:
        row, length = self.dropout(row) + self.kinds(kinds), usable.shape[1]
        words = self.context(row[:, :length], row, kinds)
        present = (kinds[:, :length] == OWN_SUMMARY) | (kinds[:, :length] == OWN_WORD)
        return Scores(
            row,
            words,
            self.parser(words),
            self.subtext(words, present),
            self.stances.tagger(row),
            self.intents(words, present),
        )

    def opinions(self, scores: Scores, kinds: Tensor, usable: Tensor) -> tuple[Tuples, Details, Votes]:
        found = decode(scores.graph, usable)
        queries = Queries(found.window, found.expression, found.target, found.polarity)
        details = self.details(queries, scores.words, scores.subtext.summary, scores.row, kinds)
        starts = details.names.exp().reshape(found.window.shape[0], len(NAMES), -1, NAME_WORDS).sum(-1)
        # Position 0 is no word, and holds the chance of there being no name.
        starts = starts * (torch.arange(kinds.shape[1], device=kinds.device) > 0)
        return found, details, Votes(found.window, found.confidence[:, None] * details.meant.softmax(-1), starts)

    def forward(self, row: Tensor, kinds: Tensor, usable: Tensor) -> tuple[Tensor, ...]:
        """The arrays of `runtime.engine.Outputs`, in its order."""
        scores = self.score(row, kinds, usable)
        found, details, votes = self.opinions(scores, kinds, usable)
        names = best_names(details.names)
        # What an opinion is about gets a stance even if it is no name.
        mentions = torch.cat([tagged_names(scores.tags, kinds), torch.cat([found.window[:, None], names[:, :2]], 1)])
        columns = [found.window[:, None], found.polarity[:, None], found.expression, found.target, found.holder]
        return (
            torch.cat([*columns, names], 1),
            torch.cat([found.confidence[:, None], details.meant], 1),
            scores.subtext.logits,
            scores.subtext.attention * usable,
            scores.intents,
            mentions,
            self.stances(mentions, scores.row, kinds, scores.tags, votes).sides,
            scores.tags[mentions[:, 0], mentions[:, 1], 0],
        )
