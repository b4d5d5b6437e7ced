"""A chart in which each comment counts as often as its votes."""

from collections.abc import Sequence

from ..answers.counting.attention import Votes, votes_over
from ..answers.counting.selection import Selection
from ..answers.counting.trends import Trend
from .filters import Filters


def weighed(filters: Filters, selections: Sequence[Selection], trends: Sequence[Trend]) -> list[list[Votes]]:
    """For each trend, the votes of its periods, if the reader asked for them."""
    return list(map(votes_over, selections, trends)) if filters.weigh else []
