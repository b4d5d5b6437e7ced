"""Bringing a promoted model to running workers, and to the comments that older models analysed."""

import logging
import time
from collections.abc import Iterator
from typing import Final

from ..core.errors import ModelError
from ..core.logs import log
from ..core.settings import Settings
from ..storage.comments.backfill import next_stale
from ..storage.versions.registry import promoted_versions
from .batch import SMALLEST_MODEL_BATCH, BatchStep, Tally

_RETRY_SECONDS: Final = 600


class Rollout:
    """A chore for between batches. The step's model changes only once the new one has read a sentence."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._running: str | None = None
        """None is the configured model."""
        self._refused: dict[str | None, float] = {}

    def __call__(self, step: BatchStep) -> None:
        if not self._settings.follow_promotions:
            return
        for version in [*promoted_versions(step.db), None]:
            if version == self._running or self._take_up(step, version):
                return

    def _take_up(self, step: BatchStep, version: str | None) -> bool:
        from ..learning.versions import folder_of, working

        # The fault may pass: a full disk, or a hub that is down.
        if time.monotonic() < self._refused.get(version, 0):
            return False
        try:
            step.model = working(folder_of(step.db, version) if version else self._settings.model, self._settings)
        except ModelError as error:
            self._refused[version] = time.monotonic() + _RETRY_SECONDS
            log("model refused", logging.ERROR, version=version, error=error)
            return False
        self._running = version
        log("model switched", version=step.model.version)
        return True


def backfill(step: BatchStep, limit: int | None = None, promoted: list[str] | None = None) -> Iterator[Tally]:
    """Analyse what the step's model has not, latest first, with a commit for each batch.

    Each result replaces the old one in its transaction, and only if text and context still hold. So this can run
    beside workers and be stopped at any point. It ends when the promoted model changes, since its work is then stale.
    `promoted` is what `promoted_versions` gave before the model was chosen.
    """
    promoted, version = promoted_versions(step.db) if promoted is None else promoted, step.model.version
    before, done = None, 0
    while promoted_versions(step.db) == promoted:
        size = SMALLEST_MODEL_BATCH if limit is None else min(SMALLEST_MODEL_BATCH, limit - done)
        if not (pks := next_stale(step.db, version, before, size)):
            return
        yield step.analyze(pks)
        before, done = pks[-1], done + len(pks)
