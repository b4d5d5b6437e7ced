"""Pin a release: `RELEASE/.venv/bin/python tests/releases/make.py RELEASE FOLDER`, where RELEASE is a checkout of it.

It drives that release's own commands, and leaves in FOLDER its two databases, the files that it wrote, and what it
read back from them. A folder is never made again: it stands for what users have.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

release, folder = (Path(name).resolve() for name in sys.argv[1:])
sys.path.insert(0, str(release / "tests"))

from servers import postgres, postgres_programs  # noqa: E402

import tiny  # noqa: E402

VIEWS = ("comment_facts", "opinion_facts", "subject_totals", "subject_days", "subject_themes", "unreadable")


def write(name, rows):
    Path(name).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))
    return name


def comment(id_, text, day=1, **fields):
    place = {"platform": "forum", "thread_id": f"t{day}", "created_at": f"2026-03-{day:02}T20:00:00Z"}
    return {"id": id_, "text": text, **place, **fields}


def label(line, **fields):
    start = line["text"].index(" is ") + 4
    opinion = {"expression": {"start": start, "end": len(line["text"]) - 1}, "polarity": "negative"}
    return line | {"opinions": [opinion | {"about": line["text"].split()[1]}], "sarcasm": "yes", **fields}


def fill(url):
    def run(*arguments):
        command = [release / ".venv/bin/threadtone", *arguments]
        settings = {"THREADTONE_DB": url, "THREADTONE_MODEL": ".", "THREADTONE_TIME_ZONE": "Asia/Shanghai"}
        return subprocess.check_output(command, env=os.environ | settings, text=True)

    feed = [
        comment(f"{thing}-{n}", f"The {thing} is {words}.", n + 1, author=f"a{n % 4}", score=n, extra={"lot": n})
        for thing in tiny.THINGS
        for n, words in enumerate(tiny.VERDICTS)
    ]
    odd = [
        comment("t9", "The new kettle is out.", 9, title="Foldo kettle", url="https://forum.example/t9"),
        comment("reply", "It is awful", 9, parent_id="t9", community="kitchen"),
        comment("nameless", "I hate it 太卡了", 9, parent_id="t9"),
        comment("edited", "The screen is good.", 9, parent_id="reply"),
        comment("erased", "The battery is slow.", 9, parent_id="t9"),
        {"platform": "forum", "id": "undated", "text": "I love the editor"},
        "{cut short",
    ]
    run("analyze", write("feed.jsonl", [*feed, *odd]), "--tag", "first")
    later = comment("edited", "The screen is awful.", 9, edited_at="2026-03-10T00:00:00Z")
    run("analyze", write("later.jsonl", [later, {"platform": "forum", "id": "erased", "deleted": True}]))
    labels = [label(line, person="reader 1", sampled=n % 2 == 0) for n, line in enumerate(feed[:24])]
    votes = [label(feed[-1], person=f"reader {n}", round="blind") for n in (1, 2)]
    run("labels", "import", write("labels.jsonl", [*labels, *votes]))
    run("subjects", "add", "Kettle", "--match", "kett*", "--exclude", "kettlebell", "--parent", "Foldo")
    run("subjects", "add", "Phone", "--match", "screen", "--match", "battery")
    run("subjects", "default", "t9", "Kettle")
    run("themes", "show", "Phone")
    blamed = "SELECT MIN(theme_id) AS id FROM subject_themes WHERE subject = 'Phone' AND meant = 'negative'"
    run("themes", "rename", str(json.loads(run("sql", blamed, "--json"))["id"]), "wear and tear")
    version = json.loads(run("retrain", "--min-new", "1", "--steps", "4", "--json"))["version"]
    run("evaluate")
    run("models", "promote", version)

    run("labels", "export", "exported.jsonl")
    found = {"models": json.loads(run("models", "list", "--json"))}
    found["labels"] = list(map(json.loads, Path("exported.jsonl").read_text().splitlines()))
    for view in VIEWS:
        found[view] = list(map(json.loads, run("sql", f"SELECT * FROM {view}", "--json").splitlines()))
    return found


def keep(name, content):
    (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


folder.mkdir(parents=True)
with TemporaryDirectory() as scratch, postgres() as server:
    # The model names its encoder by the path that it was given.
    os.chdir(scratch)
    os.environ["XDG_CACHE_HOME"] = scratch
    tiny.build(Path())
    keep("sqlite.json", json.dumps(fill("threadtone.db")).encode())
    keep("sqlite.db", Path("threadtone.db").read_bytes())
    keep("postgresql.json", json.dumps(fill(server.url)).encode())
    dump = [postgres_programs() / "pg_dump", "--no-owner", "--no-privileges", "--inserts", server.url]
    keep("postgresql.sql", subprocess.check_output(dump))
    shutil.copytree("encoder", folder / "encoder")
    shutil.copy("exported.jsonl", folder / "labels.jsonl")
