"""The disk that a comment takes, by table and index, and what retention costs.

    python benchmarks/disk.py ANALYSED --db EMPTY [--copies 1] [--forget]

ANALYSED is a database that `threadtone analyze` has filled. Its comments go through the batch step into EMPTY, with
its stored results in place of the model, so the rows are as real ones. Each copy goes under another platform's name.
With --forget it ends by erasing the oldest tenth of EMPTY. Times are of the CPU, with a local server's.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from threadtone import Analysis, Comment, Passage
from threadtone.core.batches import batched
from threadtone.core.messages import FIELDS
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.analyses import current_analyses
from threadtone.storage.counts.rolling_up import finish_rolling_up
from threadtone.storage.db.database import Database
from threadtone.storage.db.tables import comments, opinions, results
from threadtone.storage.erasure.choosing import Selection
from threadtone.storage.erasure.forgetting import forget
from threadtone.storage.erasure.sqlite_files import clean_files

BATCH = 2_000
SIZES = {
    "sqlite": """
        SELECT CASE WHEN name = 'word_index' THEN 'comments' ELSE tbl_name END, name, SUM(pgsize)
        FROM dbstat JOIN sqlite_master USING (name) GROUP BY name
    """,
    "postgresql": """
        SELECT t.relname, c.relname, pg_table_size(c.oid)
        FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
        JOIN pg_class t ON t.oid = COALESCE(indrelid, c.oid)
        WHERE c.relnamespace = current_schema()::regnamespace AND c.relkind IN ('r', 'i')
    """,
}


@dataclass
class Replay:
    answers: dict[str, Analysis]
    version: str

    def pipe(self, passages: Iterable[Passage]) -> Iterator[Analysis]:
        return (self.answers.get(passage.text, Analysis()) for passage in passages)

    def prepare(self) -> None:
        """It has nothing to load."""


def load(url: str) -> tuple[list[Comment], Replay]:
    with Database(url, create=False) as db, db.read() as connection:
        rows = connection.execute(select(comments).order_by(comments.c.pk)).all()
        analyses = current_analyses(connection, [row.pk for row in rows])
        codes = defaultdict(list)
        coded = select(results.c.comment_pk, opinions.c.topic_code).join(opinions).where(results.c.is_current)
        for pk, code in connection.execute(coded.order_by(opinions.c.pk)):
            codes[pk].append(code)
        version = connection.scalars(select(results.c.made_by).limit(1)).one()
    answers = {}
    for row in (row for row in rows if row.pk in analyses):
        pairs = zip(analyses[row.pk].opinions, codes[row.pk], strict=True)
        answers[row.text] = replace(analyses[row.pk], opinions=tuple(replace(o, topic_code=code) for o, code in pairs))
    return [Comment(**{name: getattr(row, name) for name in FIELDS}) for row in rows], Replay(answers, version)


def cpu_seconds(db: Database, work: Callable[[], object]) -> float:
    """The pool has one connection, so one process of the server does all the work."""

    def server() -> float:
        if db.engine.name == "sqlite":
            return 0
        with db.read() as connection:
            stats = Path(f"/proc/{connection.scalar(select(func.pg_backend_pid()))}/schedstat")
        return int(stats.read_text().split()[0]) / 1e9 if stats.exists() else 0

    began = server() + time.process_time()
    work()
    return time.process_time() + server() - began


def fill(db: Database, feed: list[Comment], model: Replay, copies: int) -> None:
    step = BatchStep(db, lambda: model)
    for copy in range(copies):
        for batch in batched(feed, BATCH):
            step.process([replace(each, platform=f"{each.platform}{copy or ''}") for each in batch])
        finish_rolling_up(db)


def print_sizes(db: Database, count: int) -> None:
    parts: dict[str, dict[str, int]] = defaultdict(dict)
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT", no_parameters=True) as connection:
        if db.engine.name == "postgresql":
            # As autovacuum would. It gives back no page in the middle of a table.
            for table in {row[0] for row in connection.exec_driver_sql(SIZES["postgresql"])}:
                connection.exec_driver_sql(f"VACUUM ANALYZE {table}")
        for table, part, size in connection.exec_driver_sql(SIZES[db.engine.name]):
            parts[table][part] = size
    for table, sizes in sorted(parts.items(), key=lambda each: -sum(each[1].values())):
        if (total := sum(sizes.values()) // count) >= 10:
            print(f"{table:22} {total:5} ", *(f" {part} {size // count}" for part, size in sizes.items()))
    print(f"{sum(sum(sizes.values()) for sizes in parts.values()) / count:,.0f} bytes for each of {count:,} comments")


def print_retention(db: Database, count: int) -> None:
    with db.read() as connection:
        times = select(comments.c.created_at).where(comments.c.created_at.is_not(None)).order_by("created_at")
        selection = Selection(before=connection.scalar(times.offset(count // 10).limit(1)))
    for run in ("Erasing a tenth", "The same again"):
        print(f"{run}: {cpu_seconds(db, partial(forget, db, selection, keep_totals=True)) * 1e3:,.0f} ms")
    if db.engine.name == "sqlite":
        print(f"Rewriting the file: {cpu_seconds(db, lambda: clean_files(db, print)) * 1e3:,.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("analysed")
    parser.add_argument("--db", required=True)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--forget", action="store_true")
    options = parser.parse_args()
    stored, replay = load(options.analysed)
    size = len(stored) * options.copies
    with Database(options.db) as target:
        with target.read() as reading:
            if reading.scalar(select(comments.c.pk).limit(1)):
                parser.error("--db must name an empty database.")
        seconds = cpu_seconds(target, partial(fill, target, stored, replay, options.copies))
        print(f"Writing: {seconds / size * 1e3:.2f} ms a comment")
        print_sizes(target, size)
        if options.forget:
            print_retention(target, size)
