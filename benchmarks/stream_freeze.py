"""How long two workers stand still when a third is frozen while it holds the database's write lock.

    python benchmarks/stream_freeze.py [--seconds S] [--rate R]

It starts Apache Kafka, PostgreSQL and three workers with the default settings and a stand-in for the model. Comments
arrive steadily throughout. Linux only.
"""

import argparse
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from threading import Event

import psycopg
from stream_rig import WRITING, eventually, metric, report, running_worker, servers, use_stand_in

from threadtone import Comment
from threadtone.core.settings import load_settings
from threadtone.streams.publishing import publish

SLOWEST = """SELECT COUNT(*), MAX(EXTRACT(EPOCH FROM r.made_at - c.created_at))
FROM results r JOIN comments c ON c.pk = r.comment_pk"""


def steadily(rate: float, ended: Event) -> Iterator[Comment]:
    for n in count():
        if ended.wait(1 / rate):
            return
        yield Comment(id=str(n), text=f"Update {n} is good.", created_at=time.time())


def freeze_with_the_lock(worker: subprocess.Popen[bytes], sql: psycopg.Connection) -> None:
    """A running worker holds the lock for milliseconds, so one that stays held is the frozen one's."""
    while True:
        worker.send_signal(signal.SIGSTOP)
        if all(time.sleep(0.05) or sql.execute(WRITING).fetchone()[0] for _ in range(20)):
            return
        worker.send_signal(signal.SIGCONT)
        time.sleep(0.05)


def longest_standstill(counters: Sequence[Callable[[], float]], seconds: float) -> float:
    """The longest time in which one of the counters did not move."""
    started, longest = time.monotonic(), 0.0
    last = {counter: (counter(), started) for counter in counters}
    while (now := time.monotonic()) < started + seconds:
        for counter, (value, moved) in last.items():
            longest = max(longest, now - moved)
            if (fresh := counter()) != value:
                last[counter] = fresh, now
        time.sleep(0.25)
    return longest


def measure(seconds: float, rate: float) -> dict[str, object]:
    ended = Event()
    with servers(), ExitStack() as stack:
        workers = [stack.enter_context(running_worker()) for _ in range(3)]
        counters = [lambda port=port: metric(port, "threadtone_messages_total") for port, _ in workers]
        sql = stack.enter_context(psycopg.connect(os.environ["THREADTONE_DB"], autocommit=True))
        publishing = stack.enter_context(ThreadPoolExecutor(1)).submit(publish, load_settings(), steadily(rate, ended))
        stack.callback(ended.set)
        eventually(lambda: all(counter() for counter in counters))
        frozen = workers[0][1]
        try:
            freeze_with_the_lock(frozen, sql)
            standstill = 1 + longest_standstill(counters[1:], seconds - 1)
        finally:
            frozen.send_signal(signal.SIGCONT)
        before = counters[0]()
        eventually(lambda: counters[0]() > before)
        ended.set()
        sent, _ = publishing.result()
        eventually(lambda: sql.execute(SLOWEST).fetchone()[0] == sent)
        slowest = float(sql.execute(SLOWEST).fetchone()[1])
    return {
        "frozen_seconds": seconds,
        "comments": sent,
        "others_stood_still_seconds": round(standstill, 1),
        "slowest_comment_seconds": round(slowest, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60, help="how long the worker is frozen")
    parser.add_argument("--rate", type=float, default=30, help="comments a second")
    options = parser.parse_args()
    use_stand_in()
    report(measure(options.seconds, options.rate))
