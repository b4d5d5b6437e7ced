"""What each opinion judges, as a vector that lies near the vector of its topic's name."""

from typing import Final

import torch
from torch import Tensor, nn

from ...core.topics import TOPIC_SIZE
from .context import split_heads
from .details import Queries
from .stances import LOOK_HEADS, Look

_WAYS: Final = 2
"""An opinion may have no topic, or one that its own target names."""


class TopicScorer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.size = width // LOOK_HEADS
        self.opinion = nn.Sequential(nn.Dropout(dropout), nn.Linear(3 * width, width), nn.LayerNorm(width))
        self.key, self.value = nn.Linear(width, width), nn.Linear(width, width)
        self.look = Look(width, dropout)
        self.dropout = nn.Dropout(2 * dropout)
        self.topic = nn.Linear(4 * width, _WAYS + TOPIC_SIZE)

    def forward(self, queries: Queries, row: Tensor, kinds: Tensor) -> Tensor:
        """`row` [batch, m, width]; `kinds` [batch, m]. Gives [k, 2 + TOPIC_SIZE]: each way's logit, and the vector."""
        window, positions = queries.window, torch.arange(row.shape[1], device=row.device)
        spans = torch.stack([queries.expression, queries.target], 1)
        inside = ((positions >= spans[..., :1]) & (positions <= spans[..., 1:])).float()
        said = torch.cat([(inside / inside.sum(-1, keepdim=True) @ row[window]).flatten(1), row[window, 0]], -1)
        key, value = (split_heads(part(row), LOOK_HEADS, self.size)[window] for part in (self.key, self.value))
        kinds, first = kinds[window], queries.expression[:, :1]
        seen = self.look(self.opinion(said), key, value, kinds, positions - first, kinds == kinds.gather(1, first))
        return self.topic(self.dropout(torch.cat([said, seen], -1))).float()
