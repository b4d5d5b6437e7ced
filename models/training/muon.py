"""Muon (Jordan et al., 2024): momentum, made nearly orthogonal for each matrix.

torch's own always works in bfloat16, which takes ten times as long as float32 on a CPU that has no units for it.
"""

from collections.abc import Iterable
from typing import Any, Final

import torch
from torch import Tensor

from ..runtime.precision import mixed_precision

_QUINTIC: Final = (3.4445, -4.7750, 2.0315)
_ROUNDS: Final = 5
_ADAMW_RMS: Final = 0.2
"""Steps are scaled to the size of AdamW's, so that one learning rate serves both (Liu et al., 2025)."""


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz rounds, which bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    first, third, fifth = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    with mixed_precision(matrix.device):
        for _ in range(_ROUNDS):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]], weight_decay: float, momentum: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in (each for each in group["params"] if each.grad is not None):
                average = self.state[weights].setdefault("momentum_buffer", torch.zeros_like(weights))
                average.lerp_(weights.grad, 1 - group["momentum"])
                direction = _orthogonal(weights.grad.lerp(average, group["momentum"]))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(direction, alpha=group["lr"] * _ADAMW_RMS * max(weights.shape) ** 0.5)
