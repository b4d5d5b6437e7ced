"""A list that is too long for memory."""

import marshal
import weakref
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any

from ...core.errors import ThreadtoneError


class Spool:
    """Keeps plain values in a temporary file, so that what a wrapper says after its list is known before the list."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._held: dict[int, Any] = {}
        self._length = 0
        for item in items:
            self.append(item)

    def append(self, item: Any) -> None:
        """Call it only before the first reading."""
        try:
            packed = marshal.dumps(item)
        except ValueError:
            # It has a spool inside it, and so is small.
            packed, self._held[self._length] = b"", item
        try:
            self._file.write(len(packed).to_bytes(4) + packed)
        except OSError as error:
            raise ThreadtoneError(
                f"Cannot keep a long list in a temporary file: {error.strerror}. Set TMPDIR."
            ) from None
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        position = 0
        for number in range(self._length):
            self._file.seek(position)
            packed = self._file.read(int.from_bytes(self._file.read(4)))
            position += 4 + len(packed)
            yield marshal.loads(packed) if packed else self._held[number]
