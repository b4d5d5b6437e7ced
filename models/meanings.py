"""Vectors for short phrases, in which phrases of like meaning lie close together."""

import hashlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .hub import TOKENIZER, encoder_folder
from .manifest import read_manifest
from .runtime.cache import cached_folder
from .runtime.onnx_engine import BUILD, OnnxEncoder, on_all_cores
from .spec import read_spec
from .windows import WINDOW_TOKENS


class Embedder:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._encoder = name, OnnxEncoder(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(WINDOW_TOKENS)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, size], each of length 1. Only the start of a long text counts."""
        encodings = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in texts])
        vectors = np.array(on_all_cores(self._mean, [each.ids for each in encodings]), np.float32, ndmin=2)[
            : len(texts)
        ]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _mean(self, ids: list[int]) -> NDArray[np.float32]:
        return self._encoder(np.array(ids, np.int32), np.arange(len(ids), dtype=np.int32))[0].mean(0)


def load_embedder(model: str | PathLike[str] = "default", encoders: Path | None = None) -> Embedder:
    """The base encoder of the model's last network, without its adapters, so that retraining moves no vector."""
    spec = read_spec(read_manifest(model).networks[-1].path)

    def build(folder: Path) -> None:
        base = encoder_folder(spec, encoders)
        from .runtime.onnx_build import build_base_encoder

        build_base_encoder(base, folder)

    key = hashlib.sha256(f"{spec.encoder}@{spec.revision}".encode()).hexdigest()[:16]
    return Embedder(spec.encoder, cached_folder(f"base-{key}-{BUILD}", build))
