"""On PostgreSQL writers work side by side, and the views end as if they had taken turns."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from random import Random

import pytest
from oracle import VIEWS, Oracle, reading
from sqlalchemy import event, select

from threadtone import Comment
from threadtone.answers.added_themes import add_theme
from threadtone.answers.alerts.arrivals import newest_result
from threadtone.answers.alerts.checking import Alerts
from threadtone.answers.subjects import save_subject
from threadtone.core.batches import batched
from threadtone.core.settings.alerts import AlertSettings
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.audits.drawing import draw
from threadtone.storage.comments import outdating
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.outbox import drain_outbox, start_output
from threadtone.storage.counts import candidates, ledger, moves, queues, recount
from threadtone.storage.db import locks
from threadtone.storage.db.database import Database, DatabaseUnavailableError
from threadtone.storage.db.tables import comments, metadata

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
        list(BatchStep(db, Reader).catch_up())
        assert not any(rows(f"SELECT * FROM {table}") for table in ("ungrouped", "name_locks", "stale"))
        for view, expected in feed.oracle.views().items():
            assert Counter(rows(f"SELECT {VIEWS[view]} FROM {view}")) == Counter(expected), view
    drain_outbox(db, send, 1_000)
    assert {id_: text for id_, (_, text) in latest.items()} == dict(rows("SELECT id, text FROM comments"))


@contextmanager
def uncounted(monkeypatch):
    """As when a writer dies after its first commit."""
    with monkeypatch.context() as patch:
        patch.setattr(recount, "_settle", lambda *_, **__: None)
        yield


@pytest.fixture
def alone(monkeypatch):
    """Has an item for each transaction that has held up all others."""
    calls, write = [], Database.write
    monkeypatch.setattr(Database, "write", lambda db: calls.append(True) or write(db))
    return calls


def once_before(monkeypatch, module, name, work):
    """Another writer does `work` just before the next call of a function."""
    function = getattr(module, name)

    def overtaken(*arguments):
        monkeypatch.setattr(module, name, function)
        work()
        return function(*arguments)

    monkeypatch.setattr(module, name, overtaken)


def test_a_batch_waits_for_its_own_threads_and_for_no_other(db, rows, alone, monkeypatch):
    def meanwhile(_):
        batch = [Comment(id="b", thread_id="u", text="tea is bad"), Comment(id="c", deleted=True)]
        BatchStep(db, Reader).process(batch, live=True)
        BatchStep(db, Reader).process([replace(batch[0], text="pan is bad", edited_at=60)], live=True)
        assert rows("SELECT subject, comments FROM subject_totals") == [("pan", 1)]
        save_comments(db, [Comment(id="b", deleted=True)])
        with pytest.raises(DatabaseUnavailableError, match="locked by another writer"):
            save_comments(db, [Comment(id="d", parent_id="a", text="tea is odd")])

    monkeypatch.setattr("threadtone.storage.db.database._TRY_SECONDS", 0.1)
    db.stopping.set()
    save_comments(db, [Comment(id="a", thread_id="t", text="tea is good")])
    db.write_beside(meanwhile, lambda _: ["t"])
    assert (alone, rows("SELECT * FROM subject_totals")) == ([], [])


def test_a_batch_that_reaches_further_than_its_locks_is_stored_alone(db, rows, alone, monkeypatch):
    parent = Comment(id="a", thread_id="t", text="tea is good")
    once_before(monkeypatch, locks, "lock_keys", partial(save_comments, db, [parent]))
    assert save_comments(db, [Comment(id="b", parent_id="a", text="tea is bad")]).new == 1
    assert (alone, rows("SELECT thread FROM comments")) == ([True], [("t",), ("t",)])


def test_a_count_that_must_erase_more_than_derived_rows_is_made_alone(db, step, rows, alone):
    step.process([Comment(id="a", text="tea is good"), Comment(id="b", text="pan is bad")])
    draw(db, "tea", 2)
    alone.clear()
    save_comments(db, [Comment(id="a", deleted=True)])
    assert (alone, rows("SELECT * FROM audit_frame")) == ([True], [])
    assert rows("SELECT subject FROM subject_totals") == [("pan",)]


def test_rows_follow_a_name_that_moved_while_they_were_being_derived(db, step, rows, alone, monkeypatch):
    def other():
        BatchStep(db, FakeModel).process([Comment(id="b", text="Foldo is bad")], live=True)

    step.process([Comment(id="first", text="pan is good")])
    once_before(monkeypatch, ledger, "lock_keys", other)
    step.process([Comment(id="a", text="Foldo2 is good")])
    assert rows("SELECT subject, comments FROM subject_totals ORDER BY 2") == [("pan", 1), ("Foldo", 2)]
    assert (alone, rows("SELECT subject FROM subject_spellings WHERE spelling = 'Foldo2'")) == ([], [("Foldo",)])


@contextmanager
def regrouping_elsewhere(db):
    with db.read() as other:
        other.exec_driver_sql(f"SELECT pg_advisory_xact_lock({locks.FAMILIES})")
        yield


@pytest.fixture
def _impatient(db, monkeypatch):
    """A writer that has to wait fails."""
    monkeypatch.setattr("threadtone.storage.db.database._TRY_SECONDS", 0.1)
    monkeypatch.setattr(queues, "RESERVED_SECONDS", 600)
    db.stopping.set()


@pytest.mark.usefixtures("_impatient")
def test_a_batch_is_counted_without_waiting_for_the_families_until_they_are_late(db, step, rows, monkeypatch):
    totals = "SELECT subject, comments FROM subject_totals"
    step.process([Comment(id="a", text="Foldo is good")])
    with regrouping_elsewhere(db):
        step.process([Comment(id="b", text="Foldo is bad"), Comment(id="c", text="Foldo2 is bad")], live=True)
        assert rows(totals) == [("Foldo", 2)]
        with pytest.raises(DatabaseUnavailableError, match="locked by another writer"):
            recount.finish_recount(db)
    recount.recount_slice(db, 10)
    assert rows(totals) == [("Foldo", 3)]

    monkeypatch.setattr(queues, "RESERVED_SECONDS", 0)
    with regrouping_elsewhere(db), pytest.raises(DatabaseUnavailableError, match="locked by another writer"):
        step.process([Comment(id="d", text="Foldo is odd")], live=True)


@pytest.mark.usefixtures("_impatient")
@pytest.mark.parametrize("by", ["its next batch", "its chore", "a command"])
def test_a_moved_comment_in_a_busy_thread_is_left_to_that_thread_s_writer(db, db_url, step, rows, by):
    with Database(db_url) as owner:
        BatchStep(owner, FakeModel).process([Comment(id="a", thread_id="t", text="Foldo2 is good")], live=True)
        owner.write_beside(lambda _: step.process([Comment(id="b", text="Foldo is bad")], live=True), lambda _: ["t"])
        assert (recount.recount_slice(db, 10), rows("SELECT comments FROM subject_totals")) == (0, [(1,)])
        if by == "its next batch":
            BatchStep(owner, FakeModel).process([Comment(id="c", text="so")], live=True)
        elif by == "its chore":
            recount.recount_slice(owner, 10)
        else:
            recount.finish_recount(db)
    assert rows("SELECT subject, comments FROM subject_totals") == [("Foldo", 2)]


def test_an_alert_s_check_waits_for_an_earlier_result_and_holds_up_no_writer(db, step, rows, alone):
    def overtake(connection):
        if connection.exec_driver_sql("SELECT COUNT(*) FROM results").scalar() and not checks:
            checks.append(None)
            step.process([Comment(id="b", text="tea is bad")], live=True)
            checks[0] = pool.submit(lambda: (newest_result(db), rows("SELECT COUNT(*) FROM results")))
            # Time enough to pass the earlier result, were it not made to wait for it.
            wait(checks, timeout=0.5)
            step.process([Comment(id="c", text="tea is odd")], live=True)

    checks = []
    with ThreadPoolExecutor(1) as pool:
        event.listen(db.engine, "commit", overtake)
        step.process([Comment(id="a", text="tea is good")])
    assert (checks[0].result()[1], newest_result(db), alone) == ([(3,)], 3, [])


@pytest.mark.parametrize("moved_at_once", [500, 0])
def test_late_comments_fire_though_their_name_joins_the_subject_after_a_check(db, step, monkeypatch, moved_at_once):
    monkeypatch.setattr(moves, "MOVED_AT_ONCE", moved_at_once)
    monkeypatch.setattr(queues, "RESERVED_SECONDS", 600)
    alerts = Alerts(AlertSettings(alerts=[{"name": "turn", "subject": "Foldo"}]))
    step.process([Comment(id=f"a{number}", text="Foldo is good") for number in range(10)])
    outcomes, later = alerts.check(db, START), START + timedelta(hours=5)
    with regrouping_elsewhere(db):
        step.process([Comment(id=f"b{n}", text="Foldo2 is bad", created_at=START) for n in range(10)], live=True)
    outcomes += alerts.check(db, later)
    recount.finish_recount(db)
    outcomes += alerts.check(db, later)
    assert sum(outcome.fired for outcome in outcomes) == 1


def test_a_topic_that_is_dropped_while_an_opinion_is_filed_under_it_comes_back(db, step, rows, monkeypatch):
    step.process([Comment(id="a", text="tea is bad")])
    once_before(monkeypatch, ledger, "lock_keys", partial(save_comments, db, [Comment(id="a", deleted=True)]))
    step.process([Comment(id="b", text="pan is bad")], live=True)
    assert rows("SELECT subject, theme FROM subject_themes") == [("pan", "bad")]


def test_one_author_counts_once_when_two_writers_have_their_comments(db, step, rows, monkeypatch):
    def other():
        jobs.append(pool.submit(BatchStep(db, FakeModel).process, [replace(said, id="b")], live=True))
        # Time enough to count the author, were it not made to wait for this writer.
        wait(jobs, timeout=1)

    said, jobs = Comment(id="a", author="one", text="tea is good"), []
    step.process([Comment(id="first", text="pan is good")])
    with ThreadPoolExecutor(1) as pool:
        once_before(monkeypatch, ledger, "add_rows", other)
        step.process([said], live=True)
        jobs[0].result()
    assert rows("SELECT comments, authors FROM subject_totals WHERE subject = 'tea'") == [(2, 1)]


def test_an_author_leaves_a_thread_when_one_comment_moves_and_another_is_deleted(db, step, rows, monkeypatch):
    def other():
        jobs.append(pool.submit(save_comments, db, [Comment(id="c", deleted=True)]))
        # Time enough to count the thread's authors, were it not made to wait for this writer.
        wait(jobs, timeout=1)

    parent, jobs = Comment(id="a", thread_id="t", author="one", text="so"), []
    reply = Comment(id="b", parent_id="a", author="two", text="so")
    step.process([parent, reply, replace(parent, id="c", author="two"), replace(parent, id="d")])
    # As with thousands of replies, whose counts follow them to their new thread in the background.
    monkeypatch.setattr(outdating, "STALE_BATCH", 0)
    save_comments(db, [replace(parent, thread_id="u", edited_at=60)])
    with ThreadPoolExecutor(1) as pool:
        once_before(monkeypatch, ledger, "add_rows", other)
        recount.finish_recount(db)
        jobs[0].result()
    assert rows("SELECT thread_id, comments, authors FROM tally_threads ORDER BY 1") == [("t", 1, 1), ("u", 2, 2)]


@pytest.mark.parametrize("is_counted", [True, False])
@pytest.mark.parametrize("other", ["pan is good", "Foldo2 is good"])
def test_a_deletion_erases_in_its_own_transaction(db, step, rows, monkeypatch, other, is_counted):
    step.process([Comment(id="b", text=other)])
    with nullcontext() if is_counted else uncounted(monkeypatch):
        step.process([Comment(id="a", text="Foldo is leaky")], live=True)
    with uncounted(monkeypatch):
        save_comments(db, [Comment(id="a", deleted=True)])
    cells = {str(cell).lower() for name in metadata.tables for row in rows(f"SELECT * FROM {name}") for cell in row}
    assert not any("leaky" in cell or ("foldo" in cell and "foldo" not in other.lower()) for cell in cells)
    assert rows("SELECT subject_key FROM tally_subjects") == [(other.split()[0].lower(),)]


def test_what_a_dead_writer_left_is_no_news_until_it_is_counted_in_the_background(db, db_url, step, rows, monkeypatch):
    monkeypatch.setattr(queues, "RESERVED_SECONDS", 600)
    step.process([Comment(id="a", text="tea is good")])
    with uncounted(monkeypatch), Database(db_url) as dead:
        BatchStep(dead, FakeModel).process([Comment(id="b", text="tea is good")], live=True)
        monkeypatch.setattr(queues, "RESERVED_SECONDS", 0)
        BatchStep(dead, FakeModel).process([Comment(id="c", text="pan is good")], live=True)
    assert (newest_result(db), recount.recount_slice(db, 10)) == (1, 1)
    assert rows("SELECT subject, comments FROM subject_totals ORDER BY 1") == [("pan", 1), ("tea", 1)]
    recount.finish_recount(db)
    assert (newest_result(db), rows("SELECT SUM(comments) FROM subject_totals")) == (3, [(3,)])


def test_a_result_is_no_news_before_it_is_counted_though_its_comment_was_queued_already(db, step, monkeypatch):
    step.process([Comment(id="a", text="tea is good")])
    pks = save_comments(db, [Comment(id="b", text="tea is bad")]).pks
    with db.write() as connection:
        recount.mark_stale(connection, select(comments.c.pk))
    with uncounted(monkeypatch):
        step.analyze(pks)
    assert newest_result(db) == 1
    recount.finish_recount(db)
    assert newest_result(db) == 2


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
