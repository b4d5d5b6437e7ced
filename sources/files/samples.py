"""A batch of rows, seen column by column."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Final

from ...core.errors import ThreadtoneError
from .cells import is_nothing
from .options import FileOptions
from .paths import value_at
from .rows import Row
from .times import AmbiguousDateError, Clock

_READ: Final = 200


class Sample:
    def __init__(self, rows: Sequence[Row], options: FileOptions) -> None:
        self.rows, self._options = rows, options
        self._filled: dict[str, list[Any]] = {}

    def values(self, path: str) -> list[Any]:
        """One for each row."""
        if path.isidentifier() or any(path in row.record for row in self.rows):
            return [row.record.get(path) for row in self.rows]
        try:
            return [value_at(row, path) for row in self.rows]
        except ThreadtoneError:
            return [None] * len(self.rows)

    def filled(self, path: str) -> list[Any]:
        if path not in self._filled:
            self._filled[path] = [v for v in self.values(path) if v not in (None, "", []) and not is_nothing(v)]
        return self._filled[path]

    def variety(self, path: str) -> int:
        return len(set(map(str, self.filled(path))))

    def repeats(self, path: str) -> bool:
        """Whether nearly every row has a value, and most share it with another."""
        return len(self.filled(path)) > 0.9 * len(self.rows) and self.variety(path) <= len(self.filled(path)) / 2

    def pairs(self, one: str, other: str) -> set[tuple[str, str]]:
        return set(zip(map(str, self.values(one)), map(str, self.values(other)), strict=True))

    def follows(self, path: str, leader: str) -> bool:
        """Whether rows that agree in `leader` agree in `path`, where they have it."""
        pairs = {pair for pair in self.pairs(leader, path) if not is_nothing(pair[1])}
        return len(dict(pairs)) == len(pairs)

    def read(self, path: str, read: Callable[[Any], Any], share: float = 0.9) -> list[Any] | None:
        """What `read` makes of the first values, if it takes more than this share of them."""
        values, taken = self.filled(path)[:_READ], []
        for tried, value in enumerate(values, start=1):
            with suppress(ValueError):
                if not isinstance(value, bool | list | dict) and (result := read(value)) is not None:
                    taken.append(result)
            if tried - len(taken) >= (1 - share) * len(values):
                return None
        return taken or None

    def times(self, path: str, share: float = 0.9) -> list[datetime] | None:
        """An empty list if they are dates that can be read in two ways."""
        clock = Clock(self._options)
        for value in self.filled(path):
            clock.learn(value)
        try:
            return self.read(path, lambda value: clock.read(value, is_json=True), share)
        except AmbiguousDateError:
            return []

    def has_zone(self, path: str) -> bool:
        clock = Clock(self._options)
        with suppress(ValueError, AmbiguousDateError):
            return bool(clock.read(self.filled(path)[0], is_json=True)) and not clock.met_no_zone
        return False
