"""Large work stays out of the live batch, and is done in the background."""

import signal
import subprocess
import sys
from itertools import count
from threading import Event

import pytest
from servers import eventually

from threadtone import Comment
from threadtone.core import batches
from threadtone.core.settings import load_settings
from threadtone.pipeline.backlog import analyze_arrivals, analyze_dependants, analyze_leftovers, recount_queued
from threadtone.pipeline.batch import LIVE_DEPENDANTS, BatchStep, Tally
from threadtone.pipeline.chores import Chores
from threadtone.pipeline.pace import Pace
from threadtone.pipeline.supervisor import start, supervise
from threadtone.storage.comments.pending import count_pending

from fake import FakeModel

on_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)

REPLIES = 300
POST = Comment(id="p", thread_id="p", title="Tea", text="pot is fine")
EDITED = Comment(id="p", thread_id="p", title="Tea.", text="pot is fine", edited_at=60)
THREAD = [Comment(id=f"r{n}", thread_id="p", parent_id="p", text=f"lid{n} is loose") for n in range(REPLIES)]
RESULTS = "SELECT id, fingerprint FROM results JOIN comments ON comments.pk = comment_pk ORDER BY id"


@pytest.fixture
def retitled(step, model):
    step.process([POST, *THREAD])
    list(step.store([EDITED]))
    model.seen.clear()


def test_a_live_batch_leaves_many_dependants_to_the_background(db, step, model, retitled):
    assert step.process([EDITED], live=True) == Tally(unchanged=1, analyzed=1)
    chores = Chores(lambda _, error: pytest.fail(repr(error)))
    chores.in_slices(60, analyze_leftovers)
    for number in count():
        assert step.process([Comment(id=f"new{number}", text="cup is new")], live=True) == Tally(new=1, analyzed=1)
        if not chores.run_slice(step):
            break
    replies = [seen for seen in model.seen if seen.text.startswith("lid")]
    assert (len(replies), {seen.title for seen in replies}, count_pending(db)) == (REPLIES, {"Tea."}, 0)
    assert number > 1


def test_a_live_batch_takes_a_few_dependants_along(step):
    step.process(THREAD[:LIVE_DEPENDANTS])
    assert step.process([POST], live=True) == Tally(new=1, analyzed=1 + LIVE_DEPENDANTS)


def test_two_processes_share_the_dependants(db, step, model, retitled):
    class Overtaken(FakeModel):
        def pipe(self, passages):
            assert analyze_dependants(step, 2 * REPLIES) == REPLIES - 100
            return super().pipe(passages)

    other = BatchStep(db, Overtaken)
    assert analyze_dependants(other, 100) == 100
    assert sorted(seen.text for seen in model.seen + other.model.seen) == sorted(reply.text for reply in THREAD)


def test_what_a_dead_process_stored_or_reserved_is_taken_up_later(db, step, retitled, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        analyze_leftovers(BatchStep(db, lambda: 1 / 0), 100)
    assert analyze_leftovers(step, REPLIES) == REPLIES - 100
    monkeypatch.setattr("time.time", lambda: 2**40)
    assert (analyze_dependants(step, REPLIES), analyze_leftovers(step, REPLIES), count_pending(db)) == (100, 1, 0)


def test_arrivals_go_before_dependants_and_the_latest_first(step, model, retitled):
    list(step.store([Comment(id="new", text="cup is new")]))
    assert [analyze_arrivals(step, 1) for _ in range(3)] == [1, 1, 0]
    assert [seen.text for seen in model.seen] == ["cup is new", POST.text]


def test_a_live_batch_queues_a_large_recount(db, step, rows, monkeypatch):
    monkeypatch.setattr("threadtone.storage.comments.outdating.STALE_BATCH", 5)
    monkeypatch.setattr("threadtone.pipeline.backlog.SMALLEST_RECOUNT", 1)
    step.process([Comment(id=str(n), parent_id="a", text="lid is loose") for n in range(30)])
    step.process([Comment(id="a", thread_id="t", text="pot is fine")], live=True)
    assert ([recount_queued(step, 20) for _ in range(3)], rows("SELECT * FROM stale")) == ([20, 10, 0], [])


def test_slices_grow_or_shrink_to_their_time_and_take_turns(monkeypatch):
    now, sizes = [1.0], {0.001: [], 0.1: []}
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def costing(seconds):
        def work(_, size):
            now[0] += seconds * size
            sizes[seconds].append(size)
            return size

        return work

    chores = Chores()
    for seconds in sizes:
        chores.in_slices(1, costing(seconds), slice_seconds=0.1005)
    assert all(chores.run_slice(None) for _ in range(14))
    assert sizes == {0.001: [4, 8, 16, 32, 64, 100, 100], 0.1: [4] * 7}


@on_sqlite
def test_the_dashboard_reads_again_the_replies_to_a_forgotten_comment(root, cli, db, db_url, step, rows):
    thread = [Comment(id="p", thread_id="p", text="Secret is bad", author="someone"), *THREAD[:20]]
    step.process(thread)
    before = rows(RESULTS)
    cli("forget", "--author", "someone", "--platform", "unknown", "--yes", "--db", db_url)
    command = [sys.executable, root / "tests" / "fake.py", "dashboard", "--port", "0", "--db", db_url]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: count_pending(db) == 0)
        finally:
            server.send_signal(signal.SIGINT)
    assert (len(rows(RESULTS)), set(before) & set(rows(RESULTS))) == (20, set())


@on_sqlite
def test_a_watch_analyses_arrivals_and_dependants(db, step, model, retitled):
    source = start([lambda: eventually(lambda: count_pending(db) == 0, seconds=60)])
    supervise(source, Event(), step, load_settings(), list, pytest.fail)
    assert (model.seen[0].text, len(model.seen)) == (POST.text, 1 + REPLIES)


@pytest.fixture
def model_batches(model, monkeypatch):
    """The sizes of the model's batches, when three long texts are as much as a batch may hold."""
    monkeypatch.setattr(batches, "BATCH_BYTES", 3_000)
    sizes, pipe = [], model.pipe
    model.pipe = lambda passages: (sizes.append(len(passages)), pipe(passages))[1]
    return sizes


LONG = [Comment(id=str(n), text="x" * 1_000) for n in range(7)]


def test_storing_and_catching_up_are_bounded_by_the_length_of_the_texts(step, model_batches, monkeypatch):
    assert [tally.new for tally in step.store(LONG)] == [3, 3, 1]
    monkeypatch.setattr(Pace, "note", lambda *_: None)
    step.pace.size = 6
    assert [tally.analyzed for tally in step.catch_up()] == model_batches == [3, 3, 1]


@on_sqlite
def test_a_batch_and_predict_are_bounded_in_bytes(cli, step, jsonl, fake_loads, model_batches):
    assert step.process(LONG) == Tally(new=7, analyzed=7)
    cli("predict", jsonl(*({"id": each.id, "text": each.text} for each in LONG)))
    assert model_batches == [3, 3, 1] * 2
