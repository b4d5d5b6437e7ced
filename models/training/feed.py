"""A stage's batches. Each follows from the seed and its step alone, so a resumed run sees the same ones."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..corpora.examples import Example
from ..network.packing import EncoderBatch, Layout, Packing
from ..text.tokens import WordTokenizer
from ..text.windows import Window, readings_of
from .recipe import Stage
from .stance_targets import StanceTargets, stance_targets
from .targets import Targets, targets_of

_RUN: Final = 4
"""Examples are drawn in runs of neighbours. These share titles and parents, which are then encoded once."""


class Corpus(NamedTuple):
    examples: Sequence[Example]
    convention: int = 0
    """Whose rules the labels follow. The trained model follows those of 0."""


class StepTensors(NamedTuple):
    windows: list[EncoderBatch]
    """Empty if the encoder is frozen."""
    distinct: list[Window]
    """What `windows` hold, in order."""
    layout: Layout
    conventions: Tensor
    targets: Targets
    stances: StanceTargets


class Feed(Dataset[StepTensors | None]):
    def __init__(
        self, stage: Stage, corpora: Mapping[str, Corpus], tokenizer: WordTokenizer, seed: Sequence[int], budget: int
    ) -> None:
        self._stage, self._tokenizer, self._seed, self._budget = stage, tokenizer, seed, budget
        self._corpora = [corpora[name] for name in stage.corpora]
        random, shares = np.random.default_rng(seed), np.array(list(stage.corpora.values()))
        self._sources = random.choice(len(shares), (stage.steps, -(-stage.batch_size // _RUN)), p=shares / shares.sum())
        self._picks = np.zeros_like(self._sources)
        for number, corpus in enumerate(self._corpora):
            drawn, runs = self._sources == number, -(-len(corpus.examples) // _RUN)
            passes = [random.permutation(runs) for _ in range(drawn.sum() // runs + 1)]
            self._picks[drawn] = _RUN * np.concatenate(passes)[: drawn.sum()]

    def __len__(self) -> int:
        return self._stage.steps

    def __getitem__(self, step: int) -> StepTensors | None:
        """None if no example of the step has a word."""
        runs = zip((self._corpora[number] for number in self._sources[step]), self._picks[step], strict=True)
        drawn = [(corpus, example) for corpus, start in runs for example in corpus.examples[start : start + _RUN]]
        corpora, examples = zip(*drawn, strict=True)
        comments = readings_of([example.passage for example in examples], self._tokenizer)
        if not (readings := [reading for each in comments for reading in each]):
            return None
        packing, random = Packing(readings), np.random.default_rng([*self._seed, step])
        windows = [] if self._stage.frozen_encoder else list(packing.encoder_batches(self._budget))
        for ids, positions, _ in windows:
            dropped = torch.from_numpy(random.random(ids.shape) < self._stage.token_dropout)
            ids[dropped & (positions > 0) & (ids != self._tokenizer.closing)] = self._tokenizer.blank
        conventions = [corpus.convention for corpus, each in zip(corpora, comments, strict=True) for _ in each]
        layout = packing.layout(np.arange(len(readings)))
        return StepTensors(
            windows,
            packing.windows,
            layout,
            torch.tensor(conventions),
            targets_of(examples, comments),
            stance_targets(examples, comments),
        )
