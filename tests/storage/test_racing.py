"""On PostgreSQL writers work side by side, and the views end as if they had taken turns."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from random import Random

import pytest
from oracle import VIEWS, Oracle, reading
from sqlalchemy import event, true

from threadtone import Comment
from threadtone.answers.added_themes import add_theme
from threadtone.answers.alerts.arrivals import newest_result
from threadtone.answers.subjects import save_subject
from threadtone.core.batches import batched
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.audits.drawing import draw
from threadtone.storage.comments import thread_locks
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.outbox import drain_outbox, start_output
from threadtone.storage.counts import candidates, recount
from threadtone.storage.db.database import Database, DatabaseUnavailableError
from threadtone.storage.quotes import best_quotes

from fake import FakeModel

pytestmark = pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)

WRITERS = 8
START = datetime(2025, 3, 2, tzinfo=UTC)
SAYINGS = ("tea is good", "Teapot is bad /s", "teapot is odd . pan is fine", "pot is bad . it is good", "so")
SUBJECTS = (Subject("Tea", ("tea*",)), Subject("Kitchen", ("pan", "pot")), Subject("Tea", ("tea*",), parent="Kitchen"))


class Reader(FakeModel):
    def pipe(self, passages):
        return map(reading, passages)


class Feed:
    """Threads with their edits and deletions. The oracle hears of them in the order in which they were made."""

    def __init__(self, seed):
        self.random, self.oracle, self.numbers = Random(seed), Oracle(), count()

    def thread(self):
        """Some replies name no thread, and some name another than their parent's."""
        post = f"p{next(self.numbers)}"
        ids = [post]
        yield self.write(Comment(platform="x", id=post, thread_id=post, title="Kettles"))
        for _ in range(4):
            thread = self.random.choice([post, None, None, f"beside {post}"])
            parent, reply = self.random.choice(ids), f"r{next(self.numbers)}"
            yield self.write(Comment(platform="x", id=reply, thread_id=thread, parent_id=parent))
            ids.append(reply)

    def write(self, comment):
        random, number = self.random, next(self.numbers)
        if not comment.text:
            written = START + timedelta(hours=random.randrange(30))
            comment = replace(comment, author=random.choice(["one", "two", "three", None]), created_at=written)
        text, title = f"{number} lid is loose . {random.choice(SAYINGS)}", comment.title and f"Kettles {number}"
        self.oracle.store(copy := replace(comment, text=text, title=title, edited_at=START + timedelta(days=number)))
        return copy

    def changes(self, edits, deletions):
        for key in self.random.choices(self.oracle.keys("shown"), k=edits):
            yield self.write(self.oracle.rows[key].copy)
        for platform, id_ in self.random.sample(self.oracle.keys("shown"), deletions):
            self.oracle.delete(deletion := Comment(platform=platform, id=id_, deleted=True))
            yield deletion


def race(db, jobs, seed):
    """Each commit is held back a little, so that others act on what it has yet to show."""
    random = Random(seed)

    def dawdle(_):
        time.sleep(random.uniform(0, 0.03))

    event.listen(db.engine, "commit", dawdle)
    with ThreadPoolExecutor(WRITERS) as pool:
        for job in [pool.submit(job) for job in jobs]:
            job.result()
    event.remove(db.engine, "commit", dawdle)


def test_after_writers_have_raced_every_view_equals_a_count_from_scratch(db, rows, monkeypatch):
    monkeypatch.setattr(candidates, "FEWEST_NAMINGS", 1)
    start_output(db, keep_marks=False)
    feed, latest = Feed(0), {}

    def send(changes):
        for change in changes:
            said = (change.sequence, change.comment["text"])
            latest[change.comment["id"]] = max(said, latest.get(change.comment["id"], said))

    for number, subject in enumerate(SUBJECTS):
        copies = [*(copy for _ in range(4) for copy in feed.thread()), *feed.changes(edits=8, deletions=3)]
        copies += feed.random.sample(copies, 3)
        feed.random.shuffle(copies)
        jobs = [partial(BatchStep(db, Reader).process, batch, live=True) for batch in batched(copies, 2)]
        jobs.insert(10, partial(save_subject, db, subject))
        jobs.insert(13, partial(drain_outbox, db, send, 1_000))
        feed.oracle.subjects[subject.key] = subject
        race(db, jobs, number)
        assert rows("SELECT pk FROM uncounted UNION ALL SELECT key FROM name_locks") == []
        list(BatchStep(db, Reader).catch_up())
        for view, expected in feed.oracle.views().items():
            assert Counter(rows(f"SELECT {VIEWS[view]} FROM {view}")) == Counter(expected), view
    drain_outbox(db, send, 1_000)
    assert {id_: text for id_, (_, text) in latest.items()} == dict(rows("SELECT id, text FROM comments"))


