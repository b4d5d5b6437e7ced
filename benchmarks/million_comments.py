"""Time every page and every documented query on a made-up database and on one ten times its size, while a writer runs.

    python benchmarks/million_comments.py [--db SMALL_URL LARGE_URL] [--comments 100000]

It fills both through the batch step, with made-up results in place of the model's. Both span 90 days, so the larger has
ten times the comments in each. A later run goes on from what is there, so give it no database of real comments. It
reads the dashboard's memory and CPU time from Linux's /proc, and exits with 1 if a median is past its limit.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from subprocess import PIPE, Popen
from urllib.request import urlopen

from sqlalchemy import text

from threadtone import Analysis, Comment, Opinion, Passage, Span
from threadtone.answers.subjects import save_subject
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.db.database import Database

LIMIT_MS, RARE_LIMIT_MS, REPEATS, BATCH = 300, 1_000, 7, 10_000
DAYS, NAMES, THEMES, THREAD_SIZE, LARGEST_THREAD = 90, 20_000, 2_000, 40, 2_000
START = 1_767_225_600
FILLER = "so I tried it for a while last week and here are a few more words to make up the usual length of a comment"
SENTENCE = re.compile(r"(?:(\w+) says )?(\S+) is (phrase(\d+))(?: beside (\w+))?")
DOCS = Path(__file__).parents[1] / "docs" / "sql.md"
PAGES = (
    "/",
    "/?last=day",
    "/?platform=reddit",
    "/?community=community3",
    "/subjects",
    "/subject?subject=Brewlark",
    "/subject?subject=Brewlark&versus=Tinwick&last=week",
    "/threads",
    "/thread?on=reddit&thread=kettle",
    "/comments",
    "/comments?subject=Brewlark&polarity=negative&page=20",
    "/comments?subject=Brewlark&theme=1",
    "/comments?subject=Brewlark&rival=Tinwick",
    "/comments?subject=Brewlark&spelling=Brewlark-1",
    "/comments?q=phrase17",
    "/comments?q=absent",
    "/try",
    "/review",
    "/models",
)
RARE_PAGES = (
    "/?platform=reddit&polarity=negative&subtext=no&confidence=0.7",
    "/subject?subject=Brewlark&versus=Tinwick&platform=reddit&confidence=0.7",
)


def skewed(rng: random.Random, size: int) -> int:
    """From 1 to `size`, by Zipf's law."""
    return int(size ** rng.random())


def name(rng: random.Random) -> str:
    rank = skewed(rng, NAMES)
    return {1: f"Brewlark-{skewed(rng, 200)}", 2: "Brewlark", 3: "Tinwick", 4: "Tinwick"}.get(rank, f"thing{rank}")


