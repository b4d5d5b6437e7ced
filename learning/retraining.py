"""Continuing the current model on the user's labels, with the shipped comments replayed against forgetting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Final

from ..core.errors import ThreadtoneError
from ..core.settings import Settings
from ..models.manifest import MANIFEST, Manifest, NetworkFile, read_manifest, write_manifest
from ..models.spec import network_bytes, read_spec, read_weights
from ..models.training.teaching import softened, teachable
from ..storage.db.database import Database
from ..storage.versions.registry import learnt_by
from . import material
from .lessons import SEED, Lesson, Own, lesson_for
from .material import Labels, fingerprint, settled_labels
from .stance_examples import examples_of
from .versions import current_place, load, register

if TYPE_CHECKING:
    from ..models.analyzer import Analyzer
    from ..models.training.loop import Report

FEWEST_LABELS: Final = 10
"""A network that reads fewer is left alone."""

Progress = Callable[[str, "Report"], None]


@dataclass(frozen=True, slots=True)
class Retrained:
    trained: bool
    reason: str
    version: str | None = None
    parent: str | None = None


def retrain(db: Database, settings: Settings, progress: Progress = lambda *_: None) -> Retrained:
    """Store a candidate, in one transaction at the very end. It is not promoted."""
    labels = settled_labels(db)
    new = labels.newer_than(learnt_by(db))
    if new < settings.retrain_min_new or not labels.train:
        needed = f"retraining takes {max(settings.retrain_min_new, 1):,}, and {len(labels.train):,} are for training"
        return Retrained(False, f"Nothing was trained: {new:,} labels are new, {needed}.")
    place = current_place(db, settings)
    parent, analyzer = read_manifest(place), load(place, settings)
    own = _own_labels(db, analyzer, parent, labels)
    usable = sum(len(each.new) + len(each.earlier) for each in own)
    unused = _unused(len(labels.train) - usable)
    if not (lessons := _lessons(analyzer, own, settings)):
        reason = f"Nothing was trained: no network has a new training label, and {FEWEST_LABELS} in all.{unused}"
        return Retrained(False, reason, parent=parent.version)
    try:
        with TemporaryDirectory() as scratch:
            paths = [Path(scratch, network.path.name) for network in parent.networks]
            for number, (network, path) in enumerate(zip(parent.networks, paths, strict=True)):
                lesson, report = lessons.get(number), partial(progress, path.stem)
                path.write_bytes(_taught(network, lesson, settings, report) if lesson else network.path.read_bytes())
            register(db, parent, "base")
            version = register(
                db,
                write_manifest(Path(scratch, MANIFEST), paths),
                "retrained",
                parent=parent.version,
                data_fingerprint=fingerprint(labels.train),
                recipe={paths[number].stem: lesson.recipe for number, lesson in lessons.items()},
                **labels.latest._asdict(),
            )
    except OSError as error:
        raise ThreadtoneError(f"Cannot write the new model: {error}.\nFree some space, or set TMPDIR.") from error
    names = ", ".join(paths[number].stem for number in lessons)
    reason = f"Trained {version} from {parent.version} on {usable:,} labels. Networks changed: {names}.{unused}"
    return Retrained(True, reason, version, parent.version)


def _own_labels(db: Database, analyzer: "Analyzer", model: Manifest, labels: Labels) -> list[Own]:
    """For each network, those that it reads and can learn from. Neighbours share context, which is encoded once."""
    cases = sorted(labels.train, key=lambda case: (case.platform, case.thread_id, case.passage.parent or ""))
    examples, learnt = examples_of(db, cases), learnt_by(db, model.version)
    found = []
    for network, numbers in zip(model.networks, analyzer.routed([case.passage for case in cases]), strict=True):
        spec, own = read_spec(network.path), Own([], [])
        for number in numbers:
            if (example := teachable(spec, examples[number])).opinions is not None or example.stances:
                (own.new if cases[number].is_new(learnt) else own.earlier).append(example)
        found.append(own)
    return found


def _unused(count: int) -> str:
    return bool(count) * (
        f" {count:,} labels were left out, since they hold only stances and their network gives none. "
        "The shipped model gives them in English and Chinese. If yours comes from an older release, "
        "`threadtone models import default` makes today's the candidate."
    )


def _lessons(analyzer: "Analyzer", own: list[Own], settings: Settings) -> dict[int, Lesson]:
    """For each network that reads a label which the model has not learnt. They share the steps that are allowed."""
    learning = {n: each for n, each in enumerate(own) if each.new and len(each.new + each.earlier) >= FEWEST_LABELS}
    if not learning:
        return {}
    shipped = material.shipped("train")
    routed = analyzer.routed([example.passage for example in shipped])
    allowed = min(1, settings.retrain_steps / sum(each.steps for each in learning.values()))
    return {
        number: lesson_for(each, [shipped[n] for n in routed[number]], max(1, round(allowed * each.steps)), settings)
        for number, each in learning.items()
    }


def _taught(network: NetworkFile, lesson: Lesson, settings: Settings, report: Callable[["Report"], None]) -> bytes:
    from ..models.runtime.devices import choose_device
    from ..models.runtime.torch_engine import torch_reader
    from ..models.training.feed import Corpus
    from ..models.training.fitting import Material, fit

    device, before = choose_device(settings.device), read_spec(network.path)
    corpora = {name: Corpus(examples) for name, examples in lesson.corpora.items()}
    if replay := lesson.corpora.get("replay"):
        corpora["replay"] = Corpus(softened(torch_reader(network.path, device, settings.encoders), replay))
    # With no dev set the last step's weights are kept, and the parent's thresholds. A few dozen labels would choose
    # both by chance, and are better spent on training.
    spec, weights = fit(
        before,
        [lesson.stage],
        Material(corpora, (), lesson.calibrating, lesson.topical),
        start=read_weights(network.path),
        blend=lesson.blend,
        seed=SEED,
        device=device,
        encoders=settings.encoders,
        report=report,
    )
    # Any stance brings this output along, but a short run cannot teach it from nothing.
    outputs = tuple(each for each in spec.outputs if each != "unnamed" or each in before.outputs)
    return network_bytes(replace(spec, outputs=outputs), weights)
