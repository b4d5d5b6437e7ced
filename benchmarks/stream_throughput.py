"""One worker against `analyze`, on the same comments, and its latency at half of its rate.

    python benchmarks/stream_throughput.py FILE... [--comments N] [--seconds S] [--no-model]

It starts Apache Kafka and PostgreSQL, and uses the model and device of your settings. The files' comments are put
in the order in which they were written. The first N are the backlog, and later ones the live feed. Neither side is
charged for its start; the worker is charged for publishing, and for its output topic. Linux only.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import psycopg
from stream_rig import THREADTONE, WRITING, metric, report, running_worker, servers, use_stand_in

from threadtone import Comment
from threadtone.core.messages import comment_message
from threadtone.core.settings import load_settings
from threadtone.sources.files.reader import read_comments
from threadtone.streams.publishing import publish

DONE = "SELECT (SELECT COUNT(*) FROM comments) = %s AND NOT EXISTS (SELECT FROM pending WHERE error IS NULL)"
NEW_ROWS = "SELECT r.pk, c.platform, c.id FROM results r JOIN comments c ON c.pk = r.comment_pk WHERE r.pk > %s"
SIZE = "SELECT pg_database_size(current_database())"


def analyze_seconds(comments: Sequence[Comment], db: str) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, "comments.jsonl")
        path.write_bytes(b"\n".join(map(comment_message, comments)))
        started = time.perf_counter()
        subprocess.run([*THREADTONE, "analyze", path, "--db", db], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def drain(sql: psycopg.Connection, comments: Sequence[Comment]) -> tuple[float, float]:
    """The seconds until all are analysed, and the share of them in which the write lock was seen to be held."""
    started, held = time.perf_counter(), []
    publish(load_settings(), comments)
    while len(held) % 10 or not sql.execute(DONE, [len(comments)]).fetchone()[0]:
        held.append(sql.execute(WRITING).fetchone()[0] > 0)
        time.sleep(0.02)
    return time.perf_counter() - started, sum(held) / max(len(held), 1)


def latencies(sql: psycopg.Connection, comments: Sequence[Comment], rate: float) -> list[float]:
    """From handing each comment to `publish` until another connection sees its result."""
    sent, seen = {}, {}

    def paced() -> Iterator[Comment]:
        started = time.perf_counter()
        for number, comment in enumerate(comments):
            time.sleep(max(started + number / rate - time.perf_counter(), 0))
            sent[comment.platform, comment.id] = time.perf_counter()
            yield comment

    last = sql.execute("SELECT MAX(pk) FROM results").fetchone()[0]
    deadline = time.perf_counter() + len(comments) / rate + 120
    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(publish, load_settings(), paced())
        while len(seen) < len(comments) and time.perf_counter() < deadline:
            time.sleep(0.02)
            for pk, *key in sql.execute(NEW_ROWS, [last]):
                last = max(last, pk)
                if tuple(key) in sent:
                    seen.setdefault(tuple(key), time.perf_counter())
        publishing.result()
    return [seen[key] - sent[key] for key in sent]


def measure(paths: list[Path], count: int, seconds: float, with_model: bool) -> dict[str, object]:
    rows = (row for path in paths for row in read_comments(path) if isinstance(row, Comment) and not row.deleted)
    distinct = {(row.platform, row.id): row for row in rows}.values()
    feed = sorted(distinct, key=lambda row: row.created_at or datetime.min.replace(tzinfo=UTC))
    backlog, later = feed[:count], feed[count:]
    if len(later) < 20:
        raise SystemExit(f"The files hold {len(feed):,} comments. Give more, or lower --comments.")
    with servers() as other:
        # These first runs download and build what they must. The last shows what a start costs.
        with running_worker():
            pass
        _, start = (analyze_seconds([Comment(id=name, text="This works well.")], other) for name in "ab")
        analyze_rate = count / (analyze_seconds(backlog, other) - start)
        with running_worker() as (port, _), psycopg.connect(os.environ["THREADTONE_DB"], autocommit=True) as sql:
            cpu, size = metric(port, "process_cpu_seconds_total"), sql.execute(SIZE).fetchone()[0]
            elapsed, writing = drain(sql, backlog)
            cpu, size = metric(port, "process_cpu_seconds_total") - cpu, sql.execute(SIZE).fetchone()[0] - size
            rate = count / elapsed / 2
            waits = latencies(sql, later[: max(int(rate * seconds), 20)], rate)
    percentiles = quantiles(waits, n=100)
    return {
        "comments": count,
        "analyze_per_second": round(analyze_rate, 1),
        "worker_per_second": round(count / elapsed, 1),
        "worker_share_of_analyze": round(count / elapsed / analyze_rate, 2),
        "live_comments": len(waits),
        "live_per_second": round(rate, 1),
        "p50_seconds": round(percentiles[49], 2),
        "p95_seconds": round(percentiles[94], 2),
        "worker_cpu_ms_per_comment": round(1000 * cpu / count, 2),
        "write_lock_ms_per_comment": round(1000 * writing * elapsed / count, 2),
        "database_bytes_per_comment": size // count,
        "message_bytes_per_comment": sum(len(comment_message(comment)) for comment in backlog) // count,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--comments", type=int, default=8_000, help="the size of the backlog")
    parser.add_argument("--seconds", type=float, default=60, help="how long the live feed lasts")
    parser.add_argument("--no-model", action="store_true", help="measure all but the model")
    options = parser.parse_args()
    if options.no_model:
        use_stand_in()
    report(measure(options.files, options.comments, options.seconds, not options.no_model))
