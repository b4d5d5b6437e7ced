"""A title is edited over many replies. How long do other comments take to reach SQL meanwhile, and is /healthz well?

    python benchmarks/edited_title.py FILE... [--replies N] [--seconds S] [--rate R] [--no-model]

It starts the test broker, PostgreSQL and one worker, with the model and device of your settings. The files give the
texts. The thread's first results come from the tests' stand-in, to save time. The edit is published a second into
the feed of other comments, and the run ends with that feed, however many replies still wait. Linux only.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import quantiles

import psycopg
from stream_rig import report, running_worker, servers, use_stand_in
from stream_throughput import latencies

from threadtone import Comment
from threadtone.core.settings import load_settings
from threadtone.pipeline.batch import BatchStep
from threadtone.sources.files.reader import read_comments
from threadtone.storage.db.database import Database
from threadtone.streams.publishing import publish

POST = Comment(id="post", thread_id="post", title="The new kettle is out", text="What do you think?")
WAITING = "SELECT COUNT(*) FROM pending WHERE error IS NULL"


def health(port: int) -> int:
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", "/healthz")
    return connection.getresponse().status


def measure(paths: list[Path], replies: int, seconds: float, rate: float) -> dict[str, object]:
    from fake import FakeModel

    texts = cycle(row.text for path in paths for row in read_comments(path) if isinstance(row, Comment) and row.text)
    thread = [Comment(id=f"r{n}", thread_id="post", parent_id="post", text=next(texts)) for n in range(replies)]
    feed = [Comment(id=f"live{n}", text=text) for n, text in enumerate(islice(texts, int(seconds * rate)))]
    with servers():
        with Database(os.environ["THREADTONE_DB"]) as db:
            BatchStep(db, FakeModel).process([POST, *thread])
        with (
            running_worker() as (port, _),
            psycopg.connect(os.environ["THREADTONE_DB"], autocommit=True) as sql,
            ThreadPoolExecutor(1) as pool,
        ):
            feeding = pool.submit(latencies, sql, feed, rate)
            time.sleep(1)
            publish(load_settings(), [replace(POST, title=f"{POST.title}.", edited_at=time.time())])
            statuses, waiting = [], []
            while not feeding.done():
                statuses.append(health(port))
                waiting.append(sql.execute(WAITING).fetchone()[0])
                time.sleep(0.5)
    percentiles = quantiles(waits := feeding.result(), n=100, method="inclusive")
    return {
        "replies": replies,
        "replies_queued_at_most": max(waiting),
        "replies_queued_at_the_end": waiting[-1],
        "other_comments": len(waits),
        "p50_seconds": round(percentiles[49], 2),
        "p95_seconds": round(percentiles[94], 2),
        "slowest_seconds": round(max(waits), 2),
        "health_checks": len(statuses),
        "health_checks_not_200": sum(status != 200 for status in statuses),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--replies", type=int, default=30_000, help="the size of the thread")
    parser.add_argument("--seconds", type=float, default=150, help="the feed's length; /healthz allows a stall of 120")
    parser.add_argument("--rate", type=float, default=10, help="other comments a second")
    parser.add_argument("--no-model", action="store_true", help="measure all but the model")
    options = parser.parse_args()
    if options.no_model:
        use_stand_in()
    report(measure(options.files, options.replies, options.seconds, options.rate))
