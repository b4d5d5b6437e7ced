"""Recurrent layers over padded batches."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class BiRnn(nn.Module):
    """One layer in each direction. Padding follows the words in both, and so changes nothing."""

    def __init__(self, width: int, size: int, cell: Callable[..., nn.Module] = nn.GRU) -> None:
        super().__init__()
        self.onward, self.backward = (cell(width, size, batch_first=True) for _ in range(2))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        """`words` [batch, n, width]; `present` [batch, n]. Gives each direction's last state: [batch, 2 * size]."""
        states, batch, reverse = self._run(words, present)
        return torch.cat(states, -1)[batch, reverse[:, 0]]

    def states(self, words: Tensor, present: Tensor) -> Tensor:
        """Both directions' states at each word: [batch, n, 2 * size]."""
        (onward, backward), batch, reverse = self._run(words, present)
        return torch.cat([onward, backward[batch[:, None], reverse]], -1)

    def _run(self, words: Tensor, present: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        last = present.sum(1) - 1
        batch = torch.arange(words.shape[0], device=words.device)
        reverse = (last[:, None] - torch.arange(words.shape[1], device=words.device)).clamp(min=0)
        # Only the LSTM has a fast kernel in bfloat16.
        lowered = torch.is_autocast_enabled(words.device.type) and isinstance(self.onward, nn.LSTM)
        with torch.autocast(words.device.type, torch.bfloat16, enabled=lowered):
            words = words.float()
            return [self.onward(words)[0], self.backward(words[batch[:, None], reverse])[0]], batch, reverse
