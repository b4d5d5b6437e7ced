"""The table of token vectors, which stays on disk.

It is read and not mapped: a mapping takes in up to 2 MB around each token, so a few comments would bring in all of it.
"""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ModelError
from ..text.tokens import Ints
from .threads import joined


class TokenTable:
    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self._offset, self._width, self._type = table.offset, table.shape[1], table.dtype
        self._file, self._lock = path.open("rb", buffering=0), Lock()
        finalize(self, self._file.close)

    def rows_for(self, texts: Iterable[Ints]) -> Callable[[Ints], NDArray[Any]]:
        """Read the rows of these texts' tokens, and give the call that makes [1, tokens, width] of one text."""
        ids = np.unique(np.concatenate([np.zeros(0, np.int32), *texts]))
        size = self._width * self._type.itemsize
        rows = {id_: self._read(size, self._offset + id_ * size) for id_ in ids.tolist()}
        if sum(map(len, rows.values())) != len(ids) * size:
            raise ModelError(f"{self._file.name} was cut short while in use. Start again, which rebuilds it.")
        return lambda text: joined(map(rows.__getitem__, text.tolist()), self._type).reshape(1, -1, self._width)

    def _read(self, size: int, offset: int) -> bytes:
        """Forked processes share a file's position, so one's seek would give another the wrong row."""
        if sys.platform == "win32":
            with self._lock:
                self._file.seek(offset)
                return self._file.read(size)
        return os.pread(self._file.fileno(), size, offset)
