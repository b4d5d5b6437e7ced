"""What steps a network's weights: AdamW, with or without Muon for the matrices."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Final

import torch
from torch import Tensor

from .muon import Muon
from .recipe import Stage

_WARM_UP, _WEIGHT_DECAY, _MOMENTUM = 0.06, 0.01, 0.9
_NARROWEST_MATRIX: Final = 16
"""A narrower one is a table or a classifier, whose rows have nothing to gain from being orthogonal."""

Moments = Mapping[str, Mapping[str, Tensor]]


class Optimizers:
    def __init__(self, stage: Stage, parameters: Mapping[str, Tensor]) -> None:
        self._stage, self._parts = stage, list[torch.optim.Optimizer]()
        groups: dict[tuple[bool, bool], list[Tensor]] = defaultdict(list)
        for name, values in parameters.items():
            matrix = values.ndim == 2 and min(values.shape) >= _NARROWEST_MATRIX and "embeddings" not in name
            groups[stage.muon and matrix, name.startswith("encoder.transformer.")].append(values)
        plain, matrices = (
            [{"params": groups[muon, encoder], "encoder": encoder} for encoder in (True, False)]
            for muon in (False, True)
        )
        self._parts.append(torch.optim.AdamW(plain, weight_decay=_WEIGHT_DECAY, fused=True))
        if stage.muon:
            self._parts.append(Muon(matrices, _WEIGHT_DECAY, _MOMENTUM))

    def step(self, number: int) -> None:
        """Take the stage's step of this number, counted from 0, and clear the gradients."""
        stage = self._stage
        progress = (number + 0.5) / stage.steps
        share = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = share * (stage.learning_rate if group["encoder"] else stage.head_learning_rate)
            part.step()
            part.zero_grad()

    def moments(self) -> Moments:
        return {
            f"{number}-{index}": state
            for number, part in enumerate(self._parts)
            for index, state in part.state_dict()["state"].items()
        }

    def restore(self, moments: Moments) -> None:
        for number, part in enumerate(self._parts):
            own = {int(key.partition("-")[2]): state for key, state in moments.items() if key.startswith(f"{number}-")}
            part.load_state_dict(part.state_dict() | {"state": own})
