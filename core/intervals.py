"""The 95% interval round a net sentiment. `storage.db.net_sql` says the same in SQL."""

from math import hypot, sqrt
from typing import Final

STANDARD_ERRORS: Final = 1.96
SUBJECT_ERROR: Final = 0.26
"""The root mean square of the model's error in a subject's net. More comments do not lessen it."""
MOOD_ERROR: Final = 0.14
"""The same for whole comments, whatever they are about. `benchmarks/counts.py` measures both."""
MENDED_BY_LABELS: Final = 0.88
"""The share of the squared error that is gone once every counted comment is labelled. The rest is of missed ones."""


def smoothed_net(comments: int, positive: int, negative: int) -> tuple[float, float]:
    """Net sentiment and its standard error by chance alone, which is what a change over time is held against.

    One comment of each sign is added, so that few give a wide interval.
    """
    total = comments + 2
    net = (positive - negative) / total
    return net, sqrt(((positive + negative + 2) / total - net**2) / total)


def net_interval(
    comments: int, positive: int, negative: int, labelled: int = 0, error: float = SUBJECT_ERROR
) -> tuple[float, float]:
    """Of chance and of the model's `error`, which falls with the comments that a person or a judge `labelled`."""
    centre, chance = smoothed_net(comments, positive, negative)
    reach = STANDARD_ERRORS * hypot(chance, error * sqrt(1 - MENDED_BY_LABELS * labelled / comments))
    net = (positive - negative) / comments
    return max(-1.0, min(net, centre - reach)), min(1.0, max(net, centre + reach))
