"""One encoder and its heads, as a torch module."""

from pathlib import Path
from typing import Final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from ...core.errors import ModelError
from ..spec import HEADS_PREFIX, LANGUAGE_ODDS, MISFIT, TOPIC_TOKENS, TOPIC_ZONES, Arrays, Spec, read_spec, read_weights
from .encoder import Encoder
from .heads import Heads

BESIDE: Final = (LANGUAGE_ODDS, TOPIC_TOKENS, TOPIC_ZONES)
"""In a network's file, but no part of the module."""


class Network(nn.Module):
    def __init__(self, spec: Spec, encoder_folder: Path) -> None:
        super().__init__()
        self.encoder = Encoder(spec, encoder_folder)
        self.heads = Heads(spec.width)

    @property
    def device(self) -> torch.device:
        return self.heads.kinds.weight.device

    def trained(self) -> dict[str, nn.Parameter]:
        """What training changes, under names that do not depend on how peft nests its modules."""
        return {
            name.replace(".base_model.model.", ".").replace(".default.", "."): parameter
            for name, parameter in self.named_parameters()
            if parameter.requires_grad
        }

    def weights(self) -> dict[str, NDArray[np.float32]]:
        return {name: parameter.detach().cpu().numpy().copy() for name, parameter in self.trained().items()}

    def set_weights(self, weights: Arrays) -> None:
        """Heads that are newer than the weights stay as they are."""
        trained = {
            name: parameter
            for name, parameter in self.trained().items()
            if name in weights or not name.startswith(HEADS_PREFIX)
        }
        wanted = {name: tuple(parameter.shape) for name, parameter in trained.items()}
        if wanted != {name: values.shape for name, values in weights.items() if name not in BESIDE}:
            raise ModelError(MISFIT)
        with torch.no_grad():
            for name, parameter in trained.items():
                parameter.copy_(torch.from_numpy(weights[name]))


def load_network(path: Path, encoder_folder: Path) -> Network:
    """A trained network with its adapters merged, ready to run."""
    network = Network(read_spec(path), encoder_folder)
    network.set_weights(read_weights(path))
    network.encoder.merge_adapters()
    return network.eval().requires_grad_(False)
