"""The things that a comment and its context mention, each pooled over its mentions."""

from dataclasses import replace
from itertools import compress
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import POLARITIES, UNNAMED, Analysis, Opinion, Stance
from ...core.names import name_key
from ...core.stances import COUNTED_FROM
from ..spec import Spec
from ..text.ragged import Indices, T, by_owner
from ..text.rows import Rows
from .engine import DIGITS, Outputs, softmax

_LOWEST_STANCE: Final = 0.1
_HARDLY: Final = 0.25
_NAME_LOGIT: Final = -1.0
"""Below even odds, since the labels leave out names that nobody judges and that are seldom mentioned."""


class Things(NamedTuple):
    """Each comment's fields of these names."""

    stances: list[tuple[Stance, ...]]
    names: list[tuple[str, ...]]
    nouns: list[tuple[str, ...]]


def things_of(rows: Rows, owners: Indices, outputs: Outputs, spec: Spec) -> Things:
    """`owners` has each reading's comment. A thing's chances come from the weighted mean of its mentions' logits."""
    mentions = outputs.mentions
    _, at = np.unique(np.ravel_multi_index(tuple(mentions.T), mentions.max(0, initial=0) + 1), return_index=True)
    at = at[(mentions[at, 1] > 0) | ("unnamed" in spec.outputs)]
    mentions = mentions[at]
    spellings, comments = [name or UNNAMED for name in rows.names(mentions)], owners[mentions[:, 0]]
    known: dict[tuple[int, str], int] = {}
    keys = zip(comments.tolist(), map(name_key, spellings), strict=True)
    earliest, groups = np.unique(np.fromiter(map(known.setdefault, keys, range(len(at))), np.intp), return_inverse=True)
    names = list(map(spellings.__getitem__, earliest.tolist()))

    sides = outputs.sides[at].astype(np.float64)
    weights = np.exp(sides[:, -1])
    sums = np.transpose([np.bincount(groups, weights * side) for side in sides[:, :-1].T])
    chances = softmax(sums / np.bincount(groups, weights)[:, None])[:, : len(POLARITIES)].round(DIGITS)
    is_name = (np.bincount(groups, outputs.proper[at] > _NAME_LOGIT) > 0) | (mentions[earliest, 1] == 0)
    is_own = np.bincount(groups, (mentions[:, 1] > 0) & (mentions[:, 1] < rows.lengths[mentions[:, 0], 0])) > 0

    def chosen(kept: NDArray[np.bool_]) -> list[str]:
        return list(compress(names, kept.tolist()))

    def grouped(items: list[T], kept: NDArray[np.bool_]) -> list[tuple[T, ...]]:
        return by_owner(items, comments[earliest][kept], owners[-1] + 1)

    judged, own_names = chances.sum(1) >= _LOWEST_STANCE, is_name & is_own
    stances = list(map(Stance, chosen(judged), *chances[judged].T.tolist()))
    return Things(grouped(stances, judged), grouped(chosen(own_names), own_names), grouped(chosen(~is_name), ~is_name))


def agreeing(analysis: Analysis) -> Analysis:
    """An opinion about a name on which the writer hardly takes its side goes to a name on which they do."""
    nouns = set(map(name_key, analysis.nouns))
    stances = {name_key(each.name): each for each in analysis.stances if each.name}

    def placed(opinion: Opinion) -> Opinion:
        own = name_key(opinion.about or "")
        kin = (each for key, each in stances.items() if key in own or own in key)
        if not own or own in nouns or any(getattr(each, opinion.meant) >= _HARDLY for each in kin):
            return opinion
        rival = name_key(opinion.compared_to or "")
        others = (each for key, each in stances.items() if key != rival and key not in nouns)
        chance, name = max(((getattr(each, opinion.meant), each.name) for each in others), default=(0, ""))
        return replace(opinion, about=name) if chance >= COUNTED_FROM else opinion

    opinions = tuple(map(placed, analysis.opinions))
    return analysis if opinions == analysis.opinions else replace(analysis, opinions=opinions)


def proper_names(outputs: Outputs, spec: Spec) -> Indices:
    """[n, 3]: their places."""
    return outputs.mentions[(outputs.proper > _NAME_LOGIT) & ("stances" in spec.outputs)]
