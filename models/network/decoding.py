"""From arc scores back to tuples, in tensor operations alone, so that it runs on a GPU and exports to ONNX."""

from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..spec import LOWEST_CONFIDENCE
from .arcs import Label
from .context import MASKED
from .parser import GraphScores

_FURTHER_TARGET: Final = 0.9
"""A less certain second target is mostly another word for the first, and would count the opinion twice."""


class Tuples(NamedTuple):
    """k opinions. A span is [k, 2], its first and last position, or zeros where it is absent."""

    window: Tensor
    expression: Tensor
    target: Tensor
    holder: Tensor
    polarity: Tensor
    confidence: Tensor


def decode(scores: GraphScores, usable: Tensor) -> Tuples:
    """Every tuple of some confidence, and one of none: ONNX Runtime fails on some empty tensors.

    `usable` is [batch, n]: no span has a word for which it is false.
    """
    positions = torch.arange(usable.shape[1], device=usable.device)
    ends = _span_ends(scores.arcs[:, : Label.TARGET], usable, positions)
    confidences = _pooled(scores.roots.sigmoid() * usable, ends[:, Label.IN_EXPRESSION], positions)
    first = (torch.arange(usable.shape[0], device=usable.device)[:, None] + positions) == 0
    window, root = ((confidences >= LOWEST_CONFIDENCE) | first).nonzero().unbind(1)

    # [k, 2, n], for targets and holders. Position 0 takes the chance that there is none.
    linked = scores.arcs[:, Label.TARGET :].transpose(1, 2)[window, root].sigmoid() * usable[window][:, None]
    linked = torch.where(positions == 0, (1 - linked.sum(-1, keepdim=True)).clamp(min=0), linked)
    role_ends = ends[window][:, Label.IN_TARGET :]
    linked = _pooled(linked, role_ends, positions)
    best = linked.argmax(-1)
    further = (linked[:, 0] > _FURTHER_TARGET) & (positions > 0)
    row, target = ((positions == best[:, :1]) | further).nonzero().unbind(1)

    window, root, holder = window[row], root[row], best[row, 1]
    return Tuples(
        window,
        torch.stack([root, ends[:, Label.IN_EXPRESSION][window, root]], 1),
        torch.stack([target, role_ends[:, 0][row, target]], 1),
        torch.stack([holder, role_ends[:, 1][row, holder]], 1),
        scores.polarities[window, root].argmax(-1),
        confidences[window, root].clamp(max=1),
    )


def _span_ends(inside: Tensor, usable: Tensor, positions: Tensor) -> Tensor:
    """For each role and head, the last word of its likeliest unbroken span: [batch, 3, n, n] to [batch, 3, n]."""
    allowed = usable[:, None, None, :] & usable[:, None, :, None]
    gains = torch.where(allowed, inside, MASKED) * (positions[None, :] > positions[:, None])
    return gains.cumsum(-1).masked_fill(positions[None, :] < positions[:, None], MASKED).argmax(-1)


def _pooled(chances: Tensor, ends: Tensor, positions: Tensor) -> Tensor:
    """Give the chances of overlapping spans to the likeliest of them. All are [..., n].

    "very good" and "good" are one opinion, though they have different heads and split its probability.
    """
    overlap = (positions[:, None] <= ends.unsqueeze(-2)) & (positions[None, :] <= ends.unsqueeze(-1))
    rivals = chances.unsqueeze(-2) * overlap
    return rivals.sum(-1) * (rivals.argmax(-1) == positions)
