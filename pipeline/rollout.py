"""Bringing a promoted model to running workers, and to the comments that older models analysed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from ..core.analysis import Model
from ..core.errors import ModelError, UnavailableNetworkError
from ..core.logs import log
from ..core.settings import Settings
from ..learning.versions import current_place, load, working
from ..storage.comments.backfill import next_stale
from ..storage.comments.pending import lengths_by_thread
from ..storage.counts.recount import finish_recount
from ..storage.versions.registry import promoted_versions
from .batch import BatchStep, Tally

_RETRY_SECONDS: Final = 60


class Rollout:
    """A chore for a step that loads the live model. It switches only once the new one has read a sentence.

    For as long as the new one does not work, each call raises `refusal`.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seen: list[str] | None = None
        self._running: list[str] = []
        self._retry_at = 0.0
        self.refusal: ModelError | None = None

    def __call__(self, step: BatchStep) -> None:
        promoted = promoted_versions(step.db)[:1] if self._settings.follow_promotions else []
        # The fault may pass: a full disk, or a hub that is down.
        if self.refusal and promoted == self._seen and time.monotonic() < self._retry_at:
            raise self.refusal.with_traceback(None)
        self._seen = promoted
        if promoted != self._running and "model" in vars(step):
            try:
                step.model = self._successor(step)
            except ModelError as error:
                self.refusal, self._retry_at = error, time.monotonic() + _RETRY_SECONDS
                raise
            log("model switched", version=step.model.version)
        self._running, self.refusal = promoted, None

    def _successor(self, step: BatchStep) -> Model:
        """A machine that already does without a network, as one that is offline may, does not insist on them all."""
        place = current_place(step.db, self._settings)
        try:
            step.model.prepare()
        except ModelError:
            with suppress(UnavailableNetworkError):
                return working(place, self._settings, whole=False)
            return load(place, self._settings)
        return working(place, self._settings, whole=False)


def backfill(step: BatchStep, limit: int | None = None, promoted: list[str] | None = None) -> Iterator[Tally]:
    """Analyse what the step's model has not, latest first, with a commit for each batch.

    Each result replaces the old one in its transaction, and only if text and context still hold. So this can run
    beside workers and be stopped at any point. It ends when the promoted model changes, since its work is then stale.
    `promoted` is what `promoted_versions` gave before the model was chosen.
    """
    promoted, version = promoted_versions(step.db) if promoted is None else promoted, step.model.version

    def stale() -> Iterator[list[int]]:
        before, done = None, 0
        while promoted_versions(step.db) == promoted:
            size = step.pace.size if limit is None else min(step.pace.size, limit - done)
            if not (pks := next_stale(step.db, version, before, size)):
                return
            yield from step.pace.cut(lengths_by_thread(step.db, pks))
            before, done = pks[-1], done + len(pks)

    yield from step.analyze_in_turn(stale())
    finish_recount(step.db)
