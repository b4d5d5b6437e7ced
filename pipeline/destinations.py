"""Where collected comments go. `deliver` returns only once they are safe, since a cursor is saved next."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import Final, Protocol

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..core.messages import comment_message
from .batch import BatchStep, Tally

_ENDINGS: Final = (".jsonl", ".ndjson")


class Destination(Protocol):
    name: str
    """Each destination has its own cursors: what one has received, another has not."""

    def deliver(self, items: Sequence[Comment | Unreadable]) -> None:
        """Called from several threads."""


class ToDatabase:
    """Stores comments and queues them. `step.catch_up` analyses them."""

    name = "database"

    def __init__(self, step: BatchStep) -> None:
        self.step = step
        self.tally = Tally()
        self._lock = Lock()

    def deliver(self, items: Sequence[Comment | Unreadable]) -> None:
        with self._lock:
            self.tally = sum(self.step.store(items), self.tally)


class ToFile:
    """Appends JSON Lines, so that a failed run never costs what an earlier one wrote. `-` is standard output."""

    def __init__(self, path: Path, stop: Callable[[], None]) -> None:
        """`stop` ends the run, once nobody reads the pipe."""
        self._stop = stop
        self._path = None if str(path) == "-" else path.resolve()
        self._lock = Lock()
        self.name = f"file {self._path or '-'}"
        if self._path and path.suffix.lower() not in _ENDINGS:
            raise ThreadtoneError(f"--output writes JSON Lines, which {path} is not. End its name in .jsonl.")
        self.deliver([])

    def deliver(self, items: Sequence[Comment | Unreadable]) -> None:
        lines = b"".join(_line(item) + b"\n" for item in items)
        try:
            with self._lock:
                if self._path:
                    _append(self._path, lines)
                else:
                    sys.stdout.buffer.write(_escaped(lines) if sys.stdout.isatty() else lines)
                    sys.stdout.buffer.flush()
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                self._stop()
            raise ThreadtoneError(f"Cannot write to the {self.name}: {error.strerror}. Check --output.") from None


def _append(path: Path, lines: bytes) -> None:
    with path.open("ab+") as file:
        # A run that was killed may have left half a line.
        file.seek(max(0, file.tell() - 1))
        file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
        file.flush()
        os.fsync(file.fileno())


def _escaped(lines: bytes) -> bytes:
    """For a terminal, where some characters past ASCII are commands too."""
    return b"".join(json.dumps(json.loads(line)).encode() + b"\n" for line in lines.splitlines())


def _line(item: Comment | Unreadable) -> bytes:
    if isinstance(item, Comment):
        return comment_message(item)
    return json.dumps({"unreadable": item.reason, "raw": item.content}).encode()
