"""What a user reads of a feed's subjects, against a labelled sample of its comments.

    python benchmarks/answers.py --root FOLDER --scorer FILE [--model NAME] [--keep FOLDER] ANSWERS.json...

An answer set has `feed` (files under --root), `subjects` (each with its patterns) and `comments` (for each id, its
stance on each subject as `+`, `-` or `0`, then its reasons). The scorer is a script that takes an answer set and a
database, and prints its figures. Each feed is analysed into NAME.db under --keep, unless that file is there already.
Its subjects are then declared in two copies: by name alone, and with their patterns.
"""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

FEWEST_STANCES = 30
SIGNS = {"+": 1, "-": -1, "0": 0}

_TOTALS = "SELECT comments, net, net_low, net_high FROM subject_totals WHERE subject = ?"
_TOPICS = """
    SELECT theme || ' ' || comments FROM subject_themes WHERE subject = ? AND meant = ?
    ORDER BY comments DESC, theme LIMIT 10
"""


def run(*arguments: object) -> None:
    command = [Path(sys.executable).with_name("threadtone"), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def analysed(path: Path, answers: Mapping[str, Any], options: argparse.Namespace) -> Path:
    if not (db := options.keep / f"{path.stem}.db").exists():
        partial = db.with_suffix(".partial.db")
        run("analyze", *(options.root / file for file in answers["feed"]), "--db", partial, "--model", options.model)
        partial.rename(db)
    return db


def declared(db: Path, subjects: Mapping[str, list[str]], way: str) -> Path:
    shutil.copyfile(db, copy := db.with_suffix(f".{way}.db"))
    for name, patterns in subjects.items():
        run("subjects", "add", name, *(f"--match={each}" for each in patterns if way == "patterns"), "--db", copy)
    return copy


def report(answers: Mapping[str, Any], db: Path) -> Iterator[bool]:
    """Print each subject, and yield for each large one whether its interval holds the sample's true net."""
    with closing(sqlite3.connect(db)) as connection:
        for name in answers["subjects"]:
            signs = [SIGNS[row[name][0]] for row in answers["comments"].values() if name in row]
            totals = connection.execute(_TOTALS, [name]).fetchone()
            true = sum(signs) / max(1, len(signs))
            holds = bool(totals) and totals[2] <= true <= totals[3]
            shown = "{1:+.2f} ({2:+.2f} to {3:+.2f}) of {0}".format(*totals) if totals else "nothing"
            print(f"  {name}: true {true:+.2f} of {len(signs)}, shown {shown}{'' if holds else ', MISSED'}")
            if len(signs) >= FEWEST_STANCES:
                for meant in ("negative", "positive"):
                    print(f"    {meant}:", ", ".join(row[0] for row in connection.execute(_TOPICS, [name, meant])))
                yield holds


def measure(options: argparse.Namespace) -> None:
    held = defaultdict[str, list[bool]](list)
    for path in options.answers:
        answers = json.loads(path.read_bytes())
        db = analysed(path, answers, options)
        for way in ("names", "patterns"):
            copy = declared(db, answers["subjects"], way)
            figures = subprocess.check_output([sys.executable, options.scorer, path, copy], text=True)
            print(f"{path.stem}, by {way}: {figures.strip()}", flush=True)
            held[way] += report(answers, copy)
    for way, each in held.items():
        print(f"By {way}, the interval holds for {sum(each)} of the {len(each)} with {FEWEST_STANCES} stances or more.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("answers", nargs="+", type=Path, metavar="ANSWERS.json")
    parser.add_argument("--root", type=Path, required=True, help="the folder that the feeds' paths start from")
    parser.add_argument("--scorer", type=Path, required=True)
    parser.add_argument("--model", default="default")
    with TemporaryDirectory() as scratch:
        parser.add_argument("--keep", type=Path, default=Path(scratch), help="a folder for the databases")
        options = parser.parse_args()
        options.keep.mkdir(parents=True, exist_ok=True)
        measure(options)
