"""The networks that SASICM is compared with. Each takes `words` and `present`, and gives [batch, tasks, classes]."""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor, nn

from threadtone.models.network.context import MASKED
from threadtone.models.network.packing import moved
from threadtone.models.network.recurrent import BiRnn

from .comments import UNLABELLED, Labelled
from .embedders import Embedder
from .published_sasicm import CLASSES, Ablation, PublishedSasicm
from .rows import Recipe

_DROPOUT: Final = 0.1
_PAIR_SIZE, _FUSED_SIZE = 10, 16


class Linear(nn.Module):
    """One layer on the transformer's own summary."""

    def __init__(self, width: int, tasks: int) -> None:
        super().__init__()
        self.output = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(width, tasks * len(CLASSES)))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        return self.output(words[:, 0]).unflatten(-1, (-1, len(CLASSES)))


class Miarn(nn.Module):
    """Tay et al. (2018): each word is weighed by its strongest pair with another, beside an LSTM's last state."""

    def __init__(self, width: int, size: int, tasks: int) -> None:
        super().__init__()
        self.left, self.right = nn.Linear(width, _PAIR_SIZE), nn.Linear(width, _PAIR_SIZE, bias=False)
        self.pair, self.lstm = nn.Linear(_PAIR_SIZE, 1), nn.LSTM(width, size, batch_first=True)
        self.tasks = nn.ModuleList(
            nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(width + size, size), nn.ReLU(), nn.Linear(size, len(CLASSES)))
            for _ in range(tasks)
        )

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        pairs = self.pair((self.left(words)[:, :, None] + self.right(words)[:, None]).relu())[..., 0]
        hidden = ~present[:, None] | torch.eye(words.shape[1], dtype=torch.bool, device=words.device)
        last = self.lstm(words)[0][torch.arange(len(words), device=words.device), present.sum(1) - 1]
        features = torch.cat([_pooled(words, pairs.masked_fill(hidden, MASKED / 2).amax(-1), present), last], -1)
        return torch.stack([task(features) for task in self.tasks], 1)


class Btm(nn.Module):
    """Majumder et al. (2019): a shared BiGRU, attention for each task, and a tensor network that fuses them."""

    def __init__(self, width: int, size: int, tasks: int) -> None:
        super().__init__()
        self.gru, self.dropout = BiRnn(width, size // 2), nn.Dropout(_DROPOUT)
        self.views, self.weights = (nn.ModuleList(nn.Linear(size, out) for _ in range(tasks)) for out in (size, 1))
        self.tensors = nn.ModuleList(nn.Bilinear(size, size, _FUSED_SIZE) for _ in range(tasks - 1))
        self.sums = nn.ModuleList(nn.Linear(2 * size, _FUSED_SIZE) for _ in range(tasks - 1))
        self.outputs = nn.ModuleList(nn.Linear(size + (tasks - 1) * _FUSED_SIZE, len(CLASSES)) for _ in range(tasks))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        states, summaries = self.dropout(self.gru.states(words, present)), []
        for view, weight in zip(self.views, self.weights, strict=True):
            seen = view(states).relu()
            summaries.append(_pooled(seen, weight(seen)[..., 0].tanh(), present))
        main, *others = summaries
        # Autocast does not reach nn.Bilinear.
        fused = [
            (tensor(main.float(), other.float()) + linear(torch.cat([main, other], -1))).tanh()
            for tensor, linear, other in zip(self.tensors, self.sums, others, strict=True)
        ]
        return torch.stack(
            [out(torch.cat([own, *fused], -1)) for out, own in zip(self.outputs, summaries, strict=True)], 1
        )


def _pooled(vectors: Tensor, scores: Tensor, present: Tensor) -> Tensor:
    return (scores.masked_fill(~present, MASKED).softmax(-1)[:, None] @ vectors)[:, 0]


class Classifier(nn.Module):
    def __init__(self, recipe: Recipe, embedder: Embedder, tasks: int, longest: int) -> None:
        """Words past `longest` are not read."""
        super().__init__()
        self.embedder, self.longest, width = embedder, longest, embedder.width
        self.body: nn.Module
        if recipe.system == "sasicm":
            self.body = PublishedSasicm(width, recipe.size, tasks, _DROPOUT, Ablation(**recipe.ablation))
        elif recipe.system == "linear":
            self.body = Linear(width, tasks)
        else:
            self.body = {"miarn": Miarn, "btm": Btm}[recipe.system](width, recipe.size, tasks)

    def forward(self, comments: Sequence[Labelled]) -> Tensor:
        return self.body(*self.embedder([comment.words[: self.longest] for comment in comments]))

    def loss(self, comments: Sequence[Labelled]) -> Tensor:
        """The mean over tasks and comments. A task that a comment has no label for adds nothing."""
        logits = self(comments)
        [wanted] = moved([torch.tensor([comment.labels for comment in comments])], logits.device)
        losses = nn.functional.cross_entropy(logits.mT, wanted, ignore_index=UNLABELLED, reduction="none")
        return losses.mean() + (self.body.penalty() if isinstance(self.body, PublishedSasicm) else 0.0)
