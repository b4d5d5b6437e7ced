"""After any run of changes and crashes, nothing is lost, nothing erased is left, and each view is exact.

For a longer search: THREADTONE_TEST_EXAMPLES=200 pytest tests/storage/test_stateful.py --hypothesis-seed 1
"""

import json
import os
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from oracle import VIEWS, Label, Oracle, markers, reading
from servers import postgres_programs
from sqlalchemy import event, inspect

from threadtone import Analysis, Comment, Opinion, Passage, ThreadtoneError
from threadtone.answers import subjects
from threadtone.core.comments import Unreadable
from threadtone.core.copies import apart_id
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.sources.files.options import FileOptions
from threadtone.sources.files.reader import FileReader
from threadtone.storage.comments.lookup import stored_comments
from threadtone.storage.comments.results import save_label, withdraw_label
from threadtone.storage.counts import candidates
from threadtone.storage.db.tables import metadata
from threadtone.storage.erasure.choosing import Selection
from threadtone.storage.erasure.forgetting import forget
from threadtone.storage.erasure.sqlite_files import clean_files

from fake import FakeModel

# Each comment's thread and parent. Two replies name no thread, and two ids are on both platforms.
PLACES = {
    ("x", "p"): ("p", None),
    ("x", "a"): ("p", "p"),
    ("x", "b"): (None, "a"),
    ("x", "c"): ("p", "b"),
    ("y", "p"): ("p", None),
    ("y", "a"): (None, "p"),
}
KEYS, PLATFORMS = st.sampled_from(list(PLACES)), st.sampled_from("xy")
AUTHORS = [f"zqauthor{number}q" for number in range(3)]
WRITTEN = ["2025-03-02T09:00Z", "2025-03-02T11:00Z", "2020-03-02T09:00Z", "1970-01-02T00:00Z", "2099-01-01T00:00Z"]
TIMES = st.sampled_from([*map(datetime.fromisoformat, WRITTEN), None])
SAYINGS = st.sampled_from(["tea is good", "Teapot is bad /s", "teapot is odd . pan is fine", "so"])
SUBJECTS = [
    *(Subject("Tea", ("tea*",), parent=parent) for parent in (None, "Kitchen")),
    Subject("Pan", ("pot",), parent="Kitchen"),
    Subject("Brands", ("zq*",)),
]
# These runs make no audit and no intent.
NOT_IN_ORACLE = ("subject_checks", "subject_estimates", "subject_topic_estimates", "intent_comments", "subject_intents")
# These only regroup rows that the oracle checks, and are held against a report's figures.
OF_REPORTS = ("intent_topics", "subject_mentions", "subject_topics", "subject_votes", "saved_searches")
OF_REPORTS += ("subject_day_votes", "subject_hour_votes", "subject_topic_votes")


class Crash(BaseException):
    """No handler of errors sees it, as none sees a kill."""


class Borrower(FakeModel):
    def pipe(self, passages):
        return map(reading, passages)


def as_json(copy):
    names = ("platform", "id", "thread_id", "parent_id", "title", "author", "created_at", "edited_at", "observed_at")
    record = {name: getattr(copy, name) for name in (*names, "deleted", "removed", "text")}
    return json.dumps({name: value for name, value in record.items() if value}, default=datetime.isoformat)


