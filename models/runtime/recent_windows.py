"""The encoder's vectors for recent windows, so that a parent is encoded once for itself and all its replies."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Final

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class RecentWindows:
    """Each `owner` stands for one network. They share the room, so one that is seldom used takes little of it."""

    def __init__(self, most_bytes: int) -> None:
        self._vectors: OrderedDict[tuple[object, bytes], Vectors] = OrderedDict()
        self._room, self._lock = most_bytes, Lock()

    def known(self, owner: object, keys: Iterable[bytes]) -> dict[bytes, Vectors]:
        with self._lock:
            return {key: found for key in keys if (found := self._vectors.get((owner, key))) is not None}

    def remember(self, owner: object, vectors: Mapping[bytes, Vectors]) -> None:
        with self._lock:
            for key, each in vectors.items():
                if self._vectors.pop((owner, key), None) is None:
                    self._room -= each.nbytes
                self._vectors[owner, key] = each
            while self._room < 0:
                self._room += self._vectors.popitem(last=False)[1].nbytes


RECENT: Final = RecentWindows(46_000_000)
