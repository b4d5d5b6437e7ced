"""A student: a smaller encoder that learns to give another network's word vectors, and so can use all its heads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from ...core.errors import ThreadtoneError
from ..hub import TOKENIZER, encoder_folder
from ..manifest import NetworkFile
from ..network.module import BESIDE, Network
from ..runtime.onnx_engine import built_folder, open_encoder
from ..spec import Spec, read_spec, read_weights
from ..text.windows import Window

_SUMMARY_WEIGHT: Final = 6
"""A window's position 0 counts as this many words, since its flags and intents lean on that one vector."""


class Teacher:
    def __init__(self, path: Path, encoders: Path | None) -> None:
        self._spec, self._weights, self._encoders = read_spec(path), read_weights(path), encoders
        self._folder = built_folder(NetworkFile.at(path), encoders)
        self._encode, self._vectors = open_encoder(self._folder), dict[bytes, Tensor]()
        self.beside = {name: values for name, values in self._weights.items() if name in BESIDE}
        """Its topics and its gate, which read tokens and so serve the student as they are."""

    def spec_for(self, student: Spec) -> Spec:
        folders = (self._folder, encoder_folder(student, self._encoders))
        theirs, own = (Tokenizer.from_file(str(folder / TOKENIZER)).get_vocab() for folder in folders)
        if own != theirs or student.width != self._spec.width:
            raise ThreadtoneError(
                f"A student needs the vocabulary of {self._spec.encoder}, and its teacher's width, {self._spec.width}."
            )
        return replace(self._spec, **{key: getattr(student, key) for key in ("encoder", "revision", "rank", "layers")})

    @torch.no_grad()
    def hand_down(self, student: Network, spec: Spec) -> None:
        """The heads and, on the same base, as much of the encoder's adapters as the student has room for."""
        for name, parameter in student.trained().items():
            if name in self._weights and (spec.encoder == self._spec.encoder or not name.startswith("encoder.")):
                shared = tuple(map(slice, np.minimum(parameter.shape, self._weights[name].shape)))
                parameter[shared] = torch.from_numpy(self._weights[name][shared])

    def loss(self, windows: Sequence[Window], vectors: Tensor) -> Tensor:
        """The mean squared error of each position, summed. `vectors` are the student's, laid end to end."""
        new = [window for window in windows if window.key not in self._vectors]
        for window, found in zip(new, self._encode(new), strict=True):
            self._vectors[window.key] = torch.from_numpy(found[0]).half()
        wanted = torch.cat([self._vectors[window.key] for window in windows]).to(vectors.device)
        errors = (vectors.float() - wanted).square().mean(1)
        summaries = np.cumsum([0, *map(len, windows[:-1])])
        return errors.sum() + (_SUMMARY_WEIGHT - 1) * errors[summaries].sum()
