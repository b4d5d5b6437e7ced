"""Putting a worker together, for the command and the plugin alike."""

from typing import Final

from ..core.settings import Settings
from ..pipeline.assembly import alerts_from
from ..pipeline.backlog import analyze_leftovers, recount_queued
from ..pipeline.batch import BatchStep
from ..pipeline.judging import JUDGING_SECONDS, Judging
from ..pipeline.rollout import Rollout
from .broker import Broker, broker_from
from .decoding import MessageReader, message_reader
from .worker import Worker

_LOOK_SECONDS: Final = 1


def make_worker(settings: Settings, broker: Broker | None = None, read: MessageReader | None = None) -> Worker:
    """Whatever every worker is to do between batches is registered here."""
    worker = Worker(settings, broker or broker_from(settings), read or message_reader(settings))
    rollout = Rollout(settings)
    worker.every(settings.rollout_seconds, rollout)
    worker.monitor.refusal = lambda: rollout.refusal
    worker.every(JUDGING_SECONDS, judging := Judging(settings))
    alerts = alerts_from(settings, judging)
    worker.every(settings.alert_seconds, lambda step: alerts.check_and_log(step.db))

    def analyze_queued(step: BatchStep, size: int) -> int:
        return analyze_leftovers(step, size, worker.count_results)

    for work in (analyze_queued, recount_queued):
        worker.chores.in_slices(_LOOK_SECONDS, work)
    return worker
