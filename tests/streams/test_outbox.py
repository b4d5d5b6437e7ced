import pytest

from threadtone import Comment
from threadtone.storage.comments.outbox import drain_outbox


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


def test_an_edit_is_sent_only_with_its_own_result(db, step):
    step.process([Comment(id="1", text="tea is good")])
    list(step.store([Comment(id="1", text="my coffee is bad", edited_at="2026-01-01")]))
    assert drained(db) == []
    list(step.catch_up())
    assert [change.analysis.opinions[0].target.text for change in drained(db)] == ["coffee"]


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_one_process_sends_at_a_time(db, step):
    step.process([Comment(id="1", text="tea is good")])
    meanwhile = []
    assert drain_outbox(db, lambda _: meanwhile.append(drained(db)), 100) == 1
    assert meanwhile == [[]]
