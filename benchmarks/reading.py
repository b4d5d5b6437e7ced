"""Time the dashboard's start and pages, a report, searches and the documented queries on a large database.

    python benchmarks/reading.py ANALYSED --db SCRATCH [--comments 500000] [--only PATTERN]

ANALYSED is a database that `threadtone analyze` has filled. If SCRATCH is empty, its comments are stored there through
the batch step, spread over 3 platforms and 23 communities, and then multiplied in SQL over 90 days. Each copy has its
own threads, authors and rarest subjects. Of the tables that only writers search, there is one copy, so SCRATCH is fit
for nothing else. On PostgreSQL this takes a superuser.

Meanwhile a writer adds 20 comments a second, which name nothing. Times are medians in ms: of the clock, of the CPU of
the process that answers, and of the CPU of a local server, less its parallel workers. It reads them from Linux's /proc.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle
from multiprocessing.synchronize import Event
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import quote
from urllib.request import urlopen
from zlib import crc32

from disk import fill, load
from sqlalchemy import Connection, Table

from threadtone import Comment
from threadtone.core.batches import batched
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.counts import rolling_up
from threadtone.storage.db.database import Database
from threadtone.storage.db.rollup_tables import Facet
from threadtone.storage.db.tables import metadata

DAYS, REPEATS, LONG_MS, AT_ONCE = 90, 3, 2_000, 15
PLATFORMS = ("reddit", "reddit", "reddit", "youtube", "bluesky")
DOCS = Path(__file__).parents[1] / "docs" / "sql.md"
# Brewlark and Tinwick stand for the two largest subjects, and kettle for the largest thread.
FILTERS = ("", "last=day", "last=month", "platform=youtube", "community=c3", "subtext=sarcasm", "intent=request")
MIX = "platform=reddit&subtext=no&confidence=0.7"
PAGES = (
    *(f"{page}{chosen}" for page in ("/?", "/subject?subject=Brewlark&") for chosen in (*FILTERS, MIX)),
    "/subject?subject=Brewlark&versus=Tinwick&last=week",
    *(f"{page}?{chosen}" for page in ("/subjects", "/threads") for chosen in ("", "last=day", "find=zz")),
    *("/thread?thread=kettle", "/themes", "/try", "/import", "/review?round=single", "/models"),
    *(f"/comments?{chosen}" for chosen in ("", "intent=request", MIX)),
    *(
        f"/comments?subject=Brewlark&{chosen}"
        for chosen in ("polarity=negative&page=20", "theme=TOPIC", "rival=Tinwick", "spelling=Brewlark", "q=good")
    ),
    *(f"/comments?q={words}" for words in ("absentword", "quirky", "slow*", "good", "the", "%22of+the%22", "-the")),
    *(f"{page}?subject=Brewlark{chosen}" for page in ("/findings", "/report") for chosen in ("&last=day", "")),
)
COPIED = (
    "(rolled_)?comments|threads|results|opinions|mentions|stances|intents|name_uses|spellings|subjects|tally_(?!name).*"
)
INDEXES = {
    "sqlite": "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql NOTNULL AND tbl_name = '{}'",
    "postgresql": """
        SELECT indexname, indexdef FROM pg_indexes
        WHERE schemaname = current_schema() AND tablename = '{}' AND right(indexname, 5) != '_pkey'
    """,
}


def run(connection: Connection, statement: str) -> list:
    result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
    return result.all() if result.returns_rows else []


def spread(comment: Comment) -> Comment:
    drawn = crc32((comment.thread_id or "").encode())
    return replace(comment, platform=PLATFORMS[drawn % len(PLATFORMS)], community=f"c{drawn % 23}")


def copied(table: Table, name: str, copy: int, days: int, strides: dict[str, int], dialect: str) -> str:
    """A column's value in one copy."""
    own = f"{table.name}.{name}"
    if stride := strides.get(own) or strides.get(name.replace("_pk", "s.pk")):
        return f"{name} + {copy * stride}"
    if name == "voice" or own == "name_uses.thread":
        return f"{name} + {copy}"
    if name in ("id", "thread_id", "parent_id", "thread", "author"):
        return f"'{copy}-' || {name}"
    if name in ("created_at", "hour", "day"):
        on_sqlite = f"date({name}, '+{days} days') || substr({name}, 11)"
        later = on_sqlite if dialect == "sqlite" else f"{name} + interval '{days} days'"
        return f"CASE WHEN {name} < '1971-01-01' THEN {name} ELSE {later} END"
    if own == "tally_facets.item":
        rare = f"WHEN item IN (SELECT * FROM rarest) THEN item || '-{copy}'"
        return f"CASE WHEN facet = {Facet.THREAD} THEN '{copy}-' || item {rare} ELSE item END"
    if name == "subject_key" or own in ("subjects.key", "subjects.name", "subjects.family", "spellings.key"):
        key = "key" if table.name == "subjects" else "subject_key"
        return f"CASE WHEN {key} IN (SELECT * FROM rarest) THEN {name} || '-{copy}' ELSE {name} END"
    return name


