"""One run through each door, as a process of its own. `doors.py` chooses the runs and compares them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple
from uuid import uuid4

import httpx
from feeds import passages_of
from sqlalchemy import text
from stream_rig import THREADTONE, free_port

from threadtone import Comment
from threadtone.core.analysis import public_fields
from threadtone.core.batches import batched
from threadtone.core.messages import comment_message
from threadtone.core.settings import load_settings
from threadtone.dashboard.analyzing import MAX_TEXTS
from threadtone.storage.comments.analyses import current_analyses
from threadtone.storage.db.database import Database
from threadtone.streams.publishing import publish

LABELLED_SHARE, MOST_LABELS = 0.5, 2_000
PIPE = """
import json, os, sys, threadtone
analyzer = threadtone.load(os.environ["THREADTONE_MODEL"], device=os.environ["THREADTONE_DEVICE"])
rows = map(json.loads, open(sys.argv[1], "rb"))
for _ in analyzer.pipe(threadtone.Passage(row["text"], row["parent"], row["title"]) for row in rows):
    pass
"""
PLUGIN = """
import asyncio, os, faust
from threadtone.streams.plugin import attach
async def main(topic):
    broker, loop = "kafka://" + os.environ["THREADTONE_KAFKA"], asyncio.get_running_loop()
    app = faust.App(topic, broker=broker, loop=loop, web_enabled=False)
    attach(app, topic)
    await app.start()
    await app.wait_until_stopped()
