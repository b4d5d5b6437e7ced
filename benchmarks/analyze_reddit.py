"""Time `threadtone analyze` on Reddit dumps, from start to exit, and then a repeat.

    python benchmarks/analyze_reddit.py FILE... [--limit ROWS]

It uses a new SQLite file, and the model and device of your settings. Linux and macOS only.
"""

import argparse
import json
import os
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

COUNTS = {
    "rows": "SELECT COUNT(*) FROM comments",
    "rows_with_stored_parent": "SELECT COUNT(*) FROM comments c JOIN comments p ON p.id = c.parent_id",
    "analysed": "SELECT COUNT(*) FROM results",
    "failed": "SELECT COUNT(*) FROM failed_comments",
    "unreadable": "SELECT COUNT(*) FROM unreadable",
    "opinions": "SELECT COUNT(*) FROM opinion_facts",
}


def analyze(*arguments: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("threadtone"), "analyze", *arguments], check=True, stdout=sys.stderr)
    return time.perf_counter() - started


def head(path: Path, rows: int | None, copy: Path) -> Path:
    with path.open("rb") as file:
        copy.write_bytes(b"".join(islice(file, rows)))
    return copy


def measure(paths: list[Path], limit: int | None, folder: Path) -> dict[str, object]:
    files = [head(path, limit, folder / f"{number}.jsonl") for number, path in enumerate(paths)]
    # This downloads the encoder if need be, which is no part of the figure.
    analyze("--sample", "--db", folder / "warm.db")
    seconds = analyze(*files, "--db", folder / "timed.db")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with closing(sqlite3.connect(folder / "timed.db")) as db:
        counts = {name: db.execute(query).fetchone()[0] for name, query in COUNTS.items()}
        before = list(db.iterdump())
        repeat = analyze(*files, "--db", folder / "timed.db")
        unchanged = list(db.iterdump()) == before
    return {
        **counts,
        "cores": os.cpu_count(),
        "seconds": round(seconds, 1),
        "comments_per_second": round(counts["analysed"] / seconds, 1),
        "peak_gb": round(peak / 1e9, 2),
        "repeat_seconds": round(repeat, 1),
        "repeat_changed_nothing": unchanged,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--limit", type=int, help="read only the first rows of each file")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(json.dumps(measure(options.files, options.limit, Path(scratch)), indent=2))
