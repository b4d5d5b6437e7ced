"""Timing the path from comments to SQL on this machine."""

import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from ..core.analysis import Model, Passage
from ..core.batches import batched
from ..core.comments import Comment, Unreadable, comment_from
from ..core.errors import ThreadtoneError
from ..core.timing import Stage, stage, timed
from ..models.corpora.written import FOLDER, read_threads
from ..storage.comments.pending import load_tasks, next_pending
from ..storage.db.database import Database
from .batch import BatchStep

_LATENCY_SAMPLE, _LATENCY_POOL = 100, 2_000


@dataclass(frozen=True)
class Timings:
    comments: int
    seconds: float
    comments_per_second: float
    latency_ms: float
    """The median time for one comment of median length with its context, neither seen before."""
    shares: dict[str, float]
    """Each stage's share of `seconds`, in percent."""


def measure(items: Iterable[Comment | Unreadable], load_model: Callable[[], Model]) -> Timings:
    """Store and analyse `items` in a temporary SQLite file. `load_model` gives a new model that is warmed up."""
    with TemporaryDirectory() as folder, Database(f"sqlite:///{Path(folder, 'benchmark.db')}") as db:
        step = BatchStep(db, load_model)
        step.model = load_model()
        with timed() as seconds:
            total = _seconds(partial(list, step.store(_read(items))))
            with db.read() as connection:
                tasks = load_tasks(connection, next_pending(db, after=0, size=_LATENCY_POOL))
            started, comments = time.perf_counter(), 0
            while pks := next_pending(db, after=0, size=_LATENCY_POOL):
                comments += step.analyze(pks).analyzed
            total += time.perf_counter() - started
    if not comments:
        raise ThreadtoneError("There is no comment to time. Check the files with `threadtone analyze --dry-run`.")
    stages = {name: seconds[name] for name in get_args(Stage)} | {"sql": total - sum(seconds.values())}
    # Only one model at a time may count toward the peak of memory.
    del step
    latency = _latency(load_model(), [task.passage for task in tasks])
    shares = {name: round(100 * each / total, 1) for name, each in stages.items()}
    return Timings(comments, round(total, 2), round(comments / total, 1), round(1000 * latency, 1), shares)


def written_comments() -> Iterator[Comment]:
    """The package's natural-rate threads, for a machine with no feed at hand."""
    for path in sorted(FOLDER.glob("natural-*.jsonl")):
        for number, thread in enumerate(read_threads(path)):
            ids = {example.passage.text: f"{path.stem}-{number}-{index}" for index, example in enumerate(thread)}
            for passage in (example.passage for example in thread):
                place = {"thread_id": f"{path.stem}-{number}", "parent_id": ids.get(passage.parent or "")}
                yield comment_from({"id": ids[passage.text], "text": passage.text, "title": passage.title, **place})


def _read(items: Iterable[Comment | Unreadable]) -> Iterator[Comment | Unreadable]:
    batches = batched(items, 500)
    while True:
        with stage("read"):
            batch = next(batches, None)
        if batch is None:
            return
        yield from batch


def _latency(model: Model, passages: Sequence[Passage]) -> float:
    """One reply for each parent, so that the parent's encoding is part of the time."""
    replies = list({passage.parent: passage for passage in passages if passage.parent}.values()) or list(passages)
    replies.sort(key=lambda passage: len(passage.text))
    start = max(0, (len(replies) - _LATENCY_SAMPLE) // 2)
    middle = replies[start : start + _LATENCY_SAMPLE]
    return statistics.median(_seconds(model.pipe([passage]).__next__) for passage in middle)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
