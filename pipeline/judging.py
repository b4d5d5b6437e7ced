"""The judge beside a stream. All its work is done on threads of its own, so that no comment waits for it."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from threading import Thread
from typing import Final

from ..core.logs import log
from ..core.settings.alerts import AlertRule
from ..core.settings.judge import JudgeSettings
from ..learning.judge.asking import ask
from ..learning.judge.questions import Question
from ..learning.judge.server import Server, check_configured
from ..learning.judge.spending import Spending
from ..storage.db.database import Database
from ..storage.judging.ledger import held_comments
from ..storage.judging.wanted import unchecked
from .batch import BatchStep

JUDGING_SECONDS: Final = 10
_FIRST_REST, _LONGEST_REST = 60.0, 3_600.0


class Judging:
    """It spends the daily budget, which the database shares out among all processes. With no judge it does nothing."""

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._on = bool(settings.judge_url and settings.judge_daily_budget)
        if self._on:
            check_configured(settings)
        self.round: Thread | None = None
        self._vetting: dict[str, tuple[Thread, float]] = {}
        self._rest, self._rests_until = 0.0, 0.0

    def __call__(self, step: BatchStep) -> None:
        """A chore. It starts a round, unless one is still going."""
        if self._is_ready() and not (self.round and self.round.is_alive()):
            self.round = _start(partial(self._spend, self._spending(step.db), Spending.usual))

    def vet(self, db: Database, rule: AlertRule, key: str, pks: Sequence[int], *, wait: bool = False) -> bool:
        """Have the comments of an alert judged, once. True when that is done, cannot be done or has taken too long."""
        if pks and rule.name not in self._vetting and self._is_ready():
            spending = self._spending(db, full=rule.measure == "sarcasm", also=[key])
            with db.read() as connection:
                wanted = spending.left(connection, "alert") > 0 and unchecked(connection, key, pks, spending.full)
            if wanted:
                deadline = time.monotonic() + self._settings.judge_alert_seconds
                self._vetting[rule.name] = _start(partial(self._vet, spending, wanted, deadline)), deadline
        if pks and rule.name in self._vetting:
            thread, deadline = self._vetting[rule.name]
            thread.join(max(0, deadline - time.monotonic()) if wait else 0)
            if not wait and thread.is_alive() and time.monotonic() < deadline:
                return False
        self._vetting.pop(rule.name, None)
        return True

    def _is_ready(self) -> bool:
        return self._on and time.monotonic() >= self._rests_until

    def _spending(self, db: Database, full: bool = False, also: Sequence[str] = ()) -> Spending:
        return Spending(db, self._settings, "background", self._settings.judge_daily_budget, full, also=also)

    def _vet(self, spending: Spending, pks: list[int], deadline: float) -> None:
        self._spend(spending, partial(Spending.questions, finders={"alert": lambda *_: pks}))
        # Another process may be asking about the same alert.
        while spending.awaited and time.monotonic() < deadline and not spending.db.stopping.wait(0.2):
            with spending.db.read() as connection:
                spending.awaited &= held_comments(connection)

    def _spend(self, spending: Spending, questions: Callable[[Spending], Iterator[Question]]) -> None:
        report = spending.report
        with closing(Server(self._settings)) as server:
            ask(spending.db, server, questions(spending), self._settings.judge_concurrency, report)
        if not report.requests:
            return
        tokens = {"input": report.input_tokens, "output": report.output_tokens}
        level = logging.WARNING if report.unjudged else logging.INFO
        log("judge", level, judged=report.judged.total(), unjudged=report.unjudged, tokens=tokens)
        failed = report.stopped or not (report.judged or report.proposals)
        self._rest = min(max(2 * self._rest, _FIRST_REST), _LONGEST_REST) if failed and report.unjudged else 0
        self._rests_until = time.monotonic() + max(self._rest, report.failure.wait_seconds if report.failure else 0)


def _start(work: Callable[[], None]) -> Thread:
    def guarded() -> None:
        try:
            work()
        except Exception as error:
            log("judge failed", logging.ERROR, error=error)

    (thread := Thread(target=guarded, daemon=True)).start()
    return thread
