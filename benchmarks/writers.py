"""Several workers against one on PostgreSQL, and the time under the locks that they all share.

    python benchmarks/writers.py ANALYSED --db SERVER [--workers 8] [--delay-ms 5] [--batch 256] [--batches 10]

ANALYSED is a database that `threadtone analyze` has filled. Its stored results stand in for the model, so the rows are
as real ones. Each worker has another part of them, under ids of its own. Each run has a new project on SERVER, which is
dropped afterwards. The workers are processes that do what one does with a batch, but without Kafka. They reach the
server through a relay that adds the delay to each round trip. Give each a core, and the server as many again.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from threading import Barrier, Thread
from uuid import uuid4

from disk import Replay, load
from sqlalchemy import event, make_url

from threadtone import Comment
from threadtone.core.batches import batched
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.offsets import Offset, Progress, set_offsets
from threadtone.storage.comments.outbox import drain_outbox, start_output
from threadtone.storage.db import postgresql
from threadtone.storage.db.database import Database
from threadtone.storage.db.locks import Form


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


def watch_locks(db: Database) -> Counter[str]:
    """Adds up what this process does from taking a lock that all share until its commit has returned."""
    spent, held = Counter[str](), list[tuple[str, float, float]]()
    begin_writing, commit = postgresql.begin_writing, postgresql.commit

    def take(lock: str) -> None:
        if not held:
            held.append((lock, time.perf_counter(), time.thread_time()))

    def begin(connection, seconds, form, names):  # type: ignore[no-untyped-def]
        if (begun := begin_writing(connection, seconds, form, names)) and form is not Form.BESIDE:
            take(form.name.lower())
        return begun

    def note(_, __, statement, *rest):  # type: ignore[no-untyped-def]
        if statement.startswith("UPDATE meta"):
            take("sequence")
        spent.update(statements=1, locked_statements=len(held))

    def end(connection):  # type: ignore[no-untyped-def]
        commit(connection)
        if held:
            lock, wall, cpu = held.pop()
            spent.update({lock: time.perf_counter() - wall, "locked_cpu": time.thread_time() - cpu})

    postgresql.begin_writing, postgresql.commit = begin, end
    event.listen(db.engine, "after_cursor_execute", note)
    return spent


def work(
    url: str, project: str, number: int, feed: Sequence[Comment], model: Replay, size: int, ready: Barrier
) -> tuple[float, Counter[str]]:
    def own(id_: str | None) -> str | None:
        return id_ and f"{number} {id_}"

    feed = [replace(c, id=own(c.id), parent_id=own(c.parent_id), thread_id=own(c.thread_id)) for c in feed]
    first, *batches = batched(feed, size)
    with Database(url, project=project) as db:
        set_offsets(db, "benchmark", starts := {("comments", number): Offset("", 0)})
        step, progress = BatchStep(db, lambda: model), Progress(db, "benchmark", starts)
        # The first batch compiles the statements.
        step.process(first, live=True)
        spent = watch_locks(db)
        ready.wait()
        started, cpu = time.perf_counter(), time.process_time()
        for offset, batch in enumerate(batches, 1):
            step.process(batch, live=True)
            drain_outbox(db, bool, 4 * size)
            progress.advance({("comments", number): offset})
        spent.update({"comments": sum(map(len, batches)), "cpu": time.process_time() - cpu})
        return time.perf_counter() - started, spent


def run(server: str, delay: float, feeds: Sequence[Sequence[Comment]], model: Replay, size: int) -> dict[str, float]:
    project, context = f"writers-{uuid4().hex[:8]}", multiprocessing.get_context("spawn")
    url = delayed(server, delay) if delay else server
    with Database(server, project=project) as db:
        try:
            start_output(db, keep_marks=False)
            with context.Manager() as manager, ProcessPoolExecutor(len(feeds), context) as pool:
                ready = manager.Barrier(len(feeds), timeout=600)
                jobs = [pool.submit(work, url, project, n, feed, model, size, ready) for n, feed in enumerate(feeds)]
                seconds, each = zip(*(job.result() for job in jobs), strict=True)
        finally:
            with db.write() as connection:
                connection.exec_driver_sql(f'DROP SCHEMA "threadtone_{project}" CASCADE')
    spent = sum(each, Counter[str]())
    comments, batches = spent["comments"], spent["comments"] / size
    return {
        "comments_per_second": round(comments / max(seconds), 1),
        **{f"{lock}_lock_ms_per_comment": 1000 * spent[lock] / comments for lock in ("counting", "sequence", "alone")},
        "worker_cpu_ms_per_comment": 1000 * spent["cpu"] / comments,
        "worker_cpu_ms_per_comment_under_those_locks": 1000 * spent["locked_cpu"] / comments,
        "statements_per_batch": spent["statements"] / batches,
        "statements_per_batch_under_those_locks": spent["locked_statements"] / batches,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("analysed")
    parser.add_argument("--db", required=True, help="the URL of a PostgreSQL database")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--delay-ms", type=float, default=5, help="0 to connect with no relay")
    parser.add_argument("--batch", type=int, default=256, help="comments in a batch")
    parser.add_argument("--batches", type=int, default=10, help="how many each worker is timed on")
    options = parser.parse_args()
    stored, replay = load(options.analysed)
    part = options.batch * (options.batches + 1)
    if len(chosen := stored[: part * options.workers]) < part * options.workers:
        raise SystemExit(f"{options.analysed} has {len(stored):,} comments. Lower --batches or --batch.")
    replay.answers = {each.text: replay.answers[each.text] for each in chosen if each.text in replay.answers}
    runs = {
        workers: run(options.db, options.delay_ms / 1000, list(batched(chosen, part))[:workers], replay, options.batch)
        for workers in sorted({1, options.workers})
    }
    gain = runs[options.workers]["comments_per_second"] / runs[1]["comments_per_second"]
    shown = {f"workers_{n}": {name: round(value, 3) for name, value in figures.items()} for n, figures in runs.items()}
    print(json.dumps({"cores": os.cpu_count(), **shown, "gain": round(gain, 2)}, indent=2))
