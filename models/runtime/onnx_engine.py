"""Running a network on a CPU, in int8, with ONNX Runtime.

Each window runs alone, on one of a thread for each core. So there is no padding, and int8 scales,
which come from the input, cannot make a result depend on its batch. An encoder of another kind than BERT's runs
in torch, also a window at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Final
from zlib import crc32

import numpy as np

from ...core.timing import stage
from ..hub import encoder_folder
from ..manifest import NetworkFile
from ..spec import read_spec
from ..text.ragged import lengths_of
from ..text.windows import WINDOW_TOKENS, Reading, Window
from .cache import cached_folder
from .engine import Outputs, gathered
from .onnx_files import ENCODER, HEADS, TOKEN_TABLE, WEIGHTLESS_HEADS, open_graph
from .recent_windows import RECENT, Vectors
from .threads import joined, on_all_cores
from .token_table import TokenTable
from .torch_encoder import NETWORK, open_torch_encoder

BUILD: Final = 8
"""Raise it when a graph changes, so that cached ones are built again."""
_KINDS: Final = [
    np.arange(WINDOW_TOKENS, dtype=np.int64).clip(max=1) + 2 * slot + 1 for slot in range(len(Reading._fields))
]


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        self._session = open_graph(folder / ENCODER)
        self._table = TokenTable(folder / TOKEN_TABLE)

    def each(self, windows: Sequence[Window]) -> Iterable[Vectors]:
        """[1, len(window), width] for each."""
        tokens_of = self._table.rows_for(window.ids for window in windows)

        def encode(window: Window) -> Vectors:
            [vectors] = self._session.run(None, {"tokens": tokens_of(window.ids), "firsts": window.firsts})
            # A copy, so that what is kept does not lie among the gaps that the run leaves.
            return joined([vectors], np.float32).reshape(vectors.shape)

        return on_all_cores(encode, windows)


def open_encoder(folder: Path) -> Callable[[Sequence[Window]], Iterable[Vectors]]:
    network = folder / NETWORK
    return open_torch_encoder(network, folder) if network.exists() else OnnxEncoder(folder).each


class OnnxEngine:
    def __init__(self, folder: Path) -> None:
        self._encode, self._heads = open_encoder(folder), open_graph(folder / HEADS)
        self._owner = object()

    def start(self, readings: Sequence[Reading]) -> Callable[[], Outputs]:
        with stage("encode"):
            return partial(self._finish, readings, self.encode(readings))

    def _finish(self, readings: Sequence[Reading], encoded: Iterable[tuple[bytes, Vectors]]) -> Outputs:
        with stage("encode"):
            RECENT.remember(self._owner, vectors := dict(encoded))
        with stage("heads"):
            return self._answer(readings, vectors)

    def encode(self, readings: Sequence[Reading]) -> Iterable[tuple[bytes, Vectors]]:
        windows = {window.key: window for reading in readings for window in reading if window is not None}
        vectors = RECENT.known(self._owner, windows)
        new = sorted((window for key, window in windows.items() if key not in vectors), key=len, reverse=True)
        return chain(vectors.items(), zip((window.key for window in new), self._encode(new), strict=True))

    def _answer(self, readings: Sequence[Reading], vectors: dict[bytes, Vectors]) -> Outputs:
        def answer(reading: Reading) -> Outputs:
            windows = [(kinds, window) for kinds, window in zip(_KINDS, reading, strict=True) if window is not None]
            kinds = joined([kinds[: len(window)] for kinds, window in windows], np.int64)[None]
            row = joined([vectors[window.key] for _, window in windows], np.float32).reshape(*kinds.shape, -1)
            inputs = {"row": row, "kinds": kinds, "usable": reading.own.usable[None]}
            return Outputs(*self._heads.run(Outputs._fields, inputs))

        order = lengths_of(reading.own for reading in readings).argsort()[::-1]
        return gathered(list(on_all_cores(answer, [readings[number] for number in order.tolist()])), order)


def built_folder(file: NetworkFile, encoders: Path | None, *, to_use: bool = True) -> Path:
    """The network's int8 engine. It is built if the cache has no sound one."""

    def fill(folder: Path) -> None:
        from .onnx_build import build

        build(folder, encoder_folder(read_spec(file.path), encoders), file.path)

    name = f"{file.sha256[:16]}-{crc32(WEIGHTLESS_HEADS.read_bytes()):08x}-{BUILD}"
    return cached_folder(name, fill, to_use=to_use)
