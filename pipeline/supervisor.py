"""Running several sources at once. Each has a thread of its own, so that one's waiting holds up no other."""

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

from ..answers.alerts.checking import Outcome
from ..core.settings import Settings
from ..storage.db.database import DatabaseUnavailableError
from .assembly import alerts_from
from .backlog import analyze_arrivals, analyze_leftovers, recount_queued
from .batch import BatchStep
from .chores import Chores
from .judging import JUDGING_SECONDS, Judging
from .rollout import Rollout


def start(jobs: Sequence[Callable[[], object]]) -> list[Thread]:
    threads = [Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    return threads


def supervise(
    threads: Sequence[Thread],
    stopping: Event,
    step: BatchStep | None,
    settings: Settings,
    report_alerts: Callable[[Iterable[Outcome]], None],
    warn: Callable[[str], None],
) -> bool:
    """Analyse what the sources store and check the alerts, until a signal. False if no source is left."""

    def wait_out(_: object, error: Exception) -> None:
        if not isinstance(error, DatabaseUnavailableError):
            raise error
        warn(str(error))

    judging = Judging(settings)
    chores, alerts = Chores(wait_out, rest_seconds=5), alerts_from(settings, judging)
    chores.every(JUDGING_SECONDS, judging)
    chores.every(settings.rollout_seconds, Rollout(settings))
    chores.in_slices(0.2, analyze_arrivals, slice_seconds=1)
    chores.in_slices(1, analyze_leftovers)
    chores.in_slices(1, recount_queued)
    chores.every(settings.alert_seconds, lambda step: report_alerts(alerts.check(step.db)))
    with _signals(step.db.stopping if step else Event()) as received:
        chores.run_until(lambda: received.is_set() or not any(thread.is_alive() for thread in threads), step)
    stopping.set()
    # A source that is still waiting for a reply has saved no cursor for it.
    for thread in threads:
        thread.join(3 / len(threads))
    return received.is_set()


@contextmanager
def _signals(stopping: Event) -> Iterator[Event]:
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: stopping.set()) for number in numbers]
    try:
        yield stopping
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
