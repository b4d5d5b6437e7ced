"""Time reading a generated file and storing it in a new SQLite file, with no model.

    python benchmarks/read_files.py [--rows 100000 1000000] [--format csv] [--thread-size 100]

Each size runs in a process of its own, so that its peak memory is its own. Linux and macOS only.
"""

import argparse
import csv
import json
import os
import random
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

WORDS = "the kettle boils fast, but its app is a mess and I would not buy another 水壶 不错".split()  # noqa: SIM905


def records(rows: int, thread_size: int) -> Iterator[dict[str, Any]]:
    """Threads in which each comment answers an earlier one, in about 130 characters."""
    chance = random.Random(0)
    for number in range(rows):
        post = number - number % thread_size
        yield {
            "id": f"c{number}",
            "thread_id": f"c{post}",
            "parent_id": f"c{chance.randrange(post, number)}" if number > post else None,
            "title": None if number > post else f"Kettle {post}",
            "author": f"account-{chance.randrange(rows // 5 + 1)}",
            "score": chance.randrange(100),
            "created_at": datetime.fromtimestamp(1_772_442_000 + number, UTC).isoformat(),
            "text": " ".join(chance.choices(WORDS, k=30)),
        }


def write(path: Path, rows: Iterator[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            first = next(rows)
            table = csv.writer(file)
            table.writerows([first.keys(), first.values()])
            table.writerows(row.values() for row in rows)


def measure(rows: int, ending: str, thread_size: int) -> dict[str, object]:
    from threadtone.cli.files import Sources
    from threadtone.pipeline.batch import BatchStep
    from threadtone.sources.files.options import FileOptions
    from threadtone.storage.comments.lookup import stored_comments
    from threadtone.storage.db.database import Database

    with TemporaryDirectory() as folder, Database(f"{folder}/timed.db") as db:
        write(path := Path(folder, f"comments.{ending}"), records(rows, thread_size))
        started, cpu_started = time.perf_counter(), time.process_time()
        sources = Sources([path], FileOptions())
        sources.reader.ledger.stored = partial(stored_comments, db)
        stored = sum(tally.new for tally in BatchStep(db, sys.exit).store(sources[str(path)]))
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "format": ending,
        "thread_size": thread_size,
        "rows": rows,
        "stored": stored,
        "seconds": round(seconds, 1),
        "rows_per_second": round(stored / seconds),
        "rows_per_cpu_second": round(stored / cpu_seconds),
        "peak_mb": round(peak / 1e6),
        "load": round(os.getloadavg()[0], 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--format", choices=["csv", "jsonl"], default="csv")
    parser.add_argument("--thread-size", type=int, default=100)
    options = parser.parse_args()
    for size in options.rows:
        with ProcessPoolExecutor(1) as pool:
            print(json.dumps(pool.submit(measure, size, options.format, options.thread_size).result()), flush=True)
