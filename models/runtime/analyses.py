"""From a network's arrays to an `Analysis` for each comment."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import FLAGS, INTENTS, Analysis
from ..spec import Spec
from ..tasks import COLUMNS, TASKS
from ..text.ragged import Indices, by_owner, lengths_of, ranges
from ..text.rows import Rows
from ..text.windows import Reading
from .engine import DIGITS, Outputs, softmax
from .opinions import opinions_of
from .things import agreeing, things_of
from .topics import TopicReader

EVIDENCE_WORDS: Final = 3


@dataclass(frozen=True)
class Answers:
    """A network's outputs for some comments that have words, before calibration."""

    comments: Sequence[Sequence[Reading]]
    outputs: Outputs

    def shares(self, task: str) -> NDArray[np.float64]:
        """[comments, classes]: the softmax of the mean of each comment's windows' logits."""
        sizes = self._sizes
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
        rows = Rows(list(chain.from_iterable(self.comments)))
        owners = np.repeat(np.arange(len(self.comments)), self._sizes)
        columns["opinions"] = opinions_of(rows, owners, self.outputs, spec, topics)
        columns["network"] = [network] * len(self.comments)
        if any(flag in spec.outputs for flag in FLAGS):
            columns["evidence"] = self._evidence(rows, owners)
        if "stances" in spec.outputs:
            columns |= things_of(rows, owners, self.outputs, spec)._asdict()
        found = map(Analysis, *(columns.get(each.name, repeat(each.default)) for each in fields(Analysis)))
        return [agreeing(each) if each.opinions and each.stances else each for each in found]

    @cached_property
    def _sizes(self) -> Indices:
        return lengths_of(self.comments)

    def _labels(self, task: str, spec: Spec) -> list[Any]:
        if task not in spec.outputs:
            return [None] * len(self.comments)
        if task not in FLAGS:
            return [TASKS[task][index] for index in self.shares(task).argmax(1).tolist()]
        return _calibrated(spec, task, self.log_odds(task)).tolist()

    def intent_odds(self) -> NDArray[np.float64]:
        """[comments, intents] log-odds. A comment has an intent if any of its windows has."""
        sizes = self._sizes
        return np.maximum.reduceat(self.outputs.intents.astype(np.float64), sizes.cumsum() - sizes)

    def intents(self, spec: Spec) -> list[list[Any]]:
        if "intents" not in spec.outputs:
            return [[None] * len(INTENTS)] * len(self.comments)
        odds = zip(INTENTS, self.intent_odds().T, strict=True)
        return np.transpose([_calibrated(spec, name, each) for name, each in odds]).tolist()

    def _evidence(self, rows: Rows, owners: Indices) -> list[tuple[Any, ...]]:
        # Rounding keeps the last bits of a sum from choosing among words that are weighed alike.
        attention, readings = self.outputs.attention.round(DIGITS), np.arange(len(owners))
        found = []
        for _ in range(EVIDENCE_WORDS):
            best = attention.argmax(1)
            found.append((readings, best, attention[readings, best]))
            attention[readings, best] = 0
        readings, positions, weights = map(np.concatenate, zip(*found, strict=True))
        # A weight is a share of its window, so a short window's words would always win.
        order = np.lexsort((positions, readings, -weights * rows.lengths[readings, 0], owners[readings]))
        ranks = ranges(np.zeros_like(self._sizes), EVIDENCE_WORDS * self._sizes)
        chosen = order[(ranks < EVIDENCE_WORDS) & (weights[order] > 0)]
        chosen = chosen[np.lexsort((positions[chosen], readings[chosen]))]
        places = np.transpose([readings[chosen], positions[chosen], positions[chosen]])
        return by_owner(rows.spans(places), owners[places[:, 0]], len(self.comments))


def _calibrated(spec: Spec, name: str, log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    slope, intercept = spec.calibration.flags.get(name, (1.0, 0.0))
    return (1 / (1 + np.exp(-slope * log_odds - intercept))).round(DIGITS)