@contextmanager
def uncounted(monkeypatch):
    """As when a writer dies between its commit and its count."""
    with monkeypatch.context() as patch:
        patch.setattr(thread_locks, "count_changes", bool)
        yield


def test_a_batch_waits_for_its_own_threads_and_for_no_other_nor_for_a_count(db, monkeypatch):
    monkeypatch.setattr("threadtone.storage.db.database._TRY_SECONDS", 0.1)
    db.stopping.set()
    save_comments(db, [Comment(id="a", thread_id="t", text="tea is good")])
    with uncounted(monkeypatch), db.write_counts(), db.write_beside(lambda _: ["t"]):
        batch = [Comment(id="b", thread_id="u", text="tea is bad"), Comment(id="c", deleted=True)]
        assert BatchStep(db, Reader).process(batch, live=True).analyzed == 1
        with pytest.raises(DatabaseUnavailableError, match="locked by another writer"):
            save_comments(db, [Comment(id="d", parent_id="a", text="tea is odd")])


def test_a_batch_that_reaches_further_than_its_locks_is_stored_alone(db, rows, monkeypatch):
    def overtake(_, __, statement, *rest):
        if "INSERT INTO name_locks" in statement and not overtaken:
            overtaken.append(True)
            save_comments(db, [Comment(id="a", thread_id="t", text="tea is good")])

    overtaken, alone, write = [], [], Database.write
    monkeypatch.setattr(Database, "write", lambda db: alone.append(True) or write(db))
    event.listen(db.engine, "before_cursor_execute", overtake)
    assert save_comments(db, [Comment(id="b", parent_id="a", text="tea is bad")]).new == 1
    assert (alone, rows("SELECT thread FROM comments")) == ([True], [("t",), ("t",)])


def test_a_count_that_must_erase_more_than_derived_rows_is_made_alone(db, step, rows, monkeypatch):
    step.process([Comment(id="a", text="tea is good"), Comment(id="b", text="pan is bad")])
    draw(db, "tea", 2)
    alone, write = [], Database.write
    monkeypatch.setattr(Database, "write", lambda db: alone.append(True) or write(db))
    save_comments(db, [Comment(id="a", deleted=True)])
    assert (alone, rows("SELECT * FROM audit_frame")) == ([True], [])
    assert rows("SELECT subject FROM subject_totals") == [("pan",)]


def test_what_a_dead_writer_left_uncounted_is_not_quoted_and_is_counted_by_the_next(db, step, rows, monkeypatch):
    step.process([Comment(id=id_, text=f"tea is good {id_}") for id_ in "abc"])
    with uncounted(monkeypatch):
        save_comments(db, [Comment(id="a", deleted=True), Comment(id="b", text="so", edited_at=60)])
    with db.read() as connection:
        assert ["".join(quote.parts) for quote in best_quotes(connection, true())] == ["tea is good c"]
    assert rows("SELECT comments FROM subject_totals") == [(3,)]
    recount.recount_slice(db, 1)
    assert rows("SELECT comments FROM subject_totals") == [(1,)]


def test_a_long_queue_is_counted_whole_in_several_turns(db, step, rows, monkeypatch):
    monkeypatch.setattr(recount, "STALE_BATCH", 2)
    with uncounted(monkeypatch):
        for id_ in "abc":
            step.process([Comment(id=id_, text="tea is good")], live=True)
    assert newest_result(db) == 3
    assert rows("SELECT comments FROM subject_totals") == [(3,)]


def test_a_topic_that_is_added_takes_the_opinions_that_were_saved_out_of_order(db, step, rows):
    def overtake(connection):
        if connection.exec_driver_sql("SELECT COUNT(*) FROM opinions").scalar() and not adding:
            adding.append(None)
            step.process([Comment(id="b", text="tea is bad")], live=True)
            adding[0] = pool.submit(add_theme, db, "Taste", ["good", "bad"], (), None)
            # Time enough to scan the later opinion, were it not made to wait for this one.
            time.sleep(0.5)

    adding = []
    with ThreadPoolExecutor(1) as pool:
        event.listen(db.engine, "commit", overtake)
        step.process([Comment(id="a", text="tea is good")])
        adding[0].result()
    assert rows("SELECT theme FROM subject_opinions") == [("Taste",), ("Taste",)]
