import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import make_url

from threadtone import Comment
from threadtone.core.batches import BATCH_BYTES
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.outbox import drain_outbox, start_output
from threadtone.storage.db.database import Database
from threadtone.streams.messages import analysis_message


@pytest.fixture
def step(step, db):
    start_output(db, keep_marks=False)
    return step


def drained(db):
    sent = []
    drain_outbox(db, sent.extend, 100)
    return sent


def test_marks_outlast_a_send_that_fails(db, step):
    step.process([Comment(id="1", text="tea is good")])
    with pytest.raises(ZeroDivisionError):
        drain_outbox(db, lambda _: 1 / 0, 100)
    [change] = drained(db)
    assert (change.made_by, change.analysis.opinions[0].target.text) == ("fake-1", "tea")
    assert drained(db) == []


def test_a_change_during_a_send_waits_for_nothing_and_is_sent_next(db, step):
    step.process([Comment(id="1", text="tea is good")])
    first = []
    drain_outbox(db, lambda changes: (first.extend(changes), step.process([Comment(id="1", deleted=True)])), 100)
    [second] = drained(db)
    assert (second.comment["deleted"], second.comment["text"], second.analysis) == (True, "", None)
    assert second.sequence > first[0].sequence


def test_a_removal_is_sent_with_none_of_its_content_and_the_return_with_all(db, step):
    step.process([Comment(id="1", text="tea is good"), Comment(id="1", removed=True, observed_at=60)])
    [hidden] = map(analysis_message, drained(db))
    assert (b'"deleted":true,"removed":true' in hidden, b"tea" in hidden) == (True, False)
    step.process([Comment(id="1", text="tea is good", observed_at=120)])
    [shown] = drained(db)
    assert (shown.comment["deleted"], shown.analysis.opinions[0].target.text) == (False, "tea")


def test_an_edit_is_sent_only_with_its_own_result(db, step):
    step.process([Comment(id="1", text="tea is good")])
    list(step.store([Comment(id="1", text="my coffee is bad", edited_at="2026-01-01")]))
    assert drained(db) == []
    list(step.catch_up())
    assert [change.analysis.opinions[0].target.text for change in drained(db)] == ["coffee"]


def test_nothing_is_marked_until_a_worker_starts_the_output(db, model, rows):
    step = BatchStep(db, lambda: model)
    step.process([Comment(id="before", text="tea is good")])
    assert rows("SELECT * FROM outbox") == []
    start_output(db, keep_marks=False)
    step.process([Comment(id="after", text="tea is good")])
    start_output(db, keep_marks=False)
    assert [change.comment["id"] for change in drained(db)] == ["after"]


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("was_sending", [False, True])
def test_the_marks_of_an_earlier_release_are_sent_only_if_a_worker_was_sending_them(db_url, root, model, was_sending):
    path = Path(make_url(db_url).database)
    path.write_bytes(gzip.decompress((root / "tests" / "releases" / "0.1.0" / "sqlite.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as old, old:
        if was_sending:
            old.execute("DELETE FROM outbox WHERE pk < (SELECT MAX(pk) FROM outbox)")
        [(last,)] = old.execute("SELECT MAX(pk) FROM outbox")
    with Database(db_url) as db:
        BatchStep(db, lambda: model).process([Comment(id="since", text="tea is good")])
        start_output(db, keep_marks=False)
        sent = drained(db)
    assert [(each.sequence > last, each.comment["id"] == "since") for each in sent] == (
        [(False, False), (True, True)] if was_sending else []
    )


def test_the_sequence_rises_even_when_the_clock_falls(db, step, monkeypatch):
    step.process([Comment(id="1", text="tea is good")])
    [first] = drained(db)
    monkeypatch.setattr("time.time_ns", lambda: 0)
    step.process([Comment(id="1", deleted=True)])
    assert first.sequence < drained(db)[0].sequence < 2**53


def test_a_batch_is_bounded_in_bytes(db, step):
    step.process([Comment(id=str(n), text="a", extra={"blob": "x" * (BATCH_BYTES // 2)}) for n in range(3)])
    sizes = []
    assert [drain_outbox(db, lambda changes: sizes.append(len(changes)), 100) for _ in range(2)] == [True, False]
    assert sizes == [2, 1]


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_one_process_sends_at_a_time(db, step):
    step.process([Comment(id="1", text="tea is good")])
    meanwhile = []
    drain_outbox(db, lambda _: meanwhile.append(drained(db)), 100)
    assert meanwhile == [[]]
