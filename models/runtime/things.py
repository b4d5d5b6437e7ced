"""The things that a comment and its context mention, each pooled over its mentions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from ...core.analysis import POLARITIES, UNNAMED, Stance
from ...core.names import name_key
from ..spec import Spec
from ..text.windows import Reading
from .engine import DIGITS, Outputs, softmax

_LOWEST_STANCE: Final = 0.1
_NAME_LOGIT: Final = -1.0
"""Below even odds, since the labels leave out names that nobody judges and that are seldom mentioned."""


class Thing(NamedTuple):
    name: str
    chances: list[float]
    """Of each polarity."""
    is_name: bool
    is_own: bool
    """Whether the comment's own text mentions it."""


def things_of(comments: Sequence[Sequence[Reading]], outputs: Outputs, spec: Spec) -> list[list[Thing]]:
    """For each comment. A thing's chances come from the weighted mean of its mentions' logits."""
    owners = [(number, reading) for number, readings in enumerate(comments) for reading in readings]
    mentions, rows = np.unique(outputs.mentions, return_index=True, axis=0)
    named = (mentions[:, 1] > 0) | ("unnamed" in spec.outputs)
    mentions, rows = mentions[named], rows[named]
    names: dict[tuple[int, str], tuple[int, str]] = {}
    groups, own = [], set()
    for window, first, last in mentions.tolist():
        number, reading = owners[window]
        name = reading.name(first, last) if first else UNNAMED
        groups.append(names.setdefault((number, name_key(name)), (len(names), name))[0])
        if 0 < first < len(reading.own):
            own.add(groups[-1])
    sides, sums = outputs.sides[rows].astype(np.float64), np.zeros((len(names), len(POLARITIES) + 2))
    np.add.at(sums, groups, np.exp(sides[:, -1:]) * np.c_[sides[:, :-1], np.ones(len(sides))])
    chances = softmax(sums[:, :-1] / sums[:, -1:])[:, :-1].round(DIGITS).tolist()
    proper = np.bincount(groups, outputs.proper[rows] > _NAME_LOGIT, len(names)).tolist() if groups else []
    things: list[list[Thing]] = [[] for _ in comments]
    for (number, _), (group, name) in names.items():
        things[number].append(Thing(name, chances[group], proper[group] > 0 or name == UNNAMED, group in own))
    return things


def name_positions(outputs: Outputs, spec: Spec) -> defaultdict[int, list[int]]:
    """For each reading, the positions in its row that are in a proper name."""
    positions = defaultdict[int, list[int]](list)
    if "stances" in spec.outputs:
        for window, first, last in outputs.mentions[outputs.proper > _NAME_LOGIT].tolist():
            positions[window] += range(first, last + 1)
    return positions


def stances_on(things: Sequence[Thing]) -> tuple[Stance, ...]:
    return tuple(Stance(thing.name, *thing.chances) for thing in things if sum(thing.chances) >= _LOWEST_STANCE)
