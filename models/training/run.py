"""Carrying out a recipe in a folder, which then holds its models."""

import hashlib
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ThreadtoneError
from ..corpora.catalog import OWN, Corpora
from ..corpora.examples import Example, Split
from ..hub import TOKENIZER, encoder_folder
from ..manifest import write_manifest, write_whole
from ..runtime.torch_engine import torch_reader
from ..spec import LANGUAGE_ODDS, network_bytes
from ..text.routing import fit_language_odds, main_script
from ..text.tokens import WordTokenizer
from .feed import Corpus
from .fitting import Material, fit
from .imitation import Teacher
from .loop import Report
from .recipe import TAUGHT, Plan, Recipe
from .teaching import taught


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    folder: Path
    corpora: Corpora
    device: str = "cpu"
    encoders: Path | None = None
    report: Callable[[str, Report], None] = lambda name, report: None

    def train(self, only: Collection[str] = ()) -> list[Path]:
        """Train the networks that the folder lacks, each from its checkpoint if any. Gives the complete models."""
        if unknown := set(only) - set(self.recipe.networks):
            raise ThreadtoneError(
                f"The recipe has no network {min(unknown)}. It has: {', '.join(self.recipe.networks)}."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, plan in self.recipe.networks.items():
            if not only or name in only:
                self._claim(name, plan)
                if not self._file(name).exists():
                    self._train_network(name, plan)
        manifests = []
        for model, names in (self.recipe.models or {"default": tuple(self.recipe.networks)}).items():
            if all(self._file(name).exists() for name in names):
                manifests.append(self.folder / f"{model}.json")
                write_manifest(manifests[-1], [self._file(name) for name in names])
        return manifests

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    def _trained(self, teacher: str) -> Path:
        if not self._file(teacher).exists():
            raise ThreadtoneError(f"The teacher {teacher} is not in {self.folder} yet. Train it first.")
        return self._file(teacher)

    def _claim(self, name: str, plan: Plan) -> None:
        """Refuse to resume, or to pass off as done, what another recipe, seed or CSV file began."""
        stamp = hashlib.sha256(json.dumps([asdict(plan), self.recipe.seed]).encode()).hexdigest()
        path, files = self.folder / f"{name}.stamp", _csv_digests(plan)
        if path.exists() and (self._file(name).exists() or self._file(name).with_suffix(".checkpoint").exists()):
            first, *rest = path.read_text(encoding="utf-8").splitlines() or [""]
            if first != stamp:
                raise ThreadtoneError(f"{self.folder} holds {name} from another recipe or seed. Give another --out.")
            before = {file: digest for digest, _, file in (line.partition(" ") for line in rest)}
            if changed := [file for file, digest in files.items() if before.get(file, digest) != digest]:
                raise ThreadtoneError(
                    f"{self.folder} holds {name} from before a change to {changed[0]}. Give another --out."
                )
            files |= before
        path.write_text("\n".join([stamp, *(f"{digest} {file}" for file, digest in files.items())]), encoding="utf-8")

    def _train_network(self, name: str, plan: Plan) -> None:
        checkpoint = self._file(name).with_suffix(".checkpoint")
        spec, weights = fit(
            plan.spec,
            plan.stages,
            self.material(plan),
            teacher=Teacher(self._trained(plan.student_of), self.encoders) if plan.student_of else None,
            seed=self.recipe.seed,
            device=self.device,
            encoders=self.encoders,
            checkpoint=checkpoint,
            report=partial(self.report, name),
        )
        write_whole(self._file(name), network_bytes(spec, {**weights, **self.language_odds(plan)}))
        checkpoint.unlink()

    def material(self, plan: Plan) -> Material:
        names = sorted({name for stage in plan.stages for name in stage.corpora})
        foreign = [name for name in names if name.partition("@")[0] not in OWN and not name.startswith(TAUGHT)]
        # With none of our own labels, the corpora's rules are the ones to learn.
        conventions = {name: number for number, name in enumerate(foreign, 1)} if foreign != names else {}
        corpora = {name: Corpus(self._training(name, plan), conventions.get(name, 0)) for name in names}
        if empty := [name for name, corpus in corpora.items() if not corpus.examples]:
            raise ThreadtoneError(f"{empty[0]} has no training example in this network's languages, or its teachers'.")
        dev, natural = (self._examples(names, "dev", plan) for names in (plan.dev, plan.natural_dev))
        return Material(corpora, dev, natural, self._examples(plan.topics, "train", plan), plan.learns_topics)

    def _examples(self, names: Sequence[str], split: Split, plan: Plan) -> list[Example]:
        examples = (example for name in names for example in self.corpora(name, split))
        return [example for example in examples if not plan.languages or example.language in plan.languages]

    def _training(self, name: str, plan: Plan) -> list[Example]:
        examples = self._examples([name.removeprefix(TAUGHT)], "train", plan)
        if not name.startswith(TAUGHT):
            return examples
        labelled: list[Example] = []
        for language, teacher in plan.teachers.items():
            if texts := [example for example in examples if example.language == language]:
                labelled += taught(torch_reader(self._trained(teacher), self.device, self.encoders), texts)
        return labelled

    def language_odds(self, plan: Plan) -> dict[str, NDArray[np.float32]]:
        if not plan.gate:
            return {}
        tokenizer = WordTokenizer(encoder_folder(plan.spec, self.encoders) / TOKENIZER)
        sides: tuple[list[str], list[str]] = ([], [])
        for example in (example for name in plan.gate for example in self.corpora(name, "train")):
            if main_script(example.passage.text) == plan.script:
                sides[example.language not in plan.languages].append(example.passage.text)
        if not all(sides):
            raise ThreadtoneError("A gate's corpora must have texts both in the network's languages and in others.")
        return {LANGUAGE_ODDS: fit_language_odds(tokenizer(sides[0]), tokenizer(sides[1]), tokenizer.size)}


def _csv_digests(plan: Plan) -> dict[str, str]:
    """For each of the user's files that the plan names, and that is there."""
    names = {*plan.dev, *plan.natural_dev, *plan.gate, *(name for stage in plan.stages for name in stage.corpora)}
    paths = {Path(name.removeprefix(TAUGHT).rpartition(".csv")[0] + ".csv") for name in names if ".csv" in name}
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths) if path.is_file()}
