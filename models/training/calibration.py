"""Setting a trained network's thresholds and probabilities on its dev set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ...core.analysis import FLAGS
from ..corpora.examples import Example
from ..metrics.evaluation import evaluate, truth
from ..runtime.reader import Reader
from ..spec import Calibration

_THRESHOLDS: Final = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
_FLIP_BIASES: Final = (0.0, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0)
_FEWEST_OF_A_CLASS: Final = 3


def calibrate(reader: Reader, dev: Sequence[Example], natural: Sequence[Example]) -> Calibration:
    """What the labels cannot settle stays as the reader has it."""
    calibration = _thresholds(reader, dev)
    answers, numbers = reader.answers([example.passage for example in natural])
    flags = dict(calibration.flags)
    for flag in FLAGS if answers else ():
        assert answers
        truths = np.array([truth(natural[number], flag) for number in numbers])
        if min((truths == 0).sum(), (truths == 1).sum()) >= _FEWEST_OF_A_CLASS:
            flags[flag] = _platt(answers.log_odds(flag)[~np.isnan(truths)], truths[~np.isnan(truths)])
    return replace(calibration, flags=flags)


def _thresholds(reader: Reader, dev: Sequence[Example]) -> Calibration:
    answers, numbers = reader.answers([example.passage for example in dev])
    examples, best = [dev[number] for number in numbers], reader.spec.calibration
    if answers is None or not any(example.opinions for example in examples):
        return best

    def figures(calibration: Calibration) -> dict[str, float]:
        return evaluate(examples, answers.analyses(replace(reader.spec, calibration=calibration))).figures()

    def for_verdicts(calibration: Calibration) -> float:
        found = figures(calibration)
        return 2 * found["verdict_f1"] + found["tuple_f1"]

    def for_flips(calibration: Calibration) -> float:
        # Flipped opinions are few, so their F1 may cost the verdict's a tenth of what it gains.
        found = figures(calibration)
        return 10 * found["verdict_f1"] + found.get("flipped_f1", 0)

    best = max((replace(best, threshold=threshold) for threshold in _THRESHOLDS), key=for_verdicts)
    return max((replace(best, flip_bias=bias) for bias in _FLIP_BIASES), key=for_flips)


def _platt(log_odds: NDArray[np.float64], truths: NDArray[np.float64]) -> tuple[float, float]:
    """Platt scaling, drawn toward a slope of 1 so that a handful of positives cannot flatten or reverse the order."""

    def loss(line: NDArray[np.float64]) -> float:
        scaled = line[0] * log_odds + line[1]
        return float((np.logaddexp(0, scaled) - truths * scaled).sum() + 2 * (line[0] - 1) ** 2)

    slope, intercept = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.1, 5), (None, None)]).x.round(4).tolist()
    return slope, intercept
