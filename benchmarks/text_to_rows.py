"""Time all of the Python between a comment's text and its rows, with an engine that answers at once.

    python benchmarks/text_to_rows.py [FILE...] [--comments N] [--recording FILE.npz]

The real engine reads the comments first, and its arrays are played back, so that results take real work to build.
That reading is slow, so --recording keeps it for later runs on the same comments and model. Each timing is the first
pass of a new process, in a GPU's batches. It ends where storage hands its rows to SQLAlchemy.
"""

import argparse
import json
import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
from feeds import passages_of, read_feed
from sqlalchemy.dialects import sqlite

from threadtone import Passage
from threadtone.core.batches import batched
from threadtone.core.timing import timed
from threadtone.models.analyzer import Analyzer, load_analyzer
from threadtone.models.runtime.engine import Engine, Outputs, gathered
from threadtone.models.text.windows import Reading
from threadtone.pipeline.isolation import analyze_each
from threadtone.pipeline.pace import LARGEST_MODEL_BATCH
from threadtone.storage.comments.pending import Task
from threadtone.storage.comments.results import MODEL, insert_results


class Recorder:
    def __init__(self, engine: Engine) -> None:
        self._engine, self.parts = engine, []

    def start(self, readings: Sequence[Reading]) -> Callable[[], Outputs]:
        self.parts.append(outputs := self._engine.start(readings)())
        return lambda: outputs


class Replay:
    """Gives the recorded answers in their order, however the readings are batched."""

    def __init__(self, outputs: Outputs) -> None:
        self._all, self._given = outputs, 0

    def start(self, readings: Sequence[Reading]) -> Callable[[], Outputs]:
        every, own = self._all, slice(self._given, self._given + len(readings))
        if own.stop > len(every.logits):
            raise SystemExit("The recording is of other comments. Delete it.")
        self._given = own.stop

        def among(places: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
            part = slice(*places[:, 0].searchsorted([own.start, own.stop]))
            return [places[part] - own.start * (np.arange(places.shape[1]) == 0), *(each[part] for each in columns)]

        per_reading = every.logits[own], every.attention[own], every.intents[own]
        return lambda: Outputs(*among(*every[:2]), *per_reading, *among(*every[5:]))


class NoDatabase:
    """Takes the rows, and keeps none."""

    dialect = sqlite.dialect()

    def execute(self, _: object, values: Any, *__: object) -> Any:
        return SimpleNamespace(all=lambda: zip(values["pks"], values["pks"], strict=True))

    exec_driver_sql = execute


def with_engines(analyzer: Analyzer, engine_for: Callable[[int, Engine], Engine]) -> list[Any]:
    for number, route in enumerate(analyzer._routes):
        route._reader = replace(reader := route.reader_for([]), engine=engine_for(number, reader.engine))
    return [route._reader.engine for route in analyzer._routes]


def record(passages: Sequence[Passage], model: str, file: Path, device: str = "auto") -> None:
    analyzer, arrays = load_analyzer(model, device=device), {}
    recorders = with_engines(analyzer, lambda _, engine: Recorder(engine))
    list(analyzer.pipe(passages))
    for number, parts in enumerate(recorder.parts for recorder in recorders):
        if parts:
            outputs = gathered(parts, np.arange(sum(len(part.logits) for part in parts)))
            arrays |= {f"{number}.{name}": values for name, values in outputs._asdict().items()}
    np.savez_compressed(file, **arrays)


def instant(model: str, file: Path) -> Analyzer:
    analyzer = load_analyzer(model, device="cpu")
    with np.load(file) as arrays:
        outputs = [[arrays.get(f"{n}.{name}", ()) for name in Outputs._fields] for n in range(len(analyzer._routes))]
    with_engines(analyzer, lambda number, _: Replay(Outputs(*outputs[number])))
    analyzer.device = "instant"
    return analyzer


def first_pass(passages: Sequence[Passage], model: str, file: Path) -> dict[str, object]:
    analyzer, opinions, rows_seconds = instant(model, file), 0, 0.0
    tasks = [Task(pk, passage) for pk, passage in enumerate(passages)]
    started, cpu = time.perf_counter(), time.process_time()
    with timed() as stages:
        for batch in batched(tasks, LARGEST_MODEL_BATCH):
            analyses = analyze_each(analyzer, [task.passage for task in batch])
            before, results = time.perf_counter(), dict(zip(batch, analyses, strict=True))
            insert_results(NoDatabase(), MODEL, analyzer.version, results, {task.pk for task in batch})
            rows_seconds += time.perf_counter() - before
            opinions += sum(len(each.opinions) for each in analyses)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    return {
        "comments": len(tasks),
        "opinions": opinions,
        "per_second": round(len(tasks) / seconds),
        "per_cpu_second": round(len(tasks) / cpu),
        "shares": {name: round(each / seconds, 2) for name, each in {**stages, "rows": rows_seconds}.items()},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--comments", type=int, help="take only the first of them")
    parser.add_argument("--recording", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    feed = read_feed(options.files)
    given = passages_of(feed[: options.comments])
    with TemporaryDirectory() as scratch:
        recording = (options.recording or Path(scratch, "answers")).with_suffix(".npz")
        if not recording.exists():
            record(given, options.model, recording)
        for _ in range(options.runs):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(json.dumps(pool.submit(first_pass, given, options.model, recording).result()), flush=True)
