"""How hard a retraining works, which follows from how many labels it has."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Final, NamedTuple

from ..core.analysis import FLAGS
from ..core.settings import Settings
from ..models.corpora.examples import Example
from ..models.metrics.evaluation import truth
from ..models.training.recipe import Stage
from ..storage.labels.splits import chance
from .replay import replayed, replayed_for_topics

BATCH_SIZE: Final = 32
FEW, MANY = 100, 1_000
"""Up to so few labels training is at its most careful, and from so many at its boldest."""
SEED: Final = 1

_MOST_REPLAY, _LEAST_REPLAY = 0.5, 0.2
_NEW_WEIGHT: Final = 2
_HEAD_RATE: Final = 1.3
_TOKEN_DROPOUT: Final = 0.03
_CALIBRATING_FROM, _CALIBRATING_SHARE, _MOST_CALIBRATING = 500, 0.1, 200
_FEWEST_FLAGGED: Final = 10


class Own(NamedTuple):
    """The labels that one network reads, by whether it has learnt them."""

    new: list[Example]
    earlier: list[Example]

    @property
    def weight_of_earlier(self) -> float:
        """Counted in new labels. However many they are, they take at most half of what is read."""
        return min(len(self.earlier) / _NEW_WEIGHT, len(self.new))

    @property
    def steps(self) -> float:
        """A few dozen labels are read five times, and thousands three times."""
        return 0.9 * math.pow(len(self.new) + self.weight_of_earlier, 0.75)


@dataclass(frozen=True, slots=True)
class Lesson:
    """What one network is to learn."""

    stage: Stage
    corpora: dict[str, list[Example]]
    blend: float
    calibrating: list[Example]
    topical: list[Example]

    @property
    def recipe(self) -> dict[str, Any]:
        sizes = {name: len(examples) for name, examples in (self.corpora | {"calibrating": self.calibrating}).items()}
        return {**asdict(self.stage), "comments": sizes, "seed": SEED, "blend": self.blend}


def lesson_for(own: Own, shipped: Sequence[Example], steps: int, settings: Settings) -> Lesson:
    count = len(own.new) + len(own.earlier)
    boldness = min(max(math.log(count / FEW, MANY / FEW), 0), 1)
    share = round(_MOST_REPLAY + boldness * (_LEAST_REPLAY - _MOST_REPLAY), 2)
    held = _held_back([*own.new, *own.earlier])
    new, earlier = ([each for each in examples if each.passage not in held] for examples in own)
    corpora = {"new": new, "earlier": earlier, "replay": replayed(shipped, steps * BATCH_SIZE * share, count)}
    weights = {"new": len(own.new), "earlier": own.weight_of_earlier}
    shares = {name: (1 - share) * weight / sum(weights.values()) for name, weight in weights.items()}
    drawn = {name: round(each, 6) for name, each in (shares | {"replay": share}).items() if corpora[name]}
    rates = (settings.retrain_learning_rate, _HEAD_RATE * settings.retrain_learning_rate)
    stage = Stage(drawn, steps, BATCH_SIZE, *rates, _TOKEN_DROPOUT, encoder_dropout=False, checks=1, muon=True)
    calibrating = _without_rare_flags(list(held.values()))
    used, topical = {name: corpora[name] for name in drawn}, replayed_for_topics(shipped, count)
    return Lesson(stage, used, settings.retrain_blend, calibrating, topical)


def _held_back(examples: Sequence[Example]) -> dict[object, Example]:
    """The labels to calibrate on. The shipped comments are easier than real ones, and would make it overconfident.

    With too few to spare any, training changes little, and the network keeps the calibration that it has.
    """
    whole = [each for each in examples if each.opinions is not None]
    share = min(_CALIBRATING_SHARE, _MOST_CALIBRATING / len(whole)) if len(whole) >= _CALIBRATING_FROM else 0
    return {each.passage: each for each in whole if chance(each.passage.text) < share}


def _without_rare_flags(examples: Sequence[Example]) -> list[Example]:
    """A handful of cases would set a flag's rate by chance."""
    kept = {flag for flag in FLAGS if sum(truth(each, flag) == 1 for each in examples) >= _FEWEST_FLAGGED}
    return [replace(each, labels={flag: each.labels[flag] for flag in kept & {*each.labels}}) for each in examples]
