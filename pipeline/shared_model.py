"""One copy of the live model, for the dashboard's requests and its chores."""

from collections.abc import Sequence
from threading import Lock

from ..core.analysis import Analysis, Passage
from ..core.settings import Settings
from .backlog import analyze_dependants
from .batch import BatchStep
from .isolation import analyze_each
from .rollout import Rollout


class SharedModel:
    """It loads the model when a text first comes, follows promotions, and serves one thread at a time."""

    def __init__(self, step: BatchStep, settings: Settings) -> None:
        self._step, self._rollout, self._turn = step, Rollout(settings), Lock()

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis | Exception]:
        with self._turn:
            self._rollout(self._step)
            return analyze_each(self._step.model, passages)

    def analyze_dependants(self, _: BatchStep, size: int) -> int:
        with self._turn:
            self._rollout(self._step)
            return analyze_dependants(self._step, size)
