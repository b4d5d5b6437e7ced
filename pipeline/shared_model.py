"""One copy of the live model, for the dashboard's requests and its chores."""

from collections.abc import Sequence
from threading import Lock

from ..core.analysis import Analysis, Passage
from ..core.settings import Settings
from ..learning.versions import live_version
from .backlog import analyze_dependants
from .batch import BatchStep, Tally
from .isolation import analyze_each
from .rollout import Rollout


class SharedModel:
    """It loads the model when a text first comes, follows promotions, and serves one thread at a time."""

    def __init__(self, step: BatchStep, settings: Settings) -> None:
        self._step, self._settings, self._rollout, self._turn = step, settings, Rollout(settings), Lock()

    def version(self) -> str:
        return live_version(self._step.db, self._settings)

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis | Exception]:
        with self._turn:
            self._rollout(self._step)
            return analyze_each(self._step.model, passages)

    def analyze_stored(self, pks: Sequence[int]) -> Tally:
        with self._turn:
            self._rollout(self._step)
            return self._step.analyze(pks)

    def analyze_dependants(self, _: BatchStep, size: int) -> int:
        with self._turn:
            self._rollout(self._step)
            return analyze_dependants(self._step, size)
