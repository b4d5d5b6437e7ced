"""Stance F1 against the number of labelled comments, on the English test split of `threads`.

    python benchmarks/label_curve.py NETWORK --data CORPORA [--point LABELS:STEPS]...

NETWORK must never have been taught stances, as `english.safetensors` of release 0.1.0 was not. Its encoder is frozen,
so each text is encoded once, and the heads are trained anew for each point. It takes half an hour on one core.
"""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch

from threadtone.core.batches import batched
from threadtone.models.corpora.catalog import catalog
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.hub import TOKENIZER, encoder_folder
from threadtone.models.manifest import NetworkFile
from threadtone.models.metrics.stances import stance_figures
from threadtone.models.network.module import Network
from threadtone.models.runtime.onnx_engine import OnnxEngine, built_folder, open_encoder
from threadtone.models.runtime.reader import Reader
from threadtone.models.runtime.recent_windows import Vectors
from threadtone.models.spec import network_bytes, read_spec, read_weights
from threadtone.models.text.tokens import WordTokenizer
from threadtone.models.text.windows import Reading, Window
from threadtone.models.training.feed import Corpus
from threadtone.models.training.loop import Trainer
from threadtone.models.training.recipe import Stage

POINTS = ("1000:150", "4000:300", "16000:600")
NEIGHBOURS = 20
"""Labels are drawn in runs of this many, since more labels also means more threads."""


def measure(start: Path, data: Path, points: Sequence[str], scratch: Path) -> None:
    spec, base = read_spec(start), encoder_folder(read_spec(start))
    tokenizer, encode = WordTokenizer(base / TOKENIZER), open_encoder(built_folder(NetworkFile.at(start), None))
    known: dict[bytes, Vectors] = {}

    def encoded(windows: Sequence[Window]) -> list[Vectors]:
        new = {window.key: window for window in windows if window.key not in known}
        known.update(zip(new, encode(list(new.values())), strict=True))
        return [known[window.key] for window in windows]

    class Learner(Trainer):
        def _remembered(self, windows: Sequence[Window]) -> torch.Tensor:
            return torch.cat([torch.from_numpy(each[0]) for each in encoded(windows)])

    class Engine(OnnxEngine):
        def encode(self, readings: Sequence[Reading]) -> Iterable[tuple[bytes, Vectors]]:
            windows = [window for reading in readings for window in reading if window is not None]
            return zip((window.key for window in windows), encoded(windows), strict=True)

    train, test = (catalog(CorpusFiles(data))("threads@en", split) for split in ("train", "test"))
    Random(0).shuffle(runs := list(batched(train, NEIGHBOURS)))
    for labels, steps in (map(int, point.split(":")) for point in points):
        torch.manual_seed(0)
        network, examples = Network(spec, base), list(chain.from_iterable(runs))[:labels]
        network.set_weights(read_weights(start))
        stage = Stage({"threads": 1}, steps, head_learning_rate=1.2e-3, checks=1, frozen_encoder=True, muon=True)
        Learner(network, tokenizer, {"threads": Corpus(examples)}, dict).train([stage])
        taught = replace(spec, outputs=(*spec.outputs, "stances", "unnamed"))
        (path := scratch / "taught.safetensors").write_bytes(network_bytes(taught, network.weights()))
        reader = Reader(taught, tokenizer, Engine(built_folder(NetworkFile.at(path), None)))
        figures = stance_figures(test, reader([example.passage for example in test]))
        print(json.dumps({"labels": len(examples), "steps": steps, "stance_f1": figures["stance_f1"]}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--point", action="append", metavar="LABELS:STEPS", help=f"by default {', '.join(POINTS)}")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        measure(options.network, options.data, options.point or POINTS, Path(folder))