def comment(number: int, total: int) -> Comment:
    rng = random.Random(number)
    first = 0 if number < LARGEST_THREAD else number - number % THREAD_SIZE
    thread, about = str(first or "kettle"), name(rng)
    sentences = [
        rng.choices(["", "I says ", f"person{skewed(rng, 300)} says "], [85, 12, 3])[0]
        + f"{about if rng.random() < 0.6 else name(rng)} is phrase{skewed(rng, THEMES)}"
        + (f" beside {rng.choice(['Tinwick', 'Brewlark', 'thing5'])}" if rng.random() < 0.05 else "")
        for _ in range(rng.randrange(5))
    ]
    parent = rng.randrange(first, number) if number > first else None
    return Comment(
        id=str(number or "kettle"),
        text=" . ".join([*sentences, FILLER]),
        platform=("reddit", "reddit", "reddit", "youtube", "bluesky")[first // THREAD_SIZE % 5],
        community=f"community{first // THREAD_SIZE % 23}",
        thread_id=thread,
        parent_id=None if parent is None else str(parent or "kettle"),
        title=f"Thread {thread}" if parent is None else None,
        author=f"account{int(total // 5 * rng.random() ** 2)}",
        created_at=START + number * DAYS * 86_400 // total,
    )


class MadeUp:
    version = "made-up"

    def pipe(self, passages: Iterable[Passage]) -> Iterator[Analysis]:
        for passage in passages:
            rng, opinions = random.Random(passage.text), []
            for match in SENTENCE.finditer(passage.text):
                holder, target, expression = (match[n] and Span(*match.span(n), match[n]) for n in (1, 2, 3))
                meant = ("positive", "negative")[int(match[4]) % 2]
                details = (match[2], match[5], rng.random(), f"topic{int(match[4]) // 2}")
                opinions.append(Opinion(expression, meant, meant, target, holder, *details))
            attitude = rng.choice(["support", "oppose", "neutral"])
            yield Analysis(tuple(opinions), rng.random() ** 6, rng.random() ** 9, attitude=attitude)


def write(db: Database, numbers: range, total: int) -> None:
    BatchStep(db, MadeUp).process([comment(number, total) for number in numbers])


def count(db: Database, table: str) -> int:
    with db.read() as connection:
        return connection.scalar(text(f"SELECT COUNT(*) FROM {table}"))


def fill(db: Database, total: int) -> None:
    if not count(db, "comments"):
        save_subject(db, Subject("Brewlark", ("brewlark*",)))
        save_subject(db, Subject("Brewlark-1", parent="Brewlark"))
    list(BatchStep(db, MadeUp).catch_up())
    for first in range(count(db, "comments"), total, BATCH):
        write(db, range(first, min(first + BATCH, total)), total)
        print(f"{time.strftime('%X')} filled {min(first + BATCH, total):,}", file=sys.stderr)


def keep_writing(url: str, total: int) -> None:
    """Fifty comments every half second."""
    with Database(url) as db:
        for first in range(count(db, "comments"), sys.maxsize, 50):
            write(db, range(first, first + 50), total)
            time.sleep(0.5)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1_024


def timed(work: Callable[[], object], pid: int) -> dict[str, int]:
    """After one run that is not timed. `cpu` is the mean of the process `pid`, which leaves out a PostgreSQL server."""
    work()
    milliseconds, cpu = [], cpu_seconds(pid)
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        milliseconds.append(1_000 * (time.perf_counter() - started))
    cpu = 1_000 * (cpu_seconds(pid) - cpu) / REPEATS
    return {"median": round(statistics.median(milliseconds)), "worst": round(max(milliseconds)), "cpu": round(cpu)}


def measure(url: str, total: int) -> dict[str, object]:
    def fetch(query: str) -> Sequence[object]:
        with db.read() as connection:
            return connection.exec_driver_sql(query).all() or sys.exit(f"No rows: {query}")

    queries = re.findall(r"^### (.+?)\n.*?```sql\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    command = [Path(sys.executable).with_name("threadtone"), "dashboard", "--port=0", f"--db={url}", "--model=none"]
    writer = multiprocessing.get_context("spawn").Process(target=keep_writing, args=(url, total), daemon=True)
    with Database(url) as db:
        fill(db, total)
        sizes, started = {table: count(db, table) for table in ("comments", "opinions")}, time.perf_counter()
        with Popen(command, stdout=PIPE, text=True) as server:
            try:
                address = re.findall(r"(http://\S+)/ ", server.stdout.readline())[0]
                urlopen(address).read()
                first_page = {"seconds": round(time.perf_counter() - started, 1), "cpu": cpu_seconds(server.pid)}
                writer.start()
                while count(db, "comments") == sizes["comments"] and writer.is_alive():
                    time.sleep(0.5)
                times = {
                    page: timed(lambda page=page: urlopen(address + page).read(), server.pid)
                    for page in (*PAGES, *RARE_PAGES)
                }
                times |= {title: timed(lambda query=query: fetch(query), os.getpid()) for title, query in queries}
                sizes["dashboard_megabytes"] = peak_megabytes(server.pid)
                written = count(db, "comments") - sizes["comments"]
            finally:
                server.terminate()
                if writer.pid:
                    writer.terminate()
    machine = {"cores": os.cpu_count(), "load": round(os.getloadavg()[0], 1)}
    return {**sizes, **machine, "written_meanwhile": written, "start_to_first_page": first_page, "milliseconds": times}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--db", nargs=2, default=["small.db", "large.db"])
    parser.add_argument("--comments", type=int, default=100_000, help="in the smaller one")
    options = parser.parse_args()
    results = [measure(url, times * options.comments) for url, times in zip(options.db, (1, 10), strict=True)]
    print(json.dumps(results, indent=2))
    medians = ((name, each["median"]) for result in results for name, each in result["milliseconds"].items())
    sys.exit(any(median > (RARE_LIMIT_MS if name in RARE_PAGES else LIMIT_MS) for name, median in medians))
