"""Eight workers against one on PostgreSQL, and the time under the locks that they all share.

    python benchmarks/writers.py ANALYSED --db SERVER [--workers 8] [--delay-ms 5] [--batch 64 256] [--sizes 1 10]

ANALYSED is a database that `threadtone analyze` has filled. Its stored results stand in for the model, so the rows are
as real ones. Size 10 is all of its comments, and size 1 the first tenth. They are dealt out by thread, and none is used
twice, so new names keep coming as in a real feed.

Each size and batch gets a new project on SERVER, which is dropped afterwards, and three runs in it: all the workers,
one worker, and one worker with no delay. The workers are processes that do what one does with a batch, but without
Kafka. A relay adds the delay to each round trip. A run ends when the views are exact. With fewer cores than workers,
the gain may be limited by the CPU: see "cores busy", which counts the server if it is on this machine.

The locks are sampled on the server. A writer that finds "families" taken goes on, and it waits for any of the others.
The two "wait" columns are what the writers did wait, for any of those locks and for a thread or an author. "s queued"
is the longest for which any name or comment waited to be counted.
"""

import argparse
import asyncio
import multiprocessing
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from os import cpu_count
from pathlib import Path
from threading import Barrier, Thread
from uuid import uuid4

from disk import Replay, load
from sqlalchemy import event, make_url

from threadtone import Comment
from threadtone.core.batches import batched
from threadtone.pipeline.backlog import recount_queued
from threadtone.pipeline.batch import BatchStep
from threadtone.pipeline.chores import Chores
from threadtone.storage.comments.offsets import Offset, Progress, set_offsets
from threadtone.storage.comments.outbox import drain_outbox, start_output
from threadtone.storage.counts.recount import finish_recount
from threadtone.storage.db.database import Database

WARM_UP = 16
LOCKS = ("tallies", "filings", "sequence", "database", "families")
WAITS = ("wait:shared", "wait:thread")
SAMPLE = f"""
    WITH locks AS (SELECT * FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE datname = current_database())
    SELECT 'sequence' FROM locks WHERE relation = 'meta'::regclass AND mode = 'RowExclusiveLock' UNION
    SELECT name FROM locks, unnest(ARRAY{list(LOCKS)}) name
    WHERE granted AND mode = 'ExclusiveLock' AND objid = hashtext(current_schema())::oid
      AND classid = hashtext(replace('threadtone ' || name, ' database', ''))::oid
    UNION ALL
    SELECT CASE WHEN starts_with(query, 'INSERT INTO name_locks') THEN 'wait:thread' ELSE 'wait:shared' END
    FROM locks WHERE NOT granted
"""
QUEUED = "SELECT pk FROM ungrouped UNION ALL SELECT -comment_pk FROM stale"


def delayed(server: str, seconds: float) -> str:
    """The server's address by way of a relay, which runs for as long as this process."""
    url, loop = make_url(server), asyncio.new_event_loop()

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
        while data := await source.read(1 << 20):
            loop.call_later(delay, sink.write, data)
        loop.call_later(delay, sink.close)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, questions = await asyncio.open_connection(url.host, url.port or 5432)
        await asyncio.gather(pump(reader, questions, seconds), pump(answers, writer, 0), return_exceptions=True)

    port = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0)).sockets[0].getsockname()[1]
    Thread(target=loop.run_forever, daemon=True).start()
    return url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)


def deal(feed: Sequence[Comment], count: int) -> list[list[Comment]]:
    """Whole threads, in shares of about one size. Each keeps the feed's order."""
    sizes, owners = [0] * count, {}
    for thread, size in Counter(each.thread_id or each.id for each in feed).most_common():
        owners[thread] = smallest = sizes.index(min(sizes))
        sizes[smallest] += size
    shares = defaultdict(list)
    for each in feed:
        shares[owners[each.thread_id or each.id]].append(each)
    return list(shares.values())


def work(url: str, project: str, feed: Sequence[Comment], model: Replay, size: int, ready: Barrier) -> Counter[str]:
    spent, place = Counter[str](), (uuid4().hex, 0)
    with Database(url, project=project) as db:
        set_offsets(db, "benchmark", starts := {place: Offset("", 0)})
        step, progress = BatchStep(db, lambda: model), Progress(db, "benchmark", starts)
        (chores := Chores()).in_slices(1, recount_queued)
        # This compiles the statements.
        step.process(feed[:WARM_UP], live=True)
        event.listen(db.engine, "after_cursor_execute", lambda *_: spent.update(statements=1))
        ready.wait()
        for offset, batch in enumerate(batched(feed[WARM_UP:], size), 1):
            step.process(batch, live=True)
            progress.advance({place: offset})
            drain_outbox(db, bool, 4 * size)
            chores.run_slice(step)
            spent.update(comments=len(batch), batches=1)
    return spent


