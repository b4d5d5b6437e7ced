"""The SASICM head of Yan et al. (2021). The equations are reconstructed from the paper's prose."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from ..tasks import TASKS
from .context import MASKED, split_heads
from .recurrent import BiRnn

CONSTRAINT_WEIGHT, SMALLEST_CUT, SMALLEST_GAIN = 1e-2, 3e-3, 5.0
"""The paper's α, ε and w_thr."""
_HEADS: Final = 2


class SubtextScores(NamedTuple):
    logits: Tensor
    """[batch, classes]: every task's classes, side by side."""
    attention: Tensor
    """[batch, n]: how much each position was weighed."""
    summary: Tensor
    """[batch, width]: the sarcasm task's view of the window."""


class StrengthenAttention(nn.Module):
    """`softmax(relu(t · (att − c))) XV`, where `att = softmax(XQ (XK)ᵀ / sqrt(d))`, then a dense layer and a mean.

    The gain `t` and the cut `c` are one number a head, so that they fit any length.
    Without `strengthen` it is plain self-attention.
    """

    def __init__(self, width: int, size: int, strengthen: bool = True) -> None:
        super().__init__()
        self.size, self.strengthen = size // _HEADS, strengthen
        self.query, self.key, self.value = (nn.Linear(width, size) for _ in range(3))
        self.dense = nn.Linear(size, size)
        self.gain = nn.Parameter(torch.full((_HEADS, 1, 1), 2 * SMALLEST_GAIN))
        self.cut = nn.Parameter(torch.full((_HEADS, 1, 1), 10 * SMALLEST_CUT))

    def forward(self, words: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """`words` [batch, n, width]; `present` [batch, n]. Gives [batch, size], and the weights [batch, n]."""
        query, key, value = (split_heads(part(words), _HEADS, self.size) for part in (self.query, self.key, self.value))
        padding = ~present[:, None, None, :]
        plain = (query @ key.transpose(2, 3) * query.shape[3] ** -0.5).masked_fill(padding, MASKED).softmax(-1)
        strengthened = (self.gain * (plain - self.cut)).relu().masked_fill(padding, MASKED).softmax(-1)
        # The dense layer is linear, so the mean over positions can come first.
        shares = present.to(value.dtype) / present.sum(1, keepdim=True)
        weights = shares[:, None, None, :] @ (strengthened if self.strengthen else plain)
        return self.dense((weights @ value).flatten(1)), weights.mean(1)[:, 0]

    def constraint(self) -> Tensor:
        """`α · (relu(w_thr − t) + relu(ε − c) + relu(c − 1))`"""
        excess = (SMALLEST_GAIN - self.gain).relu() + (SMALLEST_CUT - self.cut).relu() + (self.cut - 1).relu()
        return CONSTRAINT_WEIGHT * excess.sum()


class Sasicm(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        size = width // 3
        self.attention = StrengthenAttention(width, size)
        self.sequence = BiRnn(width, size)
        self.dropout = nn.Dropout(dropout)
        self.confusion = nn.ModuleDict({task: nn.Linear(3 * size + width, width) for task in TASKS})
        self.prediction = nn.ModuleDict({task: nn.Linear(width, len(classes)) for task, classes in TASKS.items()})

    def forward(self, words: Tensor, present: Tensor) -> SubtextScores:
        """`words` [batch, n, width]; `present` [batch, n]."""
        attended, weights = self.attention(words, present)
        # Position 0 is the encoder's own summary, which the paper's static vectors did not have.
        features = self.dropout(torch.cat([attended, self.sequence(words, present), words[:, 0]], -1))
        views = {task: layer(features).relu() for task, layer in self.confusion.items()}
        logits = torch.cat([self.prediction[task](view) for task, view in views.items()], -1)
        return SubtextScores(logits.float(), weights.float(), views["sarcasm"])
