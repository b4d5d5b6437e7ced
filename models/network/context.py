"""How a comment's words read their context: the window before, the parent and the title."""

from typing import Final

import torch
from torch import Tensor, nn

# What a position of a reading's row is. Each of its four windows has an odd kind for its
# position 0, and the next even one for its words.
PADDING, OWN_SUMMARY, OWN_WORD = 0, 1, 2
KINDS: Final = 9
MASKED: Final = -1e4


class ContextAttention(nn.Module):
    """Each word attends to the context, and is then compared with what it found: `FFN([x, a, x * a])`.

    The product is what lets praise read differently under bad news. With no context, a word finds
    only its own window's summary.
    """

    def __init__(self, width: int, dropout: float, heads: int = 4) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.compare = nn.Sequential(
            nn.Linear(3 * width, width), nn.GELU(), nn.Dropout(dropout), nn.Linear(width, width)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor, row: Tensor, kinds: Tensor) -> Tensor:
        """`words` [batch, n, width]; `row` [batch, m, width]; `kinds` [batch, m]. Gives [batch, n, width]."""
        query, key, value = (
            split_heads(part, self.heads, self.size) for part in (self.query(words), self.key(row), self.value(row))
        )
        hidden = (kinds == PADDING) | (kinds == OWN_WORD)
        scores = (query @ key.transpose(2, 3) * query.shape[3] ** -0.5).masked_fill(hidden[:, None, None, :], MASKED)
        found = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
        return self.norm(words + self.compare(torch.cat([words, found, words * found], -1)))


def split_heads(vectors: Tensor, heads: int, size: int) -> Tensor:
    """[batch, n, heads * size] to [batch, heads, n, size]."""
    return vectors.reshape(vectors.shape[0], -1, heads, size).transpose(1, 2)


class DistanceBias(nn.Module):
    """A learned score for each of `outputs` at each signed distance, the same past `reach`."""

    def __init__(self, outputs: int, reach: int = 24) -> None:
        super().__init__()
        self.reach = reach
        self.table = nn.Parameter(torch.zeros(2 * reach + 1, outputs))

    def forward(self, distances: Tensor) -> Tensor:
        # Adam moves every weight at one pace, and these have several nats to go.
        return nn.functional.embedding(distances.clamp(-self.reach, self.reach) + self.reach, 8 * self.table)