class Machine(RuleBasedStateMachine):
    def __init__(self, db, rows):
        super().__init__()
        self.db, self.rows, self.step = db, rows, BatchStep(db, Borrower)
        self.oracle, self.sent, self.backup, self.numbers = Oracle(), [], None, count()
        self.is_sqlite = db.engine.dialect.name == "sqlite"
        self.hashes = {db.stored_author(platform, name): name for platform in "xy" for name in AUTHORS}
        self.whole = {name: table.select() for name, table in metadata.tables.items()}
        with db.write() as connection:
            for table in reversed(metadata.sorted_tables):
                connection.execute(table.delete().where(table.name != "meta"))
            if self.is_sqlite:
                connection.exec_driver_sql("DELETE FROM word_index")
        clean_files(db, print)

    @initialize(data=st.data(), late=st.sets(KEYS, max_size=2))
    def begin(self, data, late):
        self.draw = data.draw
        self.send(*(self.first_copy(key) for key in PLACES if key not in late))

    @precondition(lambda self: self.unsent())
    @rule()
    def arrive(self):
        self.send(self.first_copy(self.pick(self.unsent())))

    @precondition(lambda self: self.oracle.keys("shown"))
    @rule(returns=st.booleans(), retitles=st.booleans())
    def edit(self, returns, retitles):
        row, now = self.oracle.rows[self.pick(self.oracle.keys("shown"))], self.now()
        text = self.pick(row.texts) if returns else self.text()
        title = self.marker("title") if retitles and not row.copy.parent_id else row.copy.title
        self.oracle.store(copy := replace(row.copy, text=text, title=title, edited_at=now, observed_at=now))
        self.send(copy)

    @precondition(lambda self: self.oracle.keys("shown", "removed"))
    @rule()
    def remove_or_restore(self):
        row = self.oracle.rows[key := self.pick(self.oracle.keys("shown", "removed"))]
        if row.state == "shown":
            row.state, copy = "removed", Comment(platform=key[0], id=key[1], removed=True, observed_at=self.now())
        else:
            self.oracle.store(copy := replace(row.copy, observed_at=self.now()))
        self.send(copy)

    @rule(names_author=st.booleans())
    def delete(self, names_author):
        key = self.pick(list(PLACES | self.oracle.rows))
        author = self.oracle.rows[key].copy.author if names_author and key in self.oracle.rows else None
        self.oracle.delete(deletion := Comment(platform=key[0], id=key[1], author=author, deleted=True))
        self.send(deletion)

    @precondition(lambda self: self.replies())
    @rule(author=st.sampled_from([*AUTHORS, None]))
    def read_a_rival(self, author):
        rival = replace(self.oracle.rows[self.pick(self.replies())].copy, text=self.text(), author=author)
        self.oracle.store(apart := replace(rival, id=apart_id(rival)))
        self.sent.append(apart)
        self.do(self.read_file, [rival])

    @precondition(lambda self: any(self.oracle.shown(key, "author") for key in PLACES))
    @rule(wins=st.booleans())
    def receive_a_rival(self, wins):
        row = self.oracle.rows[key := self.pick([key for key in PLACES if self.oracle.shown(key, "author")])]
        author = self.pick([name for name in AUTHORS if name != row.copy.author])
        # Replies may repeat a post's title, which would then be of two authors.
        wins = wins and row.copy.parent_id
        seen = self.now() if wins else row.copy.observed_at - timedelta(seconds=1)
        rival = replace(row.copy, text=self.text(), author=author, observed_at=seen)
        rival = rival if wins else replace(rival, title=None)
        self.oracle.keep_stray(replace(row.copy if wins else rival, title=None))
        if wins:
            # The texts that the displaced author had edited away would now come back as rivals.
            self.sent, row.texts = [each for each in self.sent if (each.platform, each.id) != key], []
            self.oracle.store(rival)
        self.sent.append(rival)
        self.do(self.step.process, [rival])

    @rule(key=KEYS | st.just(("x", "other")), author=st.sampled_from(AUTHORS), time=TIMES)
    def receive_a_broken_row(self, key, author, time):
        place = {"platform": key[0], "id": key[1], "thread_id": self.pick(["p", None])}
        place["title"] = place["thread_id"] and self.oracle.shown((key[0], "p"), "title")
        self.oracle.keep_stray(stray := Comment(**place, author=author, created_at=time, text=self.text()))
        self.sent.append(broken := Unreadable("topic", "cut short", as_json(stray)[:-2]))
        self.do(self.step.process, [broken])

    @rule()
    def replay(self):
        self.do(self.step.process, self.draw(st.permutations(self.sent)))

    @precondition(lambda self: self.oracle.keys("shown"))
    @rule(meant=st.sampled_from(["negative", "positive", "neutral"]), times=st.integers(1, 3))
    def label(self, meant, times):
        for _ in range(times):
            passage = self.oracle.passage(key := self.pick(self.oracle.keys("shown")))
            about = self.pick([*markers(passage.parent, passage.title, passage.text), "Teacup", None])
            opinion = Opinion(
                reading(passage).opinions[0].expression, "positive", meant, about=about, compared_to="pot"
            )
            self.oracle.rows[key].labels.append(label := Label(self.marker("person"), passage, Analysis((opinion,))))
            self.do(save_label, self.db, *key, label.analysis, label.person)

    @precondition(lambda self: self.labelled())
    @rule()
    def undo(self):
        row = self.oracle.rows[key := self.pick(self.labelled())]
        if row.label:
            row.labels.remove(row.label)
        self.do(withdraw_label, self.db, *key)

    @rule(
        selection=st.builds(Selection, author=st.sampled_from(AUTHORS), platform=PLATFORMS)
        | st.builds(Selection, thread=st.just("p"), platform=PLATFORMS)
        | st.builds(
            Selection,
            before=st.sampled_from([datetime(year, 1, 1, tzinfo=UTC) for year in (2024, 2024, 2024, 2080)]),
            labelled_too=st.booleans(),
        )
    )
    def forget(self, selection):
        self.oracle.forget(selection)
        self.do(forget, self.db, selection)
        if self.is_sqlite:
            clean_files(self.db, print)
            files = [path.read_bytes() for path in Path().glob(f"{Path(self.db.engine.url.database).name}*")]
            assert files
            self.assert_nothing_erased_in(b"".join(files).decode("latin-1"))

    @rule(subject=st.sampled_from(SUBJECTS))
    def declare_a_subject(self, subject):
        if subject.parent:
            self.oracle.subjects.setdefault(subject.parent.lower(), Subject(subject.parent))
        self.oracle.subjects[subject.name.lower()] = subject
        self.do(subjects.save_subject, self.db, subject)

    @precondition(lambda self: self.oracle.subjects)
    @rule()
    def remove_a_subject(self):
        def remove():
            # The repeat of one that was committed is refused.
            with suppress(ThreadtoneError):
                subjects.remove_subject(self.db, gone.name)

        oracle = self.oracle
        gone = oracle.subjects.pop(key := self.pick(list(oracle.subjects)))
        oracle.subjects |= {k: replace(s, parent=None) for k, s in oracle.subjects.items() if s.parent == gone.name}
        oracle.defaults = {thread: default for thread, default in oracle.defaults.items() if default != key}
        self.do(remove)

    @precondition(lambda self: ("x", "p") in self.oracle.rows)
    @rule(name=st.sampled_from(["Kitchen", "Tea", None]))
    def set_a_default_subject(self, name):
        if name:
            self.oracle.subjects.setdefault(name.lower(), Subject(name))
        self.oracle.defaults["x", "p"] = name and name.lower()
        self.do(subjects.set_default_subject, self.db, "p", name, "x")

    @precondition(lambda self: self.backup is None and (self.is_sqlite or postgres_programs()))
    @rule()
    def back_up(self):
        self.backup = deepcopy((self.oracle, self.sent))
        if self.is_sqlite:
            with self.db.read() as live, closing(sqlite3.connect("backup")) as copy:
                live.connection.driver_connection.backup(copy)
        else:
            self.postgres("pg_dump", "--format=custom", "--file=backup", f"--schema={self.schema()}")

    @precondition(lambda self: self.backup)
    @rule()
    def restore(self):
        (self.oracle, self.sent), self.backup = self.backup, ()
        if self.is_sqlite:
            self.db.engine.dispose()
            Path("backup").replace(self.db.engine.url.database)
        else:
            with self.db.write() as connection:
                connection.exec_driver_sql(f"DROP SCHEMA {self.schema()} CASCADE")
            self.postgres("pg_restore", "backup")
        self.do(self.db.engine.dispose)

    def schema(self):
        return self.db.engine.url.query["options"].rpartition("=")[2]

    def postgres(self, program, *arguments):
        server = self.db.engine.url.set(drivername="postgresql", query={}).render_as_string(hide_password=False)
        subprocess.run([postgres_programs() / program, f"--dbname={server}", *arguments], check=True)

    def pick(self, choices):
        return self.draw(st.sampled_from(choices))

    def marker(self, kind):
        return f"zq{kind}{next(self.numbers)}q"

    def now(self):
        return datetime(2025, 6, 1, tzinfo=UTC) + timedelta(minutes=next(self.numbers))

    def text(self):
        return f"{self.marker('text')} is bad . it is good . {self.draw(SAYINGS)}"

    def unsent(self):
        return [key for key in PLACES if not (key in self.oracle.rows and self.oracle.rows[key].texts)]

    def replies(self):
        return [key for key in PLACES if self.oracle.shown(key, "parent_id")]

    def labelled(self):
        return [key for key in self.oracle.keys("shown") if self.oracle.rows[key].labels]

    def first_copy(self, key):
        thread, parent = PLACES[key]
        # Some exports repeat the post's title on each row.
        title = (
            self.pick([None, self.oracle.shown((key[0], thread or parent), "title")])
            if parent
            else self.marker("title")
        )
        place = {"platform": key[0], "id": key[1], "thread_id": thread, "parent_id": parent, "title": title}
        author, time = self.pick([*AUTHORS, None]), self.draw(TIMES)
        copy = Comment(**place, text=self.text(), author=author, created_at=time, observed_at=self.now())
        self.oracle.store(copy)
        return copy

    def send(self, *copies):
        self.sent += copies
        self.do(self.read_file if self.pick(["topic", "file"]) == "file" else self.step.process, copies)

    def read_file(self, copies):
        Path("comments.jsonl").write_text("\n".join(map(as_json, copies)))
        with closing(FileReader(FileOptions(), lambda _: None)) as reader:
            reader.ledger.stored = partial(stored_comments, self.db)
            list(self.step.store(reader.read(Path("comments.jsonl"))))

    def do(self, change, *arguments):
        """Make a change that the oracle knows of, and check. Sometimes what it queues is left for a later step."""
        self.despite_a_crash(partial(change, *arguments))
        self.check_tables()
        if self.pick(["analyse", "analyse", "leave"]) == "analyse":
            self.despite_a_crash(lambda: list(self.step.catch_up()))
            self.check_views()

    def despite_a_crash(self, work):
        def commit(_):
            if next(commits) == fatal:
                raise Crash

        commits, fatal = count(1), self.pick([None, None, None, 1, 2, 3])
        event.listen(self.db.engine, "commit", commit)
        try:
            work()
        except Crash:
            self.db.engine.dispose()
            work()
        finally:
            event.remove(self.db.engine, "commit", commit)

    def assert_nothing_erased_in(self, content):
        authors = {copy.author for copy in self.oracle.kept()}
        found = {*markers(content), *(name for hashed, name in self.hashes.items() if hashed in content)}
        assert found & (self.oracle.erased | {*AUTHORS} - authors) == set()

    def check_tables(self):
        with self.db.read() as connection:
            tables = {name: connection.execute(query).all() for name, query in self.whole.items()}
        # The repr of a row cuts long values short.
        self.assert_nothing_erased_in(str([tuple(row) for table in tables.values() for row in table]))
        kept = {(row.platform, row.id): row.withheld or row._asdict() for row in tables["comments"]}
        assert {key: (row["text"], row["title"]) for key, row in kept.items() if row["text"]} == {
            key: (row.copy.text, row.copy.title) for key, row in self.oracle.rows.items() if row.state != "erased"
        }
        strays = [markers(row.content.partition('"text"')[2])[0] for row in tables["unreadable"]]
        assert sorted(strays) == sorted(markers(*(stray.text for stray in self.oracle.strays)))
        people = {row.pk: row.made_by for row in tables["results"]}
        about = {row.result_pk: row.about for row in tables["opinions"]}
        assert {
            people[row.result_pk]: (Passage(row.text, row.parent, row.title), about[row.result_pk])
            for row in tables["labels"]
        } == {
            label.person: (label.passage, label.analysis.opinions[0].about)
            for row in self.oracle.rows.values()
            for label in row.labels
        }

    def check_views(self):
        for view, expected in self.oracle.views().items():
            assert Counter(self.rows(f"SELECT {VIEWS[view]} FROM {view}")) == Counter(expected), view


def test_nothing_is_lost_or_left_or_miscounted_in_any_run_of_changes(db, rows, pytestconfig, monkeypatch):
    assert set(inspect(db.engine).get_view_names()) == {*VIEWS, *NOT_IN_ORACLE, *OF_REPORTS, "subject_history"}
    monkeypatch.setattr(candidates, "FEWEST_NAMINGS", 1)
    examples = int(os.environ.get("THREADTONE_TEST_EXAMPLES", "12"))
    search = settings(max_examples=examples, stateful_step_count=25, report_multiple_bugs=False)
    # Shrinking replays a run hundreds of times, which takes too long.
    search = settings(search, phases=["generate"], derandomize=not pytestconfig.getoption("hypothesis_seed"))
    run_state_machine_as_test(lambda: Machine(db, rows), settings=search)
