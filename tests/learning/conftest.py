"""A feed with wordings that the tiny model has never seen, and its labels."""

import shutil
from itertools import cycle, islice, product
from types import SimpleNamespace

import pytest
import torch

from threadtone.core.settings import load_settings
from threadtone.learning import material
from threadtone.learning.importing import import_labels
from threadtone.learning.label_files import entry_from
from threadtone.learning.retraining import retrain
from threadtone.learning.versions import export_version
from threadtone.storage.db.database import Database

import tiny

RETRAINING = {"retrain_learning_rate": 4e-3, "retrain_steps": 100, "retrain_blend": 1, "device": "cpu"}
WORDINGS = [
    ("The {} broke again", "broke again", "negative"),
    ("My sister loves the {}", "loves", "positive"),
    ("The {} is out today", None, None),
]


def _lines(count):
    def span(text, words):
        return {"start": text.index(words), "end": text.index(words) + len(words)}

    lines = []
    for n, (thing, (wording, words, polarity)) in enumerate(islice(cycle(product(tiny.THINGS, WORDINGS)), count)):
        text = f"{wording.format(thing)} {n}"
        opinion = words and {"expression": span(text, words), "target": span(text, thing), "polarity": polarity}
        opinions = [opinion | {"about": thing}] if opinion else []
        lines.append({"id": f"c{n}", "thread_id": f"t{n // 2}", "text": text, "opinions": opinions, "sarcasm": 0})
    return lines


def _store(db, lines):
    return list(import_labels(db, [entry_from(line, "unknown") for line in lines], "someone", 3, sampled=True))


@pytest.fixture
def feed():
    """`feed(n)`: that many comments with their labels, as `labels import` reads them."""
    return _lines


@pytest.fixture
def label(db):
    return lambda lines: _store(db, lines)


@pytest.fixture(scope="package", autouse=True)
def _small(tmp_path_factory):
    """The tiny model's own sentences stand in for the shipped comments, which it cannot read."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(material, "shipped", lambda *_: list(tiny.examples()))
        yield
    torch.set_num_threads(threads)


@pytest.fixture
def settings(db_url, tiny_model, monkeypatch):
    """Commands and functions alike use the test's database, and start from the tiny model."""
    given = {"db": db_url, "model": tiny_model, **RETRAINING}
    for name, value in given.items():
        monkeypatch.setenv(f"THREADTONE_{name.upper()}", str(value))
    return load_settings()


@pytest.fixture
def other_machine(tmp_path_factory):
    """Call it to forget the models that were fetched from a database."""

    def forget():
        for folder in tmp_path_factory.getbasetemp().glob("cache*/threadtone/engines/model-*/"):
            shutil.rmtree(folder)

    return forget


@pytest.fixture(scope="package")
def better(_small, tiny_model, tmp_path_factory):
    """The tiny model after it has learnt the feed."""
    folder = tmp_path_factory.mktemp("better")
    chosen = load_settings(model=str(tiny_model), **RETRAINING)
    with Database(str(folder / "labels.db")) as db:
        _store(db, _lines(150))
        made = retrain(db, chosen)
        export_version(db, made.version, folder / "model")
    return SimpleNamespace(folder=folder / "model", version=made.version, parent=made.parent)
