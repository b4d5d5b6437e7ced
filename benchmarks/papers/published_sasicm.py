"""SASICM as Yan et al. (2021) published it, with its ablations. Unlike the product's head, it reads no context."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from threadtone.models.network.recurrent import BiRnn
from threadtone.models.network.sasicm import StrengthenAttention
from threadtone.models.tasks import TASKS

CLASSES = TASKS["subtext"]


@dataclass(frozen=True)
class Ablation:
    plain_attention: bool = False
    unconstrained: bool = False
    """Nothing holds the gain or the cut in range. They start outside it: the gain below 1, and the cut at 0."""
    lstm: bool = False
    attention_after_rnn: bool = False


class PublishedSasicm(nn.Module):
    def __init__(self, width: int, size: int, tasks: int, dropout: float, ablation: Ablation) -> None:
        super().__init__()
        self.ablation = ablation
        attended = 2 * size if ablation.attention_after_rnn else width
        self.attention = StrengthenAttention(attended, width, not ablation.plain_attention)
        if ablation.unconstrained:
            nn.init.uniform_(self.attention.gain)
            nn.init.zeros_(self.attention.cut)
        self.sequence = BiRnn(width, size, nn.LSTM if ablation.lstm else nn.GRU)
        self.dropout, joined = nn.Dropout(dropout), width + 2 * size
        self.tasks = nn.ModuleList(
            nn.Sequential(nn.Linear(joined, joined), nn.Linear(joined, len(CLASSES))) for _ in range(tasks)
        )

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        """`words` [batch, n, width]; `present` [batch, n]. Gives logits, [batch, tasks, classes]."""
        seen = self.sequence.states(words, present) if self.ablation.attention_after_rnn else words
        features = self.dropout(torch.cat([self.attention(seen, present)[0], self.sequence(words, present)], -1))
        return torch.stack([task(features) for task in self.tasks], 1)

    def penalty(self) -> Tensor | float:
        return 0.0 if self.ablation.unconstrained or self.ablation.plain_attention else self.attention.constraint()
