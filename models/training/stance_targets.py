"""Stances and intents as the tensors that the losses compare with."""

import re
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.analysis import INTENTS, POLARITIES, UNNAMED
from ...core.names import name_key
from ..corpora.examples import Example
from ..network.details import NAME_WORDS
from ..network.stances import SIDES
from ..text.windows import Reading

_SHORTEST_IN_ANY_CASE: Final = 3


class StanceTargets(NamedTuple):
    """For c comments in a batch of readings with rows of m, which hold q mentions of g names."""

    tags: Tensor
    """[batch, m, 2]"""
    tagged: Tensor
    """[batch]: the readings that have stances."""
    known: Tensor
    """[batch, m]: the positions whose tags are labelled."""
    things: Tensor
    """[batch, m]: the number, from 1, of the thing whose name starts here."""
    mentions: Tensor
    """[q, 3]: reading, first and last position."""
    groups: Tensor
    """[q]: each mention's name, which is one spelling in one comment with its context, or else `UNNAMED`."""
    sides: Tensor
    """[g, SIDES]"""
    owners: Tensor
    """[batch]: each reading's comment."""
    intents: Tensor
    """[c, intents], negative where unlabelled."""


def stance_targets(examples: Sequence[Example], comments: Sequence[Sequence[Reading]]) -> StanceTargets:
    readings = [(owner, reading) for owner, each in enumerate(comments) for reading in each]
    shape = len(readings), max(sum(map(len, filter(None, reading))) for _, reading in readings)
    tags, things = np.zeros((*shape, 2), np.float32), np.zeros(shape, np.int64)
    known = np.zeros(shape, np.bool_)
    # One mention of no weight, so that no tensor is empty.
    mentions, groups, sides = [[0, 0, 0]], [0], [[0.0] * SIDES]
    numbers: dict[tuple[int, str], int] = {}
    for number, (owner, reading) in enumerate(readings):
        stances, unasked = examples[owner].stances or (), examples[owner].unasked
        known[number] = examples[owner].stances is not None and unasked is None
        for thing, first, last in _mentions([*(each.spellings for each in stances), unasked or ()], reading):
            if thing == len(stances):
                continue
            things[number, first], known[number, first : last + 1] = thing + 1, True
            if stances[thing].is_name:
                tags[number, first, 0] = tags[number, first + 1 : last + 1, 1] = 1
            if (key := (owner, name_key(reading.name(first, last)))) not in numbers:
                numbers[key] = len(sides)
                sides.append([float(side == stances[thing].polarity) for side in (*POLARITIES, None)])
            mentions.append([number, first, last])
            groups.append(numbers[key])
    for owner in sorted({owner for owner, _ in readings if examples[owner].stances is not None}):
        if UNNAMED in (examples[owner].unasked or ()):
            continue
        rows, stances = [n for n, (each, _) in enumerate(readings) if each == owner], examples[owner].stances or ()
        seen = set(things[rows].flat)
        unnamed: list[str | None] = [
            each.polarity for n, each in enumerate(stances, 1) if each.is_name and each.polarity and n not in seen
        ]
        mentions += ([row, 0, 0] for row in rows)
        groups += [len(sides)] * len(rows)
        sides.append([(unnamed or [None]).count(side) / max(1, len(unnamed)) for side in (*POLARITIES, None)])
    tagged = [examples[owner].stances is not None for owner, _ in readings]
    intents = [
        each.intents if each.intents and own else (-1.0,) * len(INTENTS)
        for each, own in zip(examples, comments, strict=True)
    ]
    lists = (mentions, groups, sides, [owner for owner, _ in readings], intents)
    return StanceTargets(*map(torch.tensor, (tags, tagged, known, things, *lists)))


def _mentions(things: Sequence[Sequence[str]], reading: Reading) -> Iterator[tuple[int, int, int]]:
    """Each mention's thing, and its first and last position in the row. The longest spelling takes its words."""
    spellings = sorted(
        ((name, n) for n, names in enumerate(things) for name in names if name), key=lambda pair: -len(pair[0])
    )
    offset = 0
    for window in filter(None, reading):
        taken, folded = set[int](), window.text.lower()
        for name, thing in (pair for pair in spellings if pair[0].lower() in folded):
            for match in re.finditer(
                re.escape(name), window.text, re.IGNORECASE * (len(name) >= _SHORTEST_IN_ANY_CASE)
            ):
                words = window.positions(*match.span())
                if not 0 < len(words) <= NAME_WORDS or taken.intersection(words):
                    continue
                # Inside a longer word it is no mention, unless that is a plural or a version.
                if re.fullmatch(rf"{re.escape(match[0])}(s|[\d.]*)", window.span(words[0], words[-1]).text):
                    taken.update(words)
                    yield thing, offset + words[0], offset + words[-1]
        offset += len(window)
