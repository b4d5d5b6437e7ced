"""How far an audit's estimates are from the labels, over many draws, and how often their intervals hold them.

    python benchmarks/audits.py DATABASE ANSWERS... --subject NAME [--size 300] [--draws 200] [--unanswered 0.2]

DATABASE is a SQLite file with a feed analysed and its subjects declared. It is left as it is. Each of ANSWERS has
`comments`: for a comment's id and a subject, a sign and then topics, as `["-", "-price"]`. The comments that have an
answer stand for the whole feed, and those answers for a reader who is never wrong.
"""

import argparse
import json
import shutil
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from sqlalchemy import delete, select, text

from threadtone.answers.estimates import Figure, estimate_of, topic_shares
from threadtone.answers.subjects import find_subject
from threadtone.core.stance_labels import MARKS, Answer, StanceLabel
from threadtone.storage.audits.drawing import draw, restart
from threadtone.storage.audits.frame import extend_frame
from threadtone.storage.counts.recount import recount
from threadtone.storage.db.audit_tables import stance_labels
from threadtone.storage.db.database import Database
from threadtone.storage.db.sql import among
from threadtone.storage.db.tables import comments
from threadtone.storage.labels.stances import Reading, save_readings

SIDES: dict[str, Answer] = {"+": "positive", "-": "negative", "0": "neutral", "": "none"}
TOPICS = 3


def prepare(
    path: Path, answers: dict[str, dict[str, list[str]]], subject: str
) -> tuple[str, dict[int, Reading], float]:
    """Keep only the answered comments. Returns the subject's key, each comment's answer, and the model's net."""
    with Database(str(path)) as db:
        with db.write() as connection:
            key, name = find_subject(connection, subject)
            rows = connection.execute(select(*comments.c["pk", "id", "text"]).where(~comments.c.deleted)).all()
            others = [row.pk for row in rows if row.id not in answers]
            connection.execute(delete(stance_labels))
            connection.execute(delete(comments).where(among(comments.c.pk, "pks")), {"pks": others})
            recount(connection, [row.pk for row in rows])
            net = connection.scalar(text("SELECT net FROM subject_totals WHERE subject = :name"), {"name": name})
        restart(db, key)
        extend_frame(db, key)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("VACUUM")
    readings = {}
    for pk, id_, words in rows:
        if id_ in answers:
            mark, *topics = answers[id_].get(subject, [""])
            label = StanceLabel(name, SIDES[mark], tuple(topic for topic in topics if topic[0] in MARKS))
            readings[pk] = Reading(pk, words, label, "judge", "answers")
    return key, readings, net


def truth_of(labels: list[StanceLabel]) -> dict[str, float]:
    sides = Counter(label.stance for label in labels)
    volume = len(labels) - sides["none"]
    topics = Counter(topic for label in labels for topic in set(label.topics or ()))
    shares = {topic: 100 * count / volume for topic, count in topics.most_common(TOPICS)}
    return {"net": 100 * (sides["positive"] - sides["negative"]) / volume, "comments": volume, **shares}


def audit(
    db: Database, key: str, readings: dict[int, Reading], options: argparse.Namespace, seed: int
) -> dict[str, Figure]:
    picks = draw(db, key, options.size, seed)
    answered = Random(seed).sample(picks, round(len(picks) * (1 - options.unanswered)))
    save_readings(db, [readings[pick.comment_pk] for pick in answered], asked=True)
    with db.read() as connection:
        found, topics = estimate_of(connection, key), topic_shares(connection, key)
    if not (found.net and found.comments):
        raise SystemExit("Too few comments were answered for an estimate.")
    marks = {side: mark for mark, side in MARKS.items()}
    shares = {"net": found.net} | {marks[each.meant] + each.topic: each.share for each in topics}
    return {name: Figure(*(100 * part for part in each)) for name, each in shares.items()} | {
        "comments": found.comments
    }


def measure(options: argparse.Namespace, folder: Path) -> Iterator[dict[str, object]]:
    answers = {id_: row for path in options.answers for id_, row in json.loads(path.read_bytes())["comments"].items()}
    with closing(sqlite3.connect(f"{options.database.resolve().as_uri()}?mode=ro", uri=True)) as source:
        source.execute("VACUUM INTO ?", [str(folder / "feed.db")])
    key, readings, unaudited = prepare(folder / "feed.db", answers, options.subject)
    found = defaultdict(list)
    for seed in range(options.draws):
        with Database(str(shutil.copy(folder / "feed.db", folder / "audited.db"))) as db:
            for name, figure in audit(db, key, readings, options, seed).items():
                found[name].append(figure)
    yield {"comments": len(readings), "net_unaudited": round(100 * unaudited, 1)}
    for name, true in truth_of([each.label for each in readings.values()]).items():
        # A topic is measured in the draws that list it.
        if figures := found[name]:
            yield {
                "figure": name,
                "true": round(true, 1),
                "draws": len(figures),
                "bias": round(mean(each.value - true for each in figures), 1),
                "mean_error": round(mean(abs(each.value - true) for each in figures), 1),
                "margin": round(mean(each.high - each.low for each in figures) / 2, 1),
                "held": round(100 * mean(each.low - 1e-6 <= true <= each.high + 1e-6 for each in figures), 1),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("database", type=Path)
    parser.add_argument("answers", type=Path, nargs="+")
    parser.add_argument("--subject", required=True)
    parser.add_argument("--size", type=int, default=300)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--unanswered", type=float, default=0.0, help="The share of each draw that gets no answer.")
    with TemporaryDirectory() as temporary:
        for line in measure(parser.parse_args(), Path(temporary)):
            print(json.dumps(line))
