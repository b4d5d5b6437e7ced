"""Time each door that users call, against `analyze` on the same comments.

    python benchmarks/doors.py [--feed NAME FILE...]... [--sizes N...] [--doors DOOR...] [--lengths all short long]

Each run is a new process. Its cold time is from its start to its last result. Its warm time is that less the same
door's time on one comment. The growth is how many times longer ten times the input takes, warm, since the size before.
Give a mixed feed as files of several platforms, which are taken in turn. With no feed, the package's comments are used.
`worker` and `plugin` start Apache Kafka, so run `make broker` first. Linux only.
"""

import argparse
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from uuid import uuid4

import psycopg
from door_runs import DOORS, Cost, Runs
from feeds import read_feed, sized
from stream_rig import kafka, postgres, use_stand_in

from threadtone import Comment, load
from threadtone.storage.db.database import Database

COLUMNS = ("feed", "door", "comments", "seconds", "CPU seconds", "peak MB")
COLUMNS += ("cold, a second", "of analyze", "warm, a second", "of analyze", "growth")


def of_length(feed: Sequence[Comment], length: str) -> list[Comment]:
    """Short and long are the outer thirds."""
    sizes = sorted(len(row.text) for row in feed)
    low, high = {"short": (0, sizes[len(sizes) // 3]), "long": (sizes[2 * len(sizes) // 3], math.inf)}.get(
        length, (0, math.inf)
    )
    return [row for row in feed if low <= len(row.text) <= high]


def table(
    run: Callable[[int, str], Cost], sizes: Sequence[int], doors: Sequence[str], clock: str
) -> Iterator[tuple[object, ...]]:
    """The columns after the feed's, as soon as each run ends. `doors` begins with `analyze`."""
    starts = {door: getattr(run(1, door), clock) for door in doors}
    before: dict[str, tuple[int, float]] = {}
    for size in sorted(sizes):
        rates = {}
        for door in doors:
            cost = run(size, door)
            seconds = getattr(cost, clock)
            # Work that is small beside the start is lost in the start's noise.
            warm = seconds - starts[door] if seconds > 1.2 * starts[door] else math.nan
            rates[door] = size / seconds, (size - 1) / warm
            last_size, last = before.get(door, (1, math.nan))
            growth, before[door] = (warm / last) ** (1 / math.log10(size / last_size)), (size, warm)
            cells = [(cost.wall, ".1f"), (cost.cpu, ".1f"), (cost.peak_mb, ",")]
            for rate, usual in zip(rates[door], rates["analyze"], strict=True):
                cells += (rate, ",.0f"), (rate / usual, ".0%")
            yield (
                door,
                f"{size:,}",
                *("" if math.isnan(n) else format(n, form) for n, form in [*cells, (growth, ".1f")]),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--feed", nargs="+", action="append", metavar=("NAME", "FILE"))
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 100_000])
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=DOORS, help="`again` repeats `analyze`")
    parser.add_argument("--lengths", nargs="+", choices=("all", "short", "long"), default=["all"])
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall", help="`cpu` suits a busy machine")
    parser.add_argument("--postgres", action="store_true", help="start PostgreSQL, and use it in place of SQLite")
    parser.add_argument("--model", default="default", help="a name, or an absolute path")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--no-model", action="store_true", help="time the commands with the tests' stand-in")
    options = parser.parse_args()
    if min(options.sizes) < 2:
        parser.error("A size is at least 2.")
    doors = [door for door in DOORS if door in ("analyze", *options.doors)]
    os.environ.update(THREADTONE_MODEL=options.model, THREADTONE_DEVICE=options.device)
    if options.no_model:
        use_stand_in()
        doors = [door for door in doors if door not in ("pipe", "plugin", "retrain")]
    else:
        # Engines are fetched and built once on a machine, which is not what is timed.
        load(options.model, device=options.device).prepare()

    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory())
        server = stack.enter_context(postgres(fsync=True)).url if options.postgres else None
        if {"worker", "plugin"} & {*doors}:
            os.environ["THREADTONE_KAFKA"] = stack.enter_context(kafka()).address

        def new_db() -> str:
            name = f"doors_{uuid4().hex}"
            if server:
                with psycopg.connect(server, autocommit=True) as connection:
                    connection.execute(f"CREATE DATABASE {name}")
            with Database(address := f"{server.rpartition('/')[0]}/{name}" if server else f"{scratch}/{name}.db"):
                return address

        print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        for name, *files in options.feed or [["written"]]:
            whole = read_feed(list(map(Path, files)))
            for length in options.lengths:
                feed, sizes = of_length(whole, length), {*options.sizes}
                runs = {n: Runs(sized(feed, n), Path(mkdtemp(dir=scratch)), new_db) for n in (1, *sizes)}
                for row in table(lambda n, door, runs=runs: getattr(runs[n], door)(), sizes, doors, options.clock):
                    print(
                        "| " + (name if length == "all" else f"{name}, {length}"),
                        *row,
                        sep=" | ",
                        end=" |\n",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
