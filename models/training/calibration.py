"""Setting a trained network's thresholds and probabilities on its dev set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ...core.analysis import FLAGS, INTENTS
from ..corpora.examples import Example
from ..metrics.evaluation import evaluate, right_verdicts, truth
from ..runtime.analyses import Answers
from ..runtime.opinions import signs_of_trust
from ..runtime.reader import Reader
from ..spec import Calibration, Spec

_THRESHOLDS: Final = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
_FLIP_BIASES: Final = (0.0, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0)
_FEWEST_OF_A_CLASS: Final = 3


def calibrate(reader: Reader, dev: Sequence[Example], natural: Sequence[Example]) -> Calibration:
    """What the labels cannot settle stays as the reader has it."""
    spec = reader.spec
    answers, numbers = reader.answers([example.passage for example in dev])
    if answers and any(dev[number].opinions for number in numbers):
        spec = replace(spec, calibration=_thresholds(answers, [dev[number] for number in numbers], spec))
    if natural != dev:
        answers, numbers = reader.answers([example.passage for example in natural])
    if not answers:
        return spec.calibration
    examples = [natural[number] for number in numbers]
    flags = dict(spec.calibration.flags)
    cases = {flag: (answers.log_odds(flag), np.array([truth(each, flag) for each in examples])) for flag in FLAGS}
    if "intents" in spec.outputs:
        intents = np.array([each.intents or (np.nan,) * len(INTENTS) for each in examples])
        cases |= zip(INTENTS, zip(answers.intent_odds().T, intents.T, strict=True), strict=True)
    for name, (log_odds, truths) in cases.items():
        if line := _logistic(np.c_[log_odds, np.ones(len(truths))], truths):
            flags[name] = (line[0], line[1])
    verdicts = [
        np.nan if example.opinions is None else right
        for example, analysis in zip(examples, answers.analyses(spec), strict=True)
        for right in right_verdicts(example, analysis)
    ]
    confidence = _logistic(signs_of_trust(answers.outputs, spec), np.array(verdicts, np.float64))
    return replace(spec.calibration, flags=flags, confidence=confidence or spec.calibration.confidence)


def _thresholds(answers: Answers, examples: Sequence[Example], spec: Spec) -> Calibration:
    def figures(calibration: Calibration) -> dict[str, float]:
        return evaluate(examples, answers.analyses(replace(spec, calibration=calibration))).figures()

    def for_verdicts(calibration: Calibration) -> float:
        found = figures(calibration)
        return 2 * found["verdict_f1"] + found["tuple_f1"]

    def for_flips(calibration: Calibration) -> float:
        # Flipped opinions are few, so their F1 may cost the verdict's a tenth of what it gains.
        found = figures(calibration)
        return 10 * found["verdict_f1"] + found.get("flipped_f1", 0)

    best = max((replace(spec.calibration, threshold=threshold) for threshold in _THRESHOLDS), key=for_verdicts)
    return max((replace(best, flip_bias=bias) for bias in _FLIP_BIASES), key=for_flips)


def _logistic(signs: NDArray[np.float64], truths: NDArray[np.float64]) -> tuple[float, ...]:
    """Platt scaling: a weight for each column, of which the last is constant. Empty if a class has too few labels.

    The first is drawn toward 1 and the others toward 0, so that a few positives cannot flatten or reverse the order.
    """
    if min((truths == 0).sum(), (truths == 1).sum()) < _FEWEST_OF_A_CLASS:
        return ()
    signs, truths, start = signs[~np.isnan(truths)], truths[~np.isnan(truths)], np.eye(signs.shape[1])[0]

    def loss(weights: NDArray[np.float64]) -> float:
        scaled = signs @ weights
        return float((np.logaddexp(0, scaled) - truths * scaled).sum() + 2 * ((weights - start)[:-1] ** 2).sum())

    bounds = [(0.1, 5), *[(0, 5)] * (len(start) - 2), (None, None)]
    return tuple(minimize(loss, start, bounds=bounds).x.round(4).tolist())
