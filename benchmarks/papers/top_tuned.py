"""A transformer of which only the last layers learn. The others read each text once, however many epochs there are."""

from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from threadtone.models.network.context import MASKED

from .embedders import Subwords


@lru_cache(maxsize=1)
def _states(folder: Path, tuned: int) -> dict[tuple[int, ...], Tensor]:
    """What the frozen layers gave for each piece of text. Rows that follow each other with one encoder share it."""
    return {}


class TopTuned(Subwords):
    def __init__(self, folder: Path, tuned: int) -> None:
        super().__init__(folder)
        encoder = self.transformer.requires_grad_(False).encoder
        self.top, encoder.layer = encoder.layer[-tuned:].requires_grad_(), encoder.layer[:-tuned]
        self._states = _states(folder, tuned)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        pieces = [tuple(row[:length]) for row, length in zip(ids.tolist(), mask.sum(1).tolist(), strict=True)]
        if new := [row for row, piece in enumerate(pieces) if piece not in self._states]:
            self.transformer.eval()
            for row, states in zip(new, super().encode(ids[new], mask[new]), strict=True):
                self._states[pieces[row]] = states[: len(pieces[row])].to("cpu", torch.float16)
        tokens = nn.utils.rnn.pad_sequence([self._states[piece] for piece in pieces], batch_first=True)
        tokens, hidden = tokens.to(ids.device, torch.float32), (1.0 - mask[:, None, None]) * MASKED
        for layer in self.top:
            tokens = layer(tokens, hidden)
        return tokens