def copying(table: Table, copies: int, value: Callable[[str, int, int], str]) -> Iterator[str]:
    """The statements that add the other copies from `seed`. A cell that a day's copies share takes them in one."""
    names, keys = table.c.keys(), table.primary_key.columns.keys()
    days = {copy: copy * DAYS // copies for copy in range(1, copies)}
    insert = f"INSERT INTO {table.name} ({', '.join(names)}) SELECT"
    conflict = "ON CONFLICT DO NOTHING" * (table.name == "subjects")
    if table.name.startswith("tally") or table.name == "spellings":
        counts = [name for name in names if name not in (*keys, "subject_key")]
        sums = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in counts)
        conflict = f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {sums}"
        shared = " AND ".join(f"{value(name, 1, 0)} = {name}" for name in names if name not in counts)
        for shift, number in Counter(days.values()).items():
            values = (f"{name} * {number}" if name in counts else value(name, 1, shift) for name in names)
            yield f"{insert} {', '.join(values)} FROM seed WHERE {shared} {conflict}"
        yield f"DELETE FROM seed WHERE {shared}"
    for copy, shift in days.items():
        yield f"{insert} {', '.join(value(name, copy, shift) for name in names)} FROM seed WHERE true {conflict}"


def multiply(db: Database, copies: int) -> None:
    """No two copies share an author, so every tally adds up."""
    dialect = db.engine.name
    # The subjects that will be large get their rollups now, to be multiplied with the rest.
    rolling_up.LARGE, rolling_up.MANY_COMMENTS = (-(-n // copies) for n in (rolling_up.LARGE, rolling_up.MANY_COMMENTS))
    rolling_up.finish_rolling_up(db)
    db.engine.dispose()
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        sql = partial(run, connection)
        connection.detach()
        strides = {
            f"{name}.pk": sql(f"SELECT MAX(pk) FROM {name}")[0][0] for name in ("comments", "results", "opinions")
        }
        sql("CREATE TEMP TABLE rarest (key TEXT PRIMARY KEY)")
        sql("INSERT INTO rarest SELECT subject_key FROM tally_subjects WHERE comments = 1")
        if dialect == "sqlite":
            for pragma in ("journal_mode", "synchronous", "foreign_keys", "secure_delete"):
                sql(f"PRAGMA {pragma} = OFF")
            sql("PRAGMA cache_size = -1000000")
            # With whole blocks of comments to a copy, the rows of the index of words can be copied too.
            blocks = strides["comments.pk"] // 4_096 + 1
            strides["comments.pk"], rows = blocks * 4_096, blocks * 64
            for copy in range(1, copies):
                shifted = f"SELECT id + {copy * rows}, zeros, words, ends, places FROM word_index WHERE id < {rows}"
                sql(f"INSERT INTO word_index {shifted}")
        else:
            sql("SET session_replication_role = replica; SET maintenance_work_mem = '500MB'; SET TIME ZONE 'UTC'")
            for name, stride in strides.items():
                sql(f"SELECT setval(pg_get_serial_sequence('{name[:-3]}', 'pk'), {stride * copies})")
        for table in (each for each in metadata.sorted_tables if re.fullmatch(COPIED, each.name)):
            print(time.strftime("%X"), "multiplying", table.name, file=sys.stderr)
            indexes = sql(INDEXES[dialect].format(table.name))
            sql(f"CREATE TEMP TABLE seed AS SELECT * FROM {table.name}")
            for name, _ in indexes:
                sql(f"DROP INDEX {name}")
            for statement in copying(table, copies, partial(copied, table, strides=strides, dialect=dialect)):
                sql(statement)
            for statement in ("DROP TABLE seed", *(definition for _, definition in indexes)):
                sql(statement)
            if dialect == "postgresql":
                sql(f"VACUUM ANALYZE {table.name}")


def keep_writing(analysed: str, url: str, ready: Event) -> None:
    feed, model = load(analysed)
    # The tallies of names know only one copy, so no name may move to another family.
    for text, each in model.answers.items():
        unnamed = tuple(replace(opinion, about=None, compared_to=None) for opinion in each.opinions)
        model.answers[text] = replace(each, opinions=unnamed, stances=(), names=(), nouns=())
    with Database(url) as db:
        with db.read() as connection:
            step, latest = BatchStep(db, lambda: model), run(connection, "SELECT MAX(created_at) FROM comments")[0][0]
        ready.set()
        for batch in batched(cycle(map(spread, feed)), 20):
            new = f"w{time.time_ns()}"
            fields = {"thread_id": new, "parent_id": None, "author": new, "created_at": latest}
            step.process([replace(each, id=f"{new}-{each.id}", **fields) for each in batch])
            time.sleep(1)


def cpu_ms(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1_000 * (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def servers_ms(db: Database) -> float:
    if db.engine.name == "sqlite":
        return 0
    with db.read() as connection:
        pids = run(connection, f"SELECT pid FROM pg_stat_activity WHERE application_name = 'reading-{os.getpid()}'")
    return sum(cpu_ms(pid) for (pid,) in pids if Path(f"/proc/{pid}").exists())


def print_time(title: str, work: Callable[[], object], pid: int, db: Database) -> None:
    """A first run warms the caches. It counts only if it is so long that they matter little."""

    def clocks() -> tuple[float, ...]:
        return 1_000 * time.perf_counter(), cpu_ms(pid), servers_ms(db)

    def timed() -> list[float]:
        began = clocks()
        work()
        return [end - start for start, end in zip(began, clocks(), strict=True)]

    runs = [timed()]
    if sum(runs[0][1:]) < LONG_MS:
        runs = [timed() for _ in range(REPEATS)]
    print(*(f"{statistics.median(each):7,.0f}" for each in zip(*runs, strict=True)), "", title, flush=True)


def print_memory(pid: int, when: str) -> None:
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1_024
    print(f"Peak memory {when}: {peak} MB", flush=True)


@contextmanager
def dashboard(url: str) -> Iterator[tuple[Callable[[str], object], int]]:
    command = [Path(sys.executable).with_name("threadtone"), "dashboard", "--port=0", f"--db={url}", "--model=none"]
    began = time.perf_counter()
    with Popen(command, stdout=PIPE, text=True) as server:
        try:
            address = re.findall(r"(http://\S+)/ ", server.stdout.readline())[0]
            urlopen(address).read()
            print(f"To the first page: {time.perf_counter() - began:.1f} s, {cpu_ms(server.pid) / 1_000:.1f} s of CPU")
            yield lambda page: urlopen(address + page).read(), server.pid
        finally:
            server.terminate()


def stand_ins(connection: Connection) -> dict[str, str]:
    largest = "SELECT subject, subject_key FROM subject_totals WHERE parent IS NULL ORDER BY comments DESC LIMIT 2"
    (name, key), (rival, _) = run(connection, largest)
    [(topic,)] = run(connection, "SELECT theme_pk FROM tally_themes ORDER BY comments DESC LIMIT 1")
    [(thread,)] = run(connection, "SELECT thread_id FROM tally_threads ORDER BY comments DESC LIMIT 1")
    return {"Brewlark": name, "brewlark": key, "Tinwick": rival, "kettle": thread, "TOPIC": str(topic)}


def measure(db: Database, url: str, only: str) -> None:
    def ask(query: str) -> None:
        with db.read() as connection:
            run(connection, query)

    with db.read() as connection:
        names, [(size,)] = stand_ins(connection), run(connection, "SELECT SUM(comments) FROM tally_places")
    print(f"{size:,} comments, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    named = partial(re.sub, "|".join(names))
    pages = {page: named(lambda match: quote(names[match[0]]), page) for page in PAGES}
    with dashboard(url) as (fetch, pid):
        print("  clock     CPU  server")
        for title in filter(partial(re.search, only), pages):
            print_time(title, partial(fetch, pages[title]), pid, db)
        print_memory(pid, "so far")
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(fetch, [pages["/subject?subject=Brewlark&"]] * AT_ONCE))
        print_memory(pid, f"after {AT_ONCE} requests at once")
    for title, query in re.findall(r"(?ms)^### (.+?)\n.*?```sql\n(.*?)```", DOCS.read_text(encoding="utf-8")):
        if re.search(only, title):
            filled = named(lambda match: names[match[0]].replace("'", "''"), query)
            print_time(title, partial(ask, filled), os.getpid(), db)


def grow(db: Database, analysed: str, size: int) -> None:
    with db.read() as connection:
        if run(connection, "SELECT 1 FROM comments LIMIT 1"):
            return
    feed, model = load(analysed)
    fill(db, list(map(spread, feed)), model, 1)
    multiply(db, -(-size // len(feed)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("analysed")
    parser.add_argument("--db", required=True, help="a later run uses what is there")
    parser.add_argument("--comments", type=int, default=500_000)
    parser.add_argument("--only", default="", help="time only the pages and queries that fit this regular expression")
    options = parser.parse_args()
    with Database(options.db) as scratch:
        grow(scratch, options.analysed, options.comments)
    spawning = multiprocessing.get_context("spawn")
    started = spawning.Event()
    writer = spawning.Process(target=keep_writing, args=(options.analysed, options.db, started), daemon=True)
    writer.start()
    while writer.is_alive() and not started.wait(1):
        pass
    # The server knows the readers' connections by this name.
    os.environ["PGAPPNAME"] = f"reading-{os.getpid()}"
    with Database(options.db) as scratch:
        measure(scratch, options.db, options.only)
    if not writer.is_alive():
        sys.exit("The writer stopped early.")
