"""Training in passes over one corpus, as both papers do, with the best pass chosen on the dev set."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from threadtone.models.runtime.precision import mixed_precision
from threadtone.models.training.checkpoint import load_checkpoint, save_checkpoint

Item = TypeVar("Item")


@dataclass(frozen=True)
class Epochs(Generic[Item]):
    network: nn.Module
    optimizer: torch.optim.Optimizer
    loss: Callable[[Sequence[Item]], Tensor]
    length: Callable[[Item], int]
    batch_size: int
    checkpoint: Path
    seed: int = 1
    seconds_between_checkpoints: float = 60

    def train(self, items: Sequence[Item], score_dev: Callable[[int], float], epochs: int, patience: int) -> None:
        """Stops after `patience` passes with no better score, and leaves the latest best weights. Resumes exactly."""
        weights = {name: values for name, values in self.network.named_parameters() if values.requires_grad}
        best: dict[str, Tensor] = {}
        state, saved = {"done": 0.0, "best_epoch": 0.0, "best_score": -1.0}, time.monotonic()
        if self.checkpoint.exists():
            groups, state = load_checkpoint(self.checkpoint)
            self.network.load_state_dict(groups.pop("now"), strict=False)
            best = groups.pop("best")
            moments = {int(index): each for index, each in groups.items()}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        while state["done"] < min(epochs, state["best_epoch"] + patience):
            state["done"] = epoch = int(state["done"]) + 1
            self._pass(items, epoch)
            with torch.no_grad():
                score = score_dev(epoch)
            if score >= state["best_score"]:
                best = {name: values.detach().clone() for name, values in weights.items()}
            if score > state["best_score"]:
                state |= {"best_epoch": epoch, "best_score": score}
            if time.monotonic() - saved >= self.seconds_between_checkpoints:
                moments = self.optimizer.state_dict()["state"]
                groups = {str(index): each for index, each in moments.items()}
                save_checkpoint(self.checkpoint, {"now": weights, "best": best, **groups}, state)
                saved = time.monotonic()
        self.network.eval().load_state_dict(best, strict=False)

    def _pass(self, items: Sequence[Item], epoch: int) -> None:
        torch.manual_seed(self.seed * 1_000_003 + epoch)
        # Texts of roughly one length share a batch, or most of the work would go to padding.
        order = (torch.tensor(list(map(self.length, items))) * (1 + 0.3 * torch.rand(len(items)))).argsort()
        batches, device = order.split(self.batch_size), next(self.network.parameters()).device
        self.network.train()
        for number in torch.randperm(len(batches)).tolist():
            with mixed_precision(device):
                loss = self.loss([items[index] for index in batches[number].tolist()])
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
        self.network.eval()
