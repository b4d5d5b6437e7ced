"""The network that scores an opinion graph's roots and arcs."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...core.analysis import POLARITIES
from .arcs import Label
from .context import DistanceBias, split_heads

_ROLES = 3


class GraphScores(NamedTuple):
    """Logits, for a batch of windows of n positions."""

    roots: Tensor
    """[batch, n]: the word is the head of an expression."""
    polarities: Tensor
    """[batch, n, polarities]: the label of its root arc."""
    arcs: Tensor
    """[batch, labels, head, dependent]. Each label is a yes or a no of its own, since spans nest."""
    tags: Tensor
    """[batch, n, 3]: the word is in an expression, a target, a holder. Only training uses these."""


class Biaffine(nn.Module):
    """`score(label, h, d) = (U_label h + b_label) · d`, after Dozat and Manning (2018)."""

    def __init__(self, width: int, size: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.labels, self.size = labels, size
        self.head, self.dependent = (
            nn.Sequential(nn.Linear(width, size), nn.GELU(), nn.Dropout(dropout)) for _ in range(2)
        )
        self.bilinear = nn.Linear(size, labels * size)

    def forward(self, words: Tensor) -> Tensor:
        """[batch, n, width] to [batch, labels, head, dependent]."""
        heads = split_heads(self.bilinear(self.head(words)), self.labels, self.size)
        return heads @ self.dependent(words).transpose(1, 2)[:, None]


class GraphParser(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.biaffine = Biaffine(width, width * 2 // 3, len(Label), dropout)
        self.distance = DistanceBias(len(Label))
        self.sizes = [1, len(POLARITIES), _ROLES, _ROLES]
        self.words = nn.Linear(width, sum(self.sizes))

    def forward(self, words: Tensor) -> GraphScores:
        """`words` is [batch, n, width]."""
        roots, polarities, tags, continues = self.words(words).float().split(self.sizes, -1)
        positions = torch.arange(words.shape[1], device=words.device)
        arcs = self.biaffine(words).float() + self.distance(positions[None, :] - positions[:, None]).permute(2, 0, 1)
        # A biaffine score cannot see what lies between two words, so an in-span arc pays for each word that it passes.
        passed = -nn.functional.softplus(-continues).cumsum(1).transpose(1, 2)
        inside = arcs[:, :_ROLES] + (passed[:, :, None, :] - passed[:, :, :, None]) + 2
        # The constants start each score near its base rate.
        return GraphScores(roots[..., 0] - 3, polarities, torch.cat([inside, arcs[:, _ROLES:] - 3], 1), tags - 2)
