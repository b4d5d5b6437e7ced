"""What a change answers with: a sentence that says what happened, and the way to take it back."""

from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex
from threading import Lock
from typing import Final

from ..core.comments import storable
from ..core.errors import ThreadtoneError

_KEPT: Final = 1_000


@dataclass(frozen=True, slots=True)
class Done:
    done: str
    undo: str


class Actions:
    """The latest changes that were made through this process."""

    def __init__(self) -> None:
        self._undoing: dict[str, Callable[[], object]] = {}
        self._lock = Lock()

    def done(self, message: str, undo: Callable[[], object]) -> Done:
        with self._lock:
            self._undoing[token := token_hex(8)] = undo
            if len(self._undoing) > _KEPT:
                del self._undoing[next(iter(self._undoing))]
        return Done(storable(message), token)

    def undo(self, token: str) -> None:
        """One that is refused can be tried again, as after the later change has been undone."""
        if (undo := self._undoing.get(token)) is None:
            raise ThreadtoneError("This was undone already, or the dashboard was restarted since.")
        undo()
        with self._lock:
            self._undoing.pop(token, None)
