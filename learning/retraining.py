"""Continuing the current model on the user's labels, with the shipped comments replayed against forgetting."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Final, TypeVar

from ..core.errors import ThreadtoneError
from ..core.settings import Settings
from ..models.corpora.examples import Example
from ..models.manifest import MANIFEST, NetworkFile, read_manifest, write_manifest
from ..models.spec import network_bytes, read_spec, read_weights
from ..models.training.recipe import Stage
from ..storage.db.database import Database
from ..storage.labels.stored import Label
from ..storage.versions.registry import last_retrained_label, list_versions
from . import material
from .material import Labels, example_of, fingerprint, settled_labels
from .replay import replayed
from .versions import Place, current_place, load, register

if TYPE_CHECKING:
    from ..models.analyzer import Analyzer
    from ..models.training.loop import Report

BATCH_SIZE: Final = 16
REPLAY_SHARE: Final = 0.5
PASSES: Final = 12
"""How often a label is read, unless the steps run out."""
FEWEST_LABELS: Final = 10
"""A network that reads fewer is left alone."""
SEED: Final = 1

_NEW_WEIGHT: Final = 2
_TOKEN_DROPOUT: Final = 0.03
_CALIBRATED_ON: Final = 600

Progress = Callable[[str, "Report"], None]
_Item = TypeVar("_Item", Label, Example)


@dataclass(frozen=True, slots=True)
class Retrained:
    trained: bool
    reason: str
    version: str | None = None
    parent: str | None = None


@dataclass(frozen=True, slots=True)
class _Lesson:
    """What one network is to learn."""

    stage: Stage
    corpora: dict[str, list[Example]]
    natural: list[Example]


def retrain(db: Database, settings: Settings, progress: Progress = lambda *_: None) -> Retrained:
    """Store a candidate, in one transaction at the very end. It is not promoted."""
    labels = settled_labels(db)
    new = labels.newer_than(last_retrained_label(db))
    if new < settings.retrain_min_new or not labels.train:
        needed = f"retraining takes {max(settings.retrain_min_new, 1):,}, and {len(labels.train):,} are for training"
        return Retrained(False, f"Nothing was trained: {new:,} labels are new, {needed}.")
    place = current_place(db, settings)
    parent = read_manifest(place)
    learnt = next((each.last_label for each in list_versions(db) if each.version == parent.version), 0)
    if not (lessons := _lessons(place, labels, learnt, settings)):
        reason = f"Nothing was trained: no network has a new training label, and {FEWEST_LABELS} in all."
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
                recipe={paths[number].stem: _recipe(lesson, settings) for number, lesson in lessons.items()},
                last_label=max(label.pk for label in labels.all),
            )
    except OSError as error:
        raise ThreadtoneError(f"Cannot write the new model: {error}.\nFree some space, or set TMPDIR.") from error
    names = ", ".join(paths[number].stem for number in lessons)
    reason = f"Trained {version} from {parent.version} on {len(labels.train):,} labels. Networks changed: {names}."
    return Retrained(True, reason, version, parent.version)


def _lessons(place: Place, labels: Labels, learnt: int, settings: Settings) -> dict[int, _Lesson]:
    """For each network that reads a label which the model has not learnt. They share the steps by their labels."""
    analyzer = load(place, settings)
    own = {
        number: each
        for number, each in enumerate(_by_network(analyzer, labels.train))
        if len(each) >= FEWEST_LABELS and any(label.pk > learnt for label in each)
    }
    if not own:
        return {}
    replay = _by_network(analyzer, material.shipped("train"))
    natural = _by_network(analyzer, material.shipped("dev", ("natural",)))
    total = sum(map(len, own.values()))
    steps = min(settings.retrain_steps, PASSES * total / (BATCH_SIZE * (1 - REPLAY_SHARE)))
    lessons = {}
    for number, each in own.items():
        own_steps = math.ceil(steps * len(each) / total)
        corpora = {
            "new": [example_of(label) for label in each if label.pk > learnt],
            "earlier": [example_of(label) for label in each if label.pk <= learnt],
            "replay": replayed(replay[number], own_steps * BATCH_SIZE * REPLAY_SHARE, learnt),
        }
        stage = _stage(corpora, own_steps, settings.retrain_learning_rate)
        spread = natural[number][:: max(1, math.ceil(len(natural[number]) / _CALIBRATED_ON))]
        lessons[number] = _Lesson(stage, {name: corpora[name] for name in stage.corpora}, spread)
    return lessons


def _by_network(analyzer: "Analyzer", items: Sequence[_Item]) -> list[list[_Item]]:
    return [[items[index] for index in each] for each in analyzer.routed([item.passage for item in items])]


def _stage(corpora: dict[str, list[Example]], steps: int, rate: float) -> Stage:
    weights = {"new": _NEW_WEIGHT * len(corpora["new"]), "earlier": len(corpora["earlier"])}
    shares = {name: (1 - REPLAY_SHARE) * weight / sum(weights.values()) for name, weight in weights.items()}
    drawn = {name: round(share, 6) for name, share in (shares | {"replay": REPLAY_SHARE}).items() if corpora[name]}
    return Stage(drawn, steps, BATCH_SIZE, rate, 2 * rate, _TOKEN_DROPOUT, encoder_dropout=False, checks=1)


def _recipe(lesson: _Lesson, settings: Settings) -> dict[str, Any]:
    sizes = {name: len(examples) for name, examples in lesson.corpora.items()}
    return {**asdict(lesson.stage), "comments": sizes, "seed": SEED, "blend": settings.retrain_blend}


def _taught(network: NetworkFile, lesson: _Lesson, settings: Settings, report: Callable[["Report"], None]) -> bytes:
    from ..models.runtime.devices import choose_device
    from ..models.runtime.torch_engine import torch_reader
    from ..models.training.feed import Corpus
    from ..models.training.fitting import Material, fit
    from ..models.training.teaching import softened

    device = choose_device(settings.device)
    corpora = {name: Corpus(examples) for name, examples in lesson.corpora.items()}
    if replay := lesson.corpora.get("replay"):
        corpora["replay"] = Corpus(softened(torch_reader(network.path, device, settings.encoders), replay))
    # With no dev set the last step's weights are kept, and the parent's thresholds. A few dozen labels would choose
    # both by chance, and are better spent on training.
    fitted = fit(
        read_spec(network.path),
        [lesson.stage],
        Material(corpora, (), lesson.natural),
        start=read_weights(network.path),
        blend=settings.retrain_blend,
        seed=SEED,
        device=device,
        encoders=settings.encoders,
        report=report,
    )
    return network_bytes(*fitted)
