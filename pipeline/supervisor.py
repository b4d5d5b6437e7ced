"""Running several sources at once. Each has a thread of its own, so that one's waiting holds up no other."""

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from threading import Event, Thread

from ..answers.alerts.checking import Outcome
from ..core.settings import Settings
from ..storage.db.database import DatabaseUnavailableError
from .assembly import alerts_from
from .batch import BatchStep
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
    rollout, alerts = Rollout(settings), alerts_from(settings)
    with _signals() as received:
        while not received and any(thread.is_alive() for thread in threads):
            try:
                if step:
                    # After each batch too, since a busy feed may never let the queue run dry.
                    for _ in chain(rollout.catch_up(step), [None]):
                        if received:
                            break
                        report_alerts(alerts.check_if_due(step.db))
                stopping.wait(0.5)
            except DatabaseUnavailableError as error:
                warn(str(error))
                stopping.wait(5)
    stopping.set()
    # A source that is still waiting for a reply has saved no cursor for it.
    for thread in threads:
        thread.join(3 / len(threads))
    return bool(received)


@contextmanager
def _signals() -> Iterator[list[int]]:
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
