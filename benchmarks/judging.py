"""What a judge adds on an answer set, through the product's own requests.

    python benchmarks/judging.py write ANSWERS.json DATABASE FOLDER
    python benchmarks/judging.py score ANSWERS.json DATABASE FOLDER SCORER.py [--shares 0 0.25 1]

DATABASE is SQLite, with the answer set's feed analysed and its subjects declared. It is never changed.

`write` puts the requests for the set's sampled comments in FOLDER/requests.jsonl, with their threads as context.
Have them answered into FOLDER/answers*.jsonl, as a Batch API would, by a model that has not seen the labels.

`score` lets the product spend a budget of each share of the sample, on the sampled comments of its own choice. Its
requests are answered with what the model said of the same comments, so one set of answers serves any later database.
"""

import argparse
import json
import runpy
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from threadtone.core.settings.judge import JudgeSettings
from threadtone.learning.judge.asking import ask
from threadtone.learning.judge.files import reply_from, write_requests
from threadtone.learning.judge.shapes import RefusedError, answer_in
from threadtone.learning.judge.spending import EVERYTHING, USUAL, Spending
from threadtone.storage.db.database import Database
from threadtone.storage.db.judge_tables import judge_entries
from threadtone.storage.db.tables import comments

ENTRIES = select(*judge_entries.c["request_id", "entry"], comments.c.id).join(comments)


@contextmanager
def copy_of(database):
    with TemporaryDirectory() as folder:
        path = f"{folder}/copy.db"
        with closing(sqlite3.connect(database)) as original, closing(sqlite3.connect(path)) as copy:
            original.backup(copy)
        with Database(path) as db:
            yield db, path


def within(db, sample, finders):
    """The product's own finders, with what is not in the sample struck off their lists."""
    with db.read() as connection:
        pks = {pk for pk, id_ in connection.execute(select(*comments.c["pk", "id"])) if id_ in sample}
    return {why: lambda *given, find=find: [pk for pk in find(*given) if pk in pks] for why, find in finders.items()}


def write(answer_set, database, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with copy_of(database) as (db, _):
        spending = Spending(db, JudgeSettings(), "file", len(answer_set["comments"]))
        write_requests(
            db, folder / "requests.jsonl", spending.questions(within(db, answer_set["comments"], EVERYTHING))
        )
        with db.read() as connection:
            (folder / "entries.json").write_text(json.dumps([list(row) for row in connection.execute(ENTRIES)]))
    print(f"{spending.report.sent:,} comments in {spending.report.requests:,} requests")


def recorded(folder):
    """What the model said of each comment, by its id."""
    entries, said = json.loads((folder / "entries.json").read_text()), {}
    for path in sorted(folder.glob("answers*.jsonl")):
        for line in filter(str.strip, path.read_text(encoding="utf-8").split("\n")):
            request, reply = reply_from(json.loads(line))
            asked = [(entry, id_) for each, entry, id_ in entries if each == request]
            try:
                answer = answer_in(reply, [entry for entry, _ in asked])
            except RefusedError as error:
                print(f"{path.name}, {request}: {error}")
                continue
            said |= {id_: answer[entry] for entry, id_ in asked if entry in answer}
    return said


def replaying(db, said):
    def judge(body):
        wanted = body["response_format"]["json_schema"]["schema"]["required"]
        with db.read() as connection:
            rows = connection.execute(ENTRIES.where(judge_entries.c.outcome.is_(None))).all()
        answer = {entry: said[id_] for _, entry, id_ in rows if entry in wanted and id_ in said}
        return {"choices": [{"message": {"content": json.dumps(answer)}}]}

    return judge


def score(answer_set, database, folder, scorer, shares):
    said, sample = recorded(folder), answer_set["comments"]
    print(f"{len(said):,} of {len(sample):,} comments have an answer")
    for share in shares:
        with copy_of(database) as (db, path):
            spending = Spending(db, JudgeSettings(), "command", round(share * len(sample)))
            questions = spending.questions(within(db, sample, EVERYTHING if share == 1 else USUAL))
            ask(db, replaying(db, said), questions, 1, report := spending.report)
            figures = runpy.run_path(str(scorer))["score"](answer_set, path)
        print(json.dumps({"share": share, **figures, "judged": dict(report.judged), "unjudged": dict(report.unjudged)}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("write", "score"))
    for name in ("answers", "database", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("scorer", type=Path, nargs="?", help="a script with `score(answer_set, database)`")
    parser.add_argument("--shares", type=float, nargs="+", default=[0, 0.25, 1])
    options = parser.parse_args()
    answer_set = json.loads(options.answers.read_text(encoding="utf-8"))
    if options.step == "write":
        write(answer_set, options.database, options.folder)
    elif options.scorer:
        score(answer_set, options.database, options.folder, options.scorer, options.shares)
    else:
        parser.error("score needs SCORER.py")


if __name__ == "__main__":
    main()
