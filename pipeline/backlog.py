"""Large work, as slices for `Chores`. Several processes may do these at once, and share the rows among them."""

from collections.abc import Callable

from ..storage.comments.pending import Queue, reserve
from ..storage.counts.recount import recount_slice
from ..storage.counts.rolling_up import roll_up_slice
from .batch import BatchStep, Tally

SMALLEST_RECOUNT = 200
"""A smaller slice would be no quicker, as its time goes on round trips."""


def analyze_arrivals(step: BatchStep, size: int) -> int:
    """The comments that this process's sources have stored, latest first."""
    return _analyze(step, Queue.ARRIVALS, size)


def analyze_dependants(step: BatchStep, size: int) -> int:
    """The comments whose parent or title has changed or been erased. An import's own comments are left to it."""
    return _analyze(step, Queue.DEPENDANTS, size)


def analyze_leftovers(step: BatchStep, size: int, note: Callable[[Tally], object] = bool) -> int:
    """The dependants, and then whatever another process stored or reserved and did not analyse in time."""
    return _analyze(step, Queue.LEFTOVERS, size, note)


def recount_queued(step: BatchStep, size: int) -> int:
    return recount_slice(step.db, max(size, SMALLEST_RECOUNT)) + roll_up_slice(step.db, size)


def _analyze(step: BatchStep, queue: Queue, size: int, note: Callable[[Tally], object] = bool) -> int:
    """Comments that wait for their network count too, or they would make the queue seem to be at its end."""
    note(step.analyze(pks := reserve(step.db, queue, size)))
    return len(pks)
