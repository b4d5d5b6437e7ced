"""The training loop of one network, with dev-set selection and a checkpoint to resume from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

import torch
from peft.helpers import disable_input_dtype_casting
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..network.encoder import fit_attention_to
from ..network.module import Network
from ..network.packing import EncoderBatch, Packing, moved
from ..runtime.precision import mixed_precision
from ..text.tokens import WordTokenizer
from ..text.windows import Reading, Window
from .checkpoint import load_checkpoint, save_checkpoint
from .feed import Corpus, Feed, StepTensors
from .imitation import Teacher
from .losses import loss_of
from .optimizers import Moments, Optimizers
from .recipe import Stage
from .stance_targets import StanceTargets
from .targets import Targets

_CLIP: Final = 1.0
_GPU_TOKENS, _CPU_TOKENS = 32_768, 2_048
_GPU_LOADERS: Final = 3
_CHOOSING: Final = ("verdict_f1", "tuple_f1", "subject_f1", "subtext_auc", "sarcasm_auc", "stance_f1")


class Report(NamedTuple):
    """Where training stands. `figures` are the dev set's, on the steps that score it."""

    step: int
    steps: int
    figures: Mapping[str, float] | None = None


@dataclass
class Trainer:
    network: Network
    tokenizer: WordTokenizer
    corpora: Mapping[str, Corpus]
    score_dev: Callable[[], Mapping[str, float]]
    seed: int = 1
    checkpoint: Path | None = None
    report: Callable[[Report], None] = lambda _: None
    teacher: Teacher | None = None
    _best: dict[str, Tensor] = field(default_factory=dict)
    _best_score: float = -1.0
    _vectors: dict[bytes, Tensor] = field(default_factory=dict)

    def __post_init__(self) -> None:
        network = self.network
        fit_attention_to(network.device, network.encoder.transformer)
        # Added to the word vectors, this lets the heads follow each corpus's own rules without learning them as ours.
        count = 1 + max(corpus.convention for corpus in self.corpora.values())
        self._conventions = nn.Embedding(count, network.heads.kinds.embedding_dim, 0, device=network.device)
        self._parameters = network.trained() | {"conventions": self._conventions.weight}
        with torch.no_grad():
            self._conventions.weight *= 0.5

    def train(self, stages: Sequence[Stage]) -> None:
        """Leaves the network with the weights that scored best on the dev set in the last stage."""
        done, moments = self._resume()
        first, total = 0, sum(stage.steps for stage in stages)
        for number, stage in enumerate(stages):
            if done < first + stage.steps:
                optimizer = Optimizers(stage, self._parameters)
                if done > first:
                    optimizer.restore(moments)
                else:
                    self._best, self._best_score = {}, -1.0
                self._run_stage(stage, number, optimizer, range(max(0, done - first), stage.steps), first, total)
            first += stage.steps
            self._vectors.clear()
        self._assign(self._best)
        self.network.eval()

    def _run_stage(
        self, stage: Stage, number: int, optimizer: Optimizers, steps: range, first: int, total: int
    ) -> None:
        on_gpu = self.network.device.type == "cuda"
        feed = Feed(stage, self.corpora, self.tokenizer, (self.seed, number), _GPU_TOKENS if on_gpu else _CPU_TOKENS)
        batches = DataLoader(feed, batch_size=None, sampler=steps, num_workers=_GPU_LOADERS if on_gpu else 0)
        checks = {stage.steps * check // stage.checks for check in range(1, stage.checks + 1)}
        for step, batch in zip(steps, batches, strict=True):
            if not self.network.training or step == steps.start:
                self.network.train().encoder.train(stage.encoder_dropout and not stage.frozen_encoder)
            if batch is not None:
                torch.manual_seed(self.seed * 1_000_003 + first + step)
                (self._loss(batch, stage) / stage.batch_size).backward()
                nn.utils.clip_grad_norm_(self._parameters.values(), _CLIP)
                optimizer.step(step)
            figures = self._check(first + step + 1, optimizer) if step + 1 in checks else None
            self.report(Report(first + step + 1, total, figures))

    def _loss(self, batch: StepTensors, stage: Stage) -> Tensor:
        vectors = self._remembered(batch.distinct) if stage.frozen_encoder else self._encoded(batch.windows)
        if not (self.teacher and stage.imitation):
            return self._loss_on_labels(batch, vectors)
        imitated = stage.imitation * self.teacher.loss(batch.distinct, vectors)
        if stage.imitation == 1:
            return imitated
        return imitated + (1 - stage.imitation) * self._loss_on_labels(batch, vectors)

    def _loss_on_labels(self, batch: StepTensors, vectors: Tensor) -> Tensor:
        network, device = self.network, self.network.device
        places, kinds, usable, conventions = moved([*batch.layout, batch.conventions], device)
        row = nn.functional.embedding(places, vectors.float()) + self._conventions(conventions)[:, None]
        targets, stances = Targets(*moved(batch.targets, device)), StanceTargets(*moved(batch.stances, device))
        return loss_of(network.heads, row, kinds, usable, targets, stances)

    def _encoded(self, parts: Iterable[EncoderBatch]) -> Tensor:
        network, device = self.network, self.network.device
        with mixed_precision(device), disable_input_dtype_casting(network):
            return torch.cat([network.encoder(*moved(part, device)) for part in parts])

    @torch.no_grad()
    def _remembered(self, windows: Sequence[Window]) -> Tensor:
        if new := [Reading(window, None, None, None) for window in windows if window.key not in self._vectors]:
            packing = Packing(new)
            vectors = self._encoded(packing.encoder_batches(_CPU_TOKENS)).half().split(list(map(len, packing.windows)))
            self._vectors.update(zip((window.key for window in packing.windows), vectors, strict=True))
        return torch.cat([self._vectors[window.key] for window in windows])

    def _check(self, done: int, optimizer: Optimizers) -> Mapping[str, float]:
        self.network.eval()
        figures = self.score_dev()
        if (score := sum(figures.get(name, 0) for name in _CHOOSING)) >= self._best_score:
            self._best = {name: parameter.detach().clone() for name, parameter in self._parameters.items()}
            self._best_score = score
        if self.checkpoint:
            groups = {"now": self._parameters, "best": self._best, **optimizer.moments()}
            save_checkpoint(self.checkpoint, groups, {"done": done, "best_score": self._best_score})
        return figures

    def _resume(self) -> tuple[int, Moments]:
        """The steps done, and the optimizer's state."""
        if not self.checkpoint or not self.checkpoint.exists():
            return 0, {}
        groups, numbers = load_checkpoint(self.checkpoint)
        self._assign(groups.pop("now"))
        self._best, self._best_score = groups.pop("best"), numbers["best_score"]
        return int(numbers["done"]), groups

    @torch.no_grad()
    def _assign(self, weights: Mapping[str, Tensor]) -> None:
        for name, values in weights.items():
            self._parameters[name].copy_(values)
