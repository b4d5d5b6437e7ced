"""Which of the shipped comments a retraining reads again."""

import math
from collections.abc import Sequence
from random import Random
from typing import Final

from ..core.batches import batched
from ..models.corpora.examples import Example
from ..models.metrics.evaluation import truth

_RUN: Final = 4
_RARE_FLAGS: Final = ("metaphor", "exaggeration", "homophone")
_RARE_SHARE: Final = 1 / 15
"""For each rare flag, and for opinions that are not meant. A plain draw would hold only a few of each."""
_TOPICAL: Final = 3_000


def replayed(examples: Sequence[Example], count: float, seed: int) -> list[Example]:
    """About `count`, mostly in runs of neighbours as training draws them. Another `seed` gives others."""
    random = Random(seed)
    kinds = [[example for example in examples if truth(example, flag) == 1] for flag in _RARE_FLAGS]
    kinds.append([example for example in examples if _flips(example)])
    rare = [example for kind in kinds for example in random.sample(kind, min(len(kind), int(count * _RARE_SHARE)))]
    random.shuffle(rare)
    runs = list(batched(examples, _RUN))
    drawn = random.sample(runs, min(len(runs), math.ceil((count - len(rare)) / _RUN)))
    return [*(example for run in drawn for example in run), *rare]


def replayed_for_topics(examples: Sequence[Example], seed: int) -> list[Example]:
    """Topics are learnt apart from the encoder, and so quickly that even a short run can replay thousands."""
    labelled = [e for e in examples if (e.topical and e.opinions) or any(each.topics for each in e.stances or ())]
    return Random(seed).sample(labelled, min(len(labelled), _TOPICAL))


def _flips(example: Example) -> bool:
    return any(opinion.meant not in (None, opinion.polarity) for opinion in example.opinions or ())
