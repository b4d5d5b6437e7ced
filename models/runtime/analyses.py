"""From a network's arrays to an `Analysis` for each comment."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import FLAGS, INTENTS, Analysis, Span
from ..spec import Spec
from ..tasks import COLUMNS, TASKS
from ..text.windows import Reading
from .engine import DIGITS, Outputs, softmax
from .opinions import opinions_of
from .things import stances_on, things_of
from .topics import TopicReader

EVIDENCE_WORDS: Final = 3


@dataclass(frozen=True)
class Answers:
    """A network's outputs for some comments that have words, before calibration."""

    comments: Sequence[Sequence[Reading]]
    outputs: Outputs

    def shares(self, task: str) -> NDArray[np.float64]:
        """[comments, classes]: the softmax of the mean of each comment's windows' logits."""
        sizes = np.array([len(readings) for readings in self.comments])
        logits = self.outputs.logits[:, COLUMNS[task]].astype(np.float64)
        return softmax(np.add.reduceat(logits, sizes.cumsum() - sizes) / sizes[:, None])

    def log_odds(self, flag: str) -> NDArray[np.float64]:
        """Of the flag being present, with "unsure" counted half each way."""
        absent, unsure, present = self.shares(flag).T
        return np.log((present + unsure / 2 + 1e-9) / (absent + unsure / 2 + 1e-9))

    def analyses(self, spec: Spec, topics: TopicReader | None = None, network: str | None = None) -> list[Analysis]:
        columns: dict[str, Sequence[Any]] = {task: self._labels(task, spec) for task in TASKS}
        columns["attitude"] = [
            each if readings[0].parent else None
            for each, readings in zip(columns["attitude"], self.comments, strict=True)
        ]
        columns |= zip(INTENTS, zip(*self.intents(spec), strict=True), strict=True)
        columns |= {
            "opinions": list(map(tuple, opinions_of(self.comments, self.outputs, spec, topics))),
            "evidence": self._evidence(spec),
        }
        if "stances" in spec.outputs:
            things = things_of(self.comments, self.outputs, spec)
            columns |= {
                "stances": [stances_on(each) for each in things],
                "names": [tuple(thing.name for thing in each if thing.is_name and thing.is_own) for each in things],
                "nouns": [tuple(thing.name for thing in each if not thing.is_name) for each in things],
            }
        rows = zip(*columns.values(), strict=True)
        return [Analysis(**dict(zip(columns, row, strict=True)), network=network) for row in rows]

    def _labels(self, task: str, spec: Spec) -> list[Any]:
        if task not in spec.outputs:
            return [None] * len(self.comments)
        if task not in FLAGS:
            return [TASKS[task][index] for index in self.shares(task).argmax(1).tolist()]
        return _calibrated(spec, task, self.log_odds(task)).tolist()

    def intent_odds(self) -> NDArray[np.float64]:
        """[comments, intents] log-odds. A comment has an intent if any of its windows has."""
        sizes = np.array([len(readings) for readings in self.comments])
        return np.maximum.reduceat(self.outputs.intents.astype(np.float64), sizes.cumsum() - sizes)

    def intents(self, spec: Spec) -> list[list[Any]]:
        if "intents" not in spec.outputs:
            return [[None] * len(INTENTS)] * len(self.comments)
        odds = zip(INTENTS, self.intent_odds().T, strict=True)
        return np.transpose([_calibrated(spec, name, each) for name, each in odds]).tolist()

    def _evidence(self, spec: Spec) -> list[tuple[Span, ...]]:
        if not any(flag in spec.outputs for flag in FLAGS):
            return [()] * len(self.comments)
        # Rounding keeps the last bits of a sum from choosing among words that are weighed alike.
        attention = self.outputs.attention.round(DIGITS)
        best = np.argsort(-attention, axis=1, kind="stable")[:, :EVIDENCE_WORDS]
        rows = zip(best.tolist(), np.take_along_axis(attention, best, 1).tolist(), strict=True)
        evidence = []
        for readings in self.comments:
            if len(readings) == 1:
                span, positions = readings[0].own.span, sorted(compress(*next(rows)))
                evidence.append(tuple(map(span, positions, positions)))
                continue
            # A weight is a share of its window, so a short window's words would always win.
            weighed = [
                (-weight * len(reading.own), number, position)
                for number, reading in enumerate(readings)
                for position, weight in zip(*next(rows), strict=True)
                if weight
            ]
            chosen = sorted(word[1:] for word in sorted(weighed)[:EVIDENCE_WORDS])
            evidence.append(tuple(readings[number].own.span(position, position) for number, position in chosen))
        return evidence


def _calibrated(spec: Spec, name: str, log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    slope, intercept = spec.calibration.flags.get(name, (1.0, 0.0))
    return (1 / (1 + np.exp(-slope * log_odds - intercept))).round(DIGITS)
