"""What `threadtone retrain` gains on a feed's other threads from a judge's labels, and what it forgets.

    python benchmarks/retraining.py FEED... --stances FILE --opinions FILE [--test-stances FILE] [--field FILE]...

The labels of --stances and --opinions are stored as a judge's. The product holds out one thread in five, and both
models are scored on those alone, whatever the gate would say. Stances are read from the views, as a user reads them.

A file of stances has `subjects`, each with its patterns, and `comments`: for a comment's id and a subject, a sign and
then topics, as `["-", "-price"]`. A line of --opinions is one of a field set, with `id` in place of the texts.
Run it on an idle machine. It prints JSON, with each change's 95% interval.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from operator import eq
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from audits import SIDES
from joblib import cpu_count
from sqlalchemy import text

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import save_subject
from threadtone.core.analysis import INTENTS, POLARITIES, Model, Stance
from threadtone.core.stance_labels import MARKS, StanceLabel
from threadtone.core.subjects import Subject
from threadtone.learning.comparison import figures_of
from threadtone.learning.scores import Scores, Wanted, score_shipped, scores_of
from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora.examples import Example, example_from
from threadtone.pipeline.batch import BatchStep
from threadtone.sources.files.reader import read_comments
from threadtone.storage.comments.judges_labels import add_judges_label
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.pending import Task, load_tasks
from threadtone.storage.db.database import Database
from threadtone.storage.labels.splits import pin_splits, split_of
from threadtone.storage.labels.stances import Reading, save_readings
from threadtone.storage.labels.stored import comments_named

from field_sets import read_field

JUDGE = "answers"
SHOWN = ("stance_f1", "verdict_f1", "tuple_f1", "subject_f1", "subtext_auc", "sarcasm_auc")

Row = Mapping[str, Any]
Subjects = Mapping[str, Sequence[str]]


def label_of(row: Row, words: str) -> Analysis:
    def opinion(given: Row) -> Opinion:
        spans: Any = {
            r: (at := given[r]) and Span(*at, words[at[0] : at[1]]) for r in ("expression", "target", "holder")
        }
        return Opinion(**{**given, **spans, "topic": given["topic"] or ""})

    flags = {flag: (row[flag] + 1) / 2 for flag in ("subtext", "sarcasm")}
    values: Any = flags | {intent: float(intent in row["intents"]) for intent in INTENTS}
    return Analysis(tuple(map(opinion, row["opinions"])), **values)


def analysed(db: Database, model: Model, subjects: Subjects, comments: Sequence[Comment]) -> None:
    for name, patterns in subjects.items():
        save_subject(db, Subject(name, tuple(patterns)))
    BatchStep(db, lambda: model).process(comments)


def tasks_of(db: Database, ids: Collection[str]) -> dict[str, Task]:
    names = {row.pk: row.id for row in comments_named(db, ids).values()}
    with db.read() as connection:
        return {names[task.pk]: task for task in load_tasks(connection, names)}


def judge(db: Database, model: Model, feed: Sequence[Comment], subjects: Subjects, stances: Row, opinions: Row) -> None:
    """Only the comments with stances and their context are analysed, since only their names are needed."""

    def with_context(ids: Collection[str]) -> list[Comment]:
        wanted = {id_ for each in feed if each.id in ids for id_ in (each.id, each.parent_id, each.thread_id)}
        return [each for each in feed if each.id in wanted]

    save_comments(db, with_context({*stances, *opinions}))
    analysed(db, model, subjects, with_context(stances))
    tasks, readings = tasks_of(db, {*stances, *opinions}), []
    with db.write() as connection:
        for id_ in opinions.keys() & tasks:
            add_judges_label(connection, tasks[id_], label_of(opinions[id_], tasks[id_].passage.text), JUDGE)
    for id_, task in ((id_, tasks[id_]) for id_ in stances if id_ in tasks):
        for subject in subjects:
            mark, *topics = stances[id_].get(subject, [""])
            label = StanceLabel(subject, SIDES[mark], tuple(topic for topic in topics if topic[0] in MARKS))
            readings.append(Reading(task.pk, task.passage.text, label, "judge", JUDGE))
    save_readings(db, readings)
    pin_splits(db, [task.pk for task in tasks.values()], sampled=True)


def held_out(model: Model, feed: Sequence[Comment], subjects: Subjects, stances: Row, opinions: Row) -> list[Scores]:
    """Of the stances and of the opinions, in a database that has no label."""
    with TemporaryDirectory() as folder, Database(f"{folder}/test.db") as db:
        analysed(db, model, subjects, feed)
        asked, whole, counted = tasks_of(db, stances), tasks_of(db, opinions), defaultdict(list)
        with db.read() as connection:
            for id_, subject, side in connection.execute(
                text("SELECT comment_id, subject, stance FROM subject_comments")
            ):
                counted[id_].append(Stance(subject, *(float(side == each) for each in POLARITIES)))
    ids = sorted(asked)
    wanted = ([Wanted(SIDES[stances[i].get(name, [""])[0]], partial(eq, name)) for name in subjects] for i in ids)
    views = scores_of(
        [Example(asked[i].passage) for i in ids], [Analysis(stances=tuple(counted[i])) for i in ids], wanted
    )
    passages = {id_: whole[id_].passage for id_ in sorted(whole)}
    return [views, score_shipped(model, [example_from(p, label_of(opinions[i], p.text)) for i, p in passages.items()])]


def command(folder: str, *arguments: str) -> tuple[str, int]:
    """What it prints, and its seconds."""
    started, program = time.perf_counter(), Path(sys.executable).with_name("threadtone")
    printed = subprocess.check_output([str(program), *arguments, "--db=labels.db"], cwd=folder, text=True)
    return printed, round(time.perf_counter() - started)


def measure(given: argparse.Namespace, folder: str) -> dict[str, Any]:
    feed = [each for path in given.feed for each in read_comments(path) if isinstance(each, Comment)]
    answers = json.loads(given.stances.read_bytes())
    subjects, stances = answers["subjects"], answers["comments"]
    opinions = {row["id"]: row for row in map(json.loads, given.opinions.read_bytes().splitlines())}
    ids = Random(0).sample(every := sorted({*stances, *opinions}), min(given.labels or len(every), len(every)))
    judged = [{id_: labels[id_] for id_ in ids if id_ in labels} for labels in (stances, opinions)]
    before, common = load_analyzer(given.model, device="cpu"), [f"--model={given.model}", "--device=cpu", "--json"]
    threads = sorted({c.thread_id for c in feed if c.thread_id and split_of(c.platform, c.thread_id) == "test"})
    tested = set(threads[:: given.thin])
    others = [each for each in feed if each.thread_id in tested]
    stances |= json.loads(given.test_stances.read_bytes())["comments"] if given.test_stances else {}
    fields = [read_field(path)[:: given.thin] for path in given.field]

    def score(model: Model) -> list[Scores]:
        return [*held_out(model, others, subjects, stances, opinions), *(score_shipped(model, e) for e in fields)]

    baseline = score(before)
    print(json.dumps([each.figures() for each in baseline]), file=sys.stderr, flush=True)
    with Database(f"{folder}/labels.db") as db:
        judge(db, before, feed, subjects, *judged)

    printed, seconds = command(
        folder, "retrain", "--min-new=0", *common, *[f"--steps={given.steps}"] * bool(given.steps)
    )
    command(folder, "models", "export", json.loads(printed)["version"] or sys.exit(printed), "model")
    result = {"judged": len(ids), "cores": cpu_count(), "retrain_seconds": seconds, **json.loads(printed)}
    result["recipe"] = json.loads(Path(folder, "model", "history.json").read_bytes())["recipe"]
    print(json.dumps(result), file=sys.stderr, flush=True)
    if given.gate:
        printed, result["gate_seconds"] = command(folder, "evaluate", *common)
        result["gate"] = {name: json.loads(printed)[name] for name in ("outcome", "reason")}

    scores = [score(load_analyzer(Path(folder, "model"), device="cpu")), baseline]
    for name, now, then in zip(("stances", "opinions", *(path.stem for path in given.field)), *scores, strict=True):
        figures = figures_of(now, then)
        result[name] = {"comments": len(now.counts)} | {task: figures[task] for task in SHOWN if task in figures}
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feed", type=Path, nargs="+")
    parser.add_argument("--stances", type=Path, required=True)
    parser.add_argument("--opinions", type=Path, required=True)
    parser.add_argument("--test-stances", type=Path, help="more stances to score on, which are never stored")
    parser.add_argument("--field", type=Path, action="append", default=[], help="labelled comments of other feeds")
    parser.add_argument("--model", default="default", help="a name, or an absolute path")
    parser.add_argument("--labels", type=int, help="judge only this many of the comments")
    parser.add_argument("--steps", type=int, help="the most that retrain may take")
    parser.add_argument("--thin", type=int, default=1, help="score only one test thread or field comment in this many")
    parser.add_argument("--gate", action="store_true", help="run the gate too")
    parser.add_argument("--keep", help="a new folder in which to leave the database and the retrained model")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        Path(place := options.keep or scratch).mkdir(exist_ok=not options.keep)
        print(json.dumps(measure(options, place), indent=2))