asyncio.run(main(os.environ["THREADTONE_KAFKA_TOPIC"]))
"""
WAITING = "SELECT EXISTS (SELECT 1 FROM pending WHERE error IS NULL) OR EXISTS (SELECT 1 FROM outbox)"


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: int


class Runs:
    """The doors, on one list of comments. Those after `analyze` use its database, and should run in `DOORS`' order."""

    def __init__(self, comments: Sequence[Comment], folder: Path, new_db: Callable[[], str]) -> None:
        self._comments, self._folder, self._new_db = comments, folder, new_db
        self._analysed: str | None = None

    def analyze(self) -> Cost:
        self._analysed = self._new_db()
        return self.again()

    def again(self) -> Cost:
        return self._command("analyze", self._file("comments.jsonl", map(comment_message, self._comments)))

    def predict(self) -> Cost:
        return self._timed([*THREADTONE, "predict", self._passage_file])

    def pipe(self) -> Cost:
        return self._timed([sys.executable, "-c", PIPE, self._passage_file])

    def http(self) -> Cost:
        port, batches = free_port(), list(batched(self._passages, MAX_TEXTS))

        def post_all(ended: Event) -> None:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=None) as client:
                while batches and not ended.wait(0.001):
                    try:
                        client.post("/api/analyze", json={"texts": batches[0]}).raise_for_status()
                        del batches[0]
                    except httpx.ConnectError:
                        ended.wait(0.02)

        return self._timed([*THREADTONE, "dashboard", "--port", str(port)], post_all, db=self._new_db())

    def worker(self) -> Cost:
        return self._consumed([*THREADTONE, "worker", "--port", str(free_port())])

    def plugin(self) -> Cost:
        return self._consumed([sys.executable, "-c", PLUGIN])

    def subjects(self) -> Cost:
        return self._command("subjects", "add", self._subject, "--match", f"{self._subject}*")

    def report(self) -> Cost:
        subprocess.run([*THREADTONE, "subjects", "add", self._subject, "--db", self._db], stdout=subprocess.DEVNULL)
        return self._command("report", self._subject, "--out", "report.html", "--no-summary")

    def export(self) -> Cost:
        return self._command("export", "opinions.csv")

    def reanalyze(self) -> Cost:
        with Database(self._db) as db, db.write() as connection:
            connection.execute(text("UPDATE results SET made_by = 'an older model'"))
        return self._command("reanalyze")

    def retrain(self) -> Cost:
        """The labels are the model's own results, which cost as much to learn as any."""
        most = min(round(LABELLED_SHARE * len(self._comments)), MOST_LABELS)
        with Database(self._db) as db, db.read() as connection:
            rows = connection.execute(text(f"SELECT pk, platform, id, text FROM comments ORDER BY pk LIMIT {most}"))
            comments = {row.pk: {"platform": row.platform, "id": row.id, "text": row.text} for row in rows}
            found = current_analyses(connection, list(comments))
        lines = (comments[pk] | {"opinions": public_fields(each)["opinions"]} for pk, each in found.items())
        if found:
            self._command("labels", "import", self._file("labels.jsonl", (json.dumps(each).encode() for each in lines)))
        return self._command("retrain", "--min-new=0")

    @property
    def _db(self) -> str:
        if not self._analysed:
            self.analyze()
        return str(self._analysed)

    @cached_property
    def _subject(self) -> str:
        most = "SELECT subject FROM subject_comments GROUP BY subject ORDER BY COUNT(*) DESC, subject LIMIT 1"
        with Database(self._db) as db, db.read() as connection:
            return connection.scalar(text(most)) or "Nothing"

    @cached_property
    def _passages(self) -> list[dict[str, Any]]:
        return [{"id": number, **asdict(each)} for number, each in enumerate(passages_of(self._comments))]

    @cached_property
    def _passage_file(self) -> Path:
        return self._file("passages.jsonl", (json.dumps(each).encode() for each in self._passages))

    def _file(self, name: str, lines: Any) -> Path:
        (path := self._folder / name).write_bytes(b"".join(line + b"\n" for line in lines))
        return path

    def _command(self, *arguments: str | Path) -> Cost:
        return self._timed([*THREADTONE, *arguments], db=self._db)

    def _consumed(self, program: Sequence[str]) -> Cost:
        """Until a backlog is in the database and on the output topic."""
        address, topic = self._new_db(), f"doors-{uuid4().hex}"
        publish(load_settings(kafka_topic=topic), self._comments)

        def await_all(ended: Event) -> None:
            with Database(address) as db:
                while not ended.wait(0.05):
                    with db.read() as connection:
                        stored = not connection.scalar(text(WAITING)) and connection.scalar(
                            text("SELECT COUNT(*) FROM comments")
                        )
                    if stored == len(self._comments):
                        return

        return self._timed(program, await_all, db=address, kafka_topic=topic, kafka_group=topic)

    def _timed(
        self, program: Sequence[str | Path], client: Callable[[Event], None] | None = None, **settings: str
    ) -> Cost:
        """Until the process ends. With a `client`, it is a server, which is killed once the client is done."""
        variables = os.environ | {f"THREADTONE_{name.upper()}": value for name, value in settings.items()}
        log, ended, peak = self._folder / "log", Event(), 0
        with log.open("w") as sink, ThreadPoolExecutor(1) as pool:
            started = time.perf_counter()
            child = subprocess.Popen(program, cwd=self._folder, env=variables, stdout=subprocess.DEVNULL, stderr=sink)
            served, waited = client and pool.submit(client, ended), None
            try:
                while not (served and served.done()) and not (waited := os.wait4(child.pid, os.WNOHANG))[0]:
                    peak = max(peak, _peak_mb(child.pid))
                    time.sleep(0.01)
            finally:
                seconds = time.perf_counter() - started
                ended.set()
                if is_alive := not (waited and waited[0]):
                    os.kill(child.pid, 9)
                    waited = os.wait4(child.pid, 0)
                _, child.returncode, usage = waited
        if not is_alive and (child.returncode or client):
            raise SystemExit(f"{' '.join(map(str, program))} failed:\n{log.read_text()}")
        if served:
            served.result()
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak)


def _peak_mb(pid: int) -> int:
    """`wait4` would count the memory that this process had when it started that one."""
    with suppress(IndexError):
        return round(int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
    return 0


DOORS = ("analyze", "again", "predict", "pipe", "http", "worker", "plugin")
DOORS += ("subjects", "report", "export", "reanalyze", "retrain")
