"""The one scheduler of work between batches, for workers, `collect --watch` and the dashboard."""

import logging
import time
from collections.abc import Callable

from ..core.logs import log
from .batch import BatchStep

Chore = Callable[[BatchStep], object]


def log_fault(chore: Chore, error: Exception) -> None:
    log("chore failed", logging.ERROR, chore=getattr(chore, "__name__", type(chore).__name__), error=error)


class Chores:
    """They run one at a time, on the caller's thread. One that raises is passed to `on_fault`, and then rests."""

    def __init__(self, on_fault: Callable[[Chore, Exception], None] = log_fault, rest_seconds: float = 0) -> None:
        self._on_fault, self._rest_seconds = on_fault, rest_seconds
        self._chores: list[tuple[Chore, float]] = []
        self._due: dict[int, float] = {}

    def every(self, seconds: float, chore: Chore) -> None:
        self._chores.append((chore, seconds))

    def run_due(self, step: BatchStep) -> None:
        for number, (chore, pause) in enumerate(self._chores):
            if time.monotonic() >= self._due.get(number, 0):
                try:
                    chore(step)
                except Exception as error:
                    self._on_fault(chore, error)
                    pause = max(pause, self._rest_seconds)
                self._due[number] = time.monotonic() + pause

    def run_until(self, stopped: Callable[[], object], step: BatchStep | None) -> None:
        while not stopped():
            if step:
                self.run_due(step)
            time.sleep(0.25)
