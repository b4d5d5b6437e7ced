"""Running a network on a CPU, in int8, with ONNX Runtime.

Each window runs alone, on one of a thread for each core. So there is no padding, and int8 scales,
which come from the input, cannot make a result depend on its batch. An encoder of another kind than BERT's runs
in torch, also a window at a time.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Final, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ...core.timing import stage
from ..hub import encoder_folder
from ..manifest import NetworkFile
from ..spec import read_spec
from ..text.windows import WINDOW_TOKENS, Reading, Window
from .cache import cached_folder
from .engine import Outputs, gathered
from .onnx_files import ENCODER, HEADS, TOKEN_TABLE, WEIGHTLESS_HEADS, open_graph
from .torch_encoder import NETWORK, open_torch_encoder

BUILD: Final = 6
"""Raise it when the encoder's graph changes, so that cached ones are built again."""
_CACHED_POSITIONS: Final = 60_000
_KINDS: Final = [np.minimum(np.arange(WINDOW_TOKENS), 1) + 2 * slot + 1 for slot in range(len(Reading._fields))]

Vectors = NDArray[np.float32]
T = TypeVar("T")
R = TypeVar("R")


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        self._session = open_graph(folder / ENCODER)
        # Mapped, so that only the tokens in use take memory, and processes share it.
        self._table = np.asarray(np.load(folder / TOKEN_TABLE, mmap_mode="r"))

    def __call__(self, window: Window) -> Vectors:
        """[1, len(window), width]"""
        return self._session.run(None, {"tokens": self._table[window.ids][None], "firsts": window.firsts})[0]

    def each(self, windows: Sequence[Window]) -> Iterable[Vectors]:
        # Copies, so that a cache does not hold on to pieces of ONNX Runtime's arena.
        return started_on_all_cores(lambda window: self(window).copy(), windows)


class OnnxEngine:
    def __init__(self, folder: Path) -> None:
        network, self._heads = folder / NETWORK, open_graph(folder / HEADS)
        self._encode = open_torch_encoder(network, folder) if network.exists() else OnnxEncoder(folder).each
        self._recent: OrderedDict[bytes, Vectors] = OrderedDict()
        self._positions, self._lock = 0, Lock()

    def start(self, readings: Sequence[Reading]) -> Callable[[], Outputs]:
        with stage("encode"):
            return partial(self._finish, readings, self.encode(readings))

    def _finish(self, readings: Sequence[Reading], encoded: Iterable[tuple[bytes, Vectors]]) -> Outputs:
        with stage("encode"):
            self._remember(vectors := dict(encoded))
        with stage("heads"):
            return self._answer(readings, vectors)

    def encode(self, readings: Sequence[Reading]) -> Iterable[tuple[bytes, Vectors]]:
        """Recent windows are remembered, so a parent is encoded once for itself and all its replies."""
        windows = {window.key: window for reading in readings for window in reading if window is not None}
        with self._lock:
            vectors = {key: self._recent[key] for key in windows if key in self._recent}
        new = [window for key, window in windows.items() if key not in vectors]
        return chain(vectors.items(), zip((window.key for window in new), self._encode(new), strict=True))

    def _remember(self, vectors: dict[bytes, Vectors]) -> None:
        with self._lock:
            for key, each in vectors.items():
                self._positions += 0 if self._recent.pop(key, None) is not None else each.shape[1]
                self._recent[key] = each
            while self._positions > _CACHED_POSITIONS:
                self._positions -= self._recent.popitem(last=False)[1].shape[1]

    def _answer(self, readings: Sequence[Reading], vectors: dict[bytes, Vectors]) -> Outputs:
        def answer(reading: Reading) -> Outputs:
            windows = [(kinds, window) for kinds, window in zip(_KINDS, reading, strict=True) if window is not None]
            inputs = {
                "row": np.concatenate([vectors[window.key] for _, window in windows], 1),
                "kinds": np.concatenate([kinds[: len(window)] for kinds, window in windows])[None],
                "usable": reading.own.usable[None],
            }
            return Outputs(*self._heads.run(Outputs._fields, inputs))

        return gathered(on_all_cores(answer, readings), np.arange(len(readings)))


def built_folder(file: NetworkFile, encoders: Path | None) -> Path:
    """The network's int8 engine. It is built if the cache has no sound one."""

    def fill(folder: Path) -> None:
        from .onnx_build import build

        build(folder, encoder_folder(read_spec(file.path), encoders), file.path)

    return cached_folder(f"{file.sha256[:16]}-{crc32(WEIGHTLESS_HEADS.read_bytes()):08x}-{BUILD}", fill)


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(started_on_all_cores(work, items))


def started_on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> Iterable[R]:
    """Returns at once. The results can be read once, which waits for each."""
    if len(items) < 2:
        return [work(item) for item in items]
    pool, cores = _pool()
    size = max(1, min(8, len(items) // (4 * cores)))
    parts = pool.map(lambda start: [work(item) for item in items[start : start + size]], range(0, len(items), size))
    return chain.from_iterable(parts)


@cache
def _pool() -> tuple[ThreadPoolExecutor, int]:
    # Unlike os.cpu_count, this respects a container's quota.
    from joblib import cpu_count

    return ThreadPoolExecutor(cpu_count(), "threadtone-model"), cpu_count()
