"""Subjects against topics, and where each of two rivals wins."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from typing import Final

from ..core.errors import ThreadtoneError
from ..core.intervals import STANDARD_ERRORS
from .counting.attention import Votes
from .counting.rankings import rivals
from .counting.reasons import Sides, duels_by_topic, sides_by_topic
from .counting.selection import Selection
from .subjects import find_subject

FEWEST: Final = 5
"""The comments that a subject needs on a topic, for its net there to be held against another's."""
MOST_RIVALS: Final = 6
_USUAL_RIVALS, _FEWEST_COMPARISONS = 3, 3
_OUTRIGHT_LEAD: Final = 1.7
"""In standard errors. Three to none reaches it."""

Grid = Mapping[str, Mapping[int, Sides]]
"""By subjects' keys, and then by topics' ids."""


@dataclass(frozen=True, slots=True)
class Contest:
    """A subject and a rival on one topic."""

    pk: int
    name: str
    own: Sides
    rival: Sides
    outright: Sides
    """The comments that compare the two on it. `positive` ones prefer the subject."""

    @property
    def lead(self) -> float:
        """The subject's net less the rival's, in standard errors. It is 0 if either has too few comments."""
        (own, error), (other, other_error) = self.own.smoothed, self.rival.smoothed
        return (own - other) / hypot(error, other_error) * (min(self.own.comments, self.rival.comments) >= FEWEST)

    @property
    def outright_lead(self) -> float:
        """The same for the comparisons, against even odds."""
        won, lost = self.outright.positive, self.outright.negative
        return (won - lost) / sqrt(won + lost or 1)

    @property
    def edge(self) -> float:
        return self.lead + self.outright_lead

    @property
    def winner(self) -> int:
        """1 for the subject and -1 for the rival. It is 0 if neither leads clearly, or if the two measures disagree."""
        side = 1 if self.edge > 0 else -1
        is_clear = side * self.lead >= STANDARD_ERRORS or side * self.outright_lead >= _OUTRIGHT_LEAD
        return side * (is_clear and min(side * self.lead, side * self.outright_lead) > -1)


def rivals_of(selection: Selection, against: Sequence[str]) -> dict[str, str]:
    """The keys and names of those that are named, or else of those that it is most compared with."""
    if not against:
        compared = rivals(selection, _USUAL_RIVALS)
        return {each.key: each.name for each in compared if each.won + each.lost >= _FEWEST_COMPARISONS}
    if len(set(against)) > MOST_RIVALS:
        raise ThreadtoneError(f"A report takes at most {MOST_RIVALS} rivals.")
    found = {}
    for given in against:
        key, found[key] = find_subject(selection.connection, given)
        if key == selection.key:
            raise ThreadtoneError(
                f"{given} counts as {found[key]} itself, so it is no rival. `threadtone subjects split` parts them."
            )
    return found


def topic_grid(selection: Selection, keys: Sequence[str]) -> Grid:
    return {key: sides_by_topic(selection.about(key)) for key in keys}


def shared_rows(grid: Grid, size: int, votes: Mapping[str, Mapping[int, Votes]] | None = None) -> dict[int, str]:
    """The topics that matter most to the subjects, of which each weighs the same however much it is discussed.

    They go by their comments, or by their `votes` if those are given.
    """
    weights, names = defaultdict[int, float](float), {}
    for key, topics in grid.items():
        sizes = {pk: votes[key].get(pk, Votes()).votes if votes else each.comments for pk, each in topics.items()}
        total = sum(sizes.values()) or 1
        for pk, topic in topics.items():
            weights[pk] += sizes[pk] / total
            names[pk] = topic.name
    return {pk: names[pk] for pk in sorted(weights, key=lambda pk: -weights[pk])[:size]}


def contests(selection: Selection, grid: Grid, rival: str) -> list[Contest]:
    """On every topic that both have, or that they are compared on. The clearest come first."""
    own, theirs, duels = grid[selection.key], grid[rival], duels_by_topic(selection, rival)
    topics = {pk: own[pk] for pk in own if pk in theirs} | duels
    found = [Contest(pk, topics[pk].name, *(each.get(pk, Sides()) for each in (own, theirs, duels))) for pk in topics]
    return sorted(found, key=lambda each: -abs(each.edge))
