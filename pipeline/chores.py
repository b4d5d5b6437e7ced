"""The one scheduler of work between batches, for workers, `collect --watch` and the dashboard."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from ..core.logs import log
from .batch import BatchStep
from .pace import LARGEST_MODEL_BATCH

SLICE_SECONDS: Final = 0.25
"""About how long a new comment waits for work in the background."""
_SMALLEST_SLICE: Final = 4
_IDLE_SECONDS, _BUSY_SECONDS = 0.25, 0.01

Chore = Callable[[BatchStep], object]
Slice = Callable[[BatchStep, int], int]
"""Does at most so many items of some large work, and returns how many it did."""


@dataclass(slots=True)
class _Timer:
    chore: Chore
    seconds: float
    due: float = 0


@dataclass(slots=True)
class _Sliced:
    """Sizes each slice by the pace of the last, since a GPU does thousands of comments while a CPU does twenty."""

    work: Slice
    seconds: float
    size: int = _SMALLEST_SLICE
    more: bool = False

    def __call__(self, step: BatchStep) -> None:
        began, self.more = time.monotonic(), False
        done = self.work(step, self.size)
        self.more = done >= self.size
        if (took := time.monotonic() - began) > self.seconds or self.more:
            fitting = int(done * self.seconds / max(took, 1e-3))
            self.size = max(_SMALLEST_SLICE, min(fitting, 2 * self.size, LARGEST_MODEL_BATCH))


def log_fault(chore: object, error: Exception) -> None:
    log("chore failed", logging.ERROR, chore=getattr(chore, "__name__", type(chore).__name__), error=error)


class Chores:
    """They run one at a time, on the caller's thread. One that raises is passed to `on_fault`, and then rests."""

    def __init__(self, on_fault: Callable[[object, Exception], None] = log_fault, rest_seconds: float = 0) -> None:
        self._on_fault, self._rest_seconds = on_fault, rest_seconds
        self._timers: list[_Timer] = []
        self._sliced: list[_Timer] = []

    def every(self, seconds: float, chore: Chore) -> None:
        self._timers.append(_Timer(chore, seconds))

    def in_slices(self, look_seconds: float, work: Slice, slice_seconds: float = SLICE_SECONDS) -> None:
        """Look for `work` this often. While there is more of it, it takes turns with the other such work."""
        self._sliced.append(_Timer(_Sliced(work, slice_seconds), look_seconds))

    def run_due(self, step: BatchStep) -> None:
        for timer in self._timers:
            self._run_if_due(timer, step)

    def run_slice(self, step: BatchStep) -> bool:
        """Run one slice at most, so that the caller can put new comments first. True if another is due."""
        if self._sliced:
            self._run_if_due(min(self._sliced, key=lambda timer: timer.due), step)
        return any(timer.due <= time.monotonic() for timer in self._sliced)

    def run_until(self, stopped: Callable[[], object], step: BatchStep | None) -> None:
        while not stopped():
            if step:
                self.run_due(step)
            # Even when busy it pauses, or a thread that waits for the same lock would never get it.
            time.sleep(_BUSY_SECONDS if step and self.run_slice(step) else _IDLE_SECONDS)

    def _run_if_due(self, timer: _Timer, step: BatchStep) -> None:
        if time.monotonic() < timer.due:
            return
        chore = timer.chore
        try:
            chore(step)
            pause = 0 if isinstance(chore, _Sliced) and chore.more else timer.seconds
        except Exception as error:
            self._on_fault(chore.work if isinstance(chore, _Sliced) else chore, error)
            pause = max(timer.seconds, self._rest_seconds)
        timer.due = time.monotonic() + pause