def busy_seconds() -> float:
    """Of all this machine's cores. Only Linux tells."""
    stat = Path("/proc/stat")
    return sum(map(int, stat.read_text().split()[1:4])) / 100 if stat.exists() else float("nan")


def watch(db: Database, is_done: Callable[[], bool], pause: float) -> tuple[dict[str, float], float]:
    """How many held each lock and how many waited, on average, and the most seconds for which a count was queued."""
    seen, samples, since, longest = Counter[str](), 0, dict[int, float](), 0.0
    with db.read() as connection:
        while not (samples and is_done()):
            connection.exec_driver_sql("SELECT pg_stat_clear_snapshot()")
            seen.update(connection.exec_driver_sql(SAMPLE).scalars())
            if samples % 4 == 0:
                now = time.perf_counter()
                since = {pk: since.get(pk, now) for pk in connection.exec_driver_sql(QUEUED).scalars()}
                longest = max(longest, now - min(since.values(), default=now))
            samples += 1
            time.sleep(pause)
    return {name: seen[name] / samples for name in (*LOCKS, *WAITS)}, longest


def run(db: Database, url: str, feeds: Sequence[Sequence[Comment]], model: Replay, size: int, title: str) -> float:
    """Prints a row, and gives the comments a second."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(feeds), context) as pool:
        ready, jobs = manager.Barrier(len(feeds) + 1, timeout=600), []
        for feed in feeds:
            answers = {each.text: model.answers[each.text] for each in feed if each.text in model.answers}
            jobs.append(pool.submit(work, url, db.project, feed, replace(model, answers=answers), size, ready))
        ready.wait()
        began, cpu = time.perf_counter(), busy_seconds()
        means, behind = watch(db, lambda: all(job.done() for job in jobs), 0.005 * len(feeds))
        finish_recount(db)
        seconds, cpu = time.perf_counter() - began, busy_seconds() - cpu
        spent = sum((job.result() for job in jobs), Counter[str]())
    rate = spent["comments"] / seconds
    figures = (f"{rate:.0f}", f"{cpu / seconds:.1f}", f"{spent['statements'] / spent['batches']:.0f}")
    print_row(title, *figures, f"{behind:.1f}", *(f"{1000 * mean / rate:.3f}" for mean in means.values()))
    return rate


def print_row(title: str, *cells: str) -> None:
    print(f"{title:20}", *(f"{cell:>11}" for cell in cells), flush=True)


def compare(server: str, far: str, feed: Sequence[Comment], model: Replay, workers: int, size: int) -> None:
    print(f"\n{len(feed):,} comments in batches of {size}. Locks and waits are in ms a comment.")
    print_row("", "comments/s", "cores busy", "statements", "s queued", *LOCKS, *WAITS)
    *many, one, near = deal(feed, workers + 2)
    with Database(server, project=f"writers-{uuid4().hex[:8]}") as db:
        try:
            start_output(db, keep_marks=False)
            together = run(db, far, many, model, size, f"{len(many)} workers")
            alone = run(db, far, [one], model, size, "1 worker")
            run(db, server, [near], model, size, "1 worker, no delay")
        finally:
            with db.write() as connection:
                connection.exec_driver_sql(f'DROP SCHEMA "threadtone_{db.project}" CASCADE')
    print(f"Gain: {together / alone:.1f} times, on {cpu_count()} cores")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("analysed")
    parser.add_argument("--db", required=True, help="the URL of a PostgreSQL database")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--delay-ms", type=float, default=5)
    parser.add_argument("--batch", type=int, nargs="+", default=[64, 256], help="comments in a batch")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10], help="in tenths of ANALYSED")
    options = parser.parse_args()
    stored, replay = load(options.analysed)
    relay = delayed(options.db, options.delay_ms / 1000)
    for tenths, batch_size in product(options.sizes, options.batch):
        compare(options.db, relay, stored[: len(stored) * tenths // 10], replay, options.workers, batch_size)
