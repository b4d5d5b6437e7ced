"""Vectors for short phrases, in which phrases of like meaning lie close together."""

import hashlib
from collections.abc import Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ...core.batches import batched
from ..hub import TOKENIZER
from ..manifest import read_manifest
from ..spec import read_spec
from ..text.tokens import shared_tokenizer
from ..text.windows import WINDOW_TOKENS
from .onnx_engine import OnnxEncoder, engine_folder, on_all_cores

_BATCH_TOKENS: Final = 2 * WINDOW_TOKENS


class Embedder:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._encoder = name, OnnxEncoder(folder)
        self._tokenizer = shared_tokenizer(folder / TOKENIZER)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, size], each of length 1. Only the start of a long text counts."""
        encodings = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in texts])
        ids = [each.ids[:-1][: WINDOW_TOKENS - 1] + each.ids[-1:] for each in encodings]
        order = sorted(range(len(ids)), key=lambda number: len(ids[number]))
        # A phrase is a few tokens, so one at a time the processor would mostly wait for the weights.
        runs = groupby((ids[number] for number in order), len)
        batches = [np.array(batch, np.int32) for length, run in runs for batch in batched(run, _BATCH_TOKENS // length)]
        means = on_all_cores(lambda batch: self._encoder.every_token(batch).mean(1), batches)
        vectors = np.concatenate(means)[np.argsort(order)] if means else np.empty((0, 0), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def load_embedder(model: str | PathLike[str] = "default", encoders: Path | None = None) -> Embedder:
    """The base encoder of the model's last network, without its adapters, so that retraining moves no vector."""
    spec = read_spec(read_manifest(model).networks[-1].path)
    key = hashlib.sha256(f"{spec.encoder}@{spec.revision}".encode()).hexdigest()[:16]
    return Embedder(spec.encoder, engine_folder(f"base-{key}", spec, encoders))
