"""What each opinion means, what it is about, and what it compares that to."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from ...core.analysis import POLARITIES
from .context import MASKED, OWN_WORD, PADDING, DistanceBias

NAME_WORDS: Final = 10
"""The most words in a name. `Qwen3-30B-A3B` has five."""
NAMES: Final = ("about", "compared_to")
_EDGES: Final = 2 * len(NAMES)


class Queries(NamedTuple):
    """k opinions: each one's window, its expression and target as [k, 2] positions, and its worded polarity."""

    window: Tensor
    expression: Tensor
    target: Tensor
    polarity: Tensor


class Details(NamedTuple):
    meant: Tensor
    """[k, polarities] logits."""
    names: Tensor
    """[k, 2, m * NAME_WORDS] log-probabilities of each start and length in the row. Index 0 means "none"."""


class DetailScorer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.size = width // 3
        self.opinion = nn.Sequential(nn.Linear(4 * width, width), nn.GELU(), nn.Dropout(dropout))
        self.worded = nn.Embedding(len(POLARITIES), width)
        self.meant = nn.Sequential(
            nn.Linear(2 * width, width // 2), nn.GELU(), nn.Dropout(dropout), nn.Linear(width // 2, len(POLARITIES))
        )
        self.seek = nn.Linear(width, _EDGES * self.size)
        self.offer = nn.Sequential(nn.Linear(width, self.size), nn.GELU())
        self.continues = nn.Linear(width, 1)
        self.none = nn.Linear(width, len(NAMES))
        self.from_expression, self.from_target, self.from_target_end = (DistanceBias(_EDGES) for _ in range(3))

    def forward(self, queries: Queries, words: Tensor, summary: Tensor, row: Tensor, kinds: Tensor) -> Details:
        """`words` [batch, n, width]; `summary` [batch, width]; `row` [batch, m, width]; `kinds` [batch, m]."""
        edges = torch.cat([queries.expression, queries.target], 1)
        opinion = self.opinion(words[queries.window[:, None], edges].flatten(1))
        meant = self.meant(torch.cat([opinion + self.worded(queries.polarity), summary[queries.window]], -1))
        return Details(meant.float(), self._names(queries, opinion, row, kinds[queries.window]))

    def _names(self, queries: Queries, opinion: Tensor, row: Tensor, kinds: Tensor) -> Tensor:
        positions = torch.arange(row.shape[1], device=row.device)
        sought = self.seek(opinion).reshape(-1, _EDGES, self.size)
        nearby = self.from_target(positions - queries.target[:, :1]) + self.from_target_end(
            positions - queries.target[:, 1:]
        )
        nearby = nearby * (queries.target[:, :1, None] > 0) + self.from_expression(
            positions - queries.expression[:, :1]
        )
        # [k, edges, m]: a start and an end score for each name.
        scores = (sought @ self.offer(row)[queries.window].transpose(1, 2)).float()
        scores = scores + (nearby * (kinds == OWN_WORD)[..., None]).transpose(1, 2)
        passed = -nn.functional.softplus(-self.continues(row).float()).cumsum(1).transpose(1, 2)[queries.window]

        lasts = positions[:, None] + torch.arange(NAME_WORDS, device=row.device)
        within = torch.minimum(lasts, positions[-1])
        spans = (scores[:, : len(NAMES)] - passed)[..., None] + (scores[:, len(NAMES) :] + passed)[:, :, within]
        is_word = (kinds % 2 == 0) & (kinds != PADDING)
        whole = is_word[..., None] & (kinds[:, within] == kinds[..., None]) & (lasts == within)
        spans = spans.masked_fill(~whole[:, None], MASKED).flatten(2)
        return torch.cat([self.none(opinion).float()[..., None] + 4, spans[:, :, 1:]], -1).log_softmax(-1)


def best_names(names: Tensor) -> Tensor:
    """[k, 4]: the first and last position of each name, or zeros.

    A name that occurs three times splits its probability, so "none" must beat all the spans together.
    """
    index = (names[:, :, 1:].argmax(-1) + 1) * (names[:, :, 0].exp() < 0.5)
    first = torch.div(index, NAME_WORDS, rounding_mode="trunc")
    return torch.stack([first, first + index - first * NAME_WORDS], -1).flatten(1)
