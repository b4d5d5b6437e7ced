"""A stance on a thing that a comment and its context do not name is filed by the community and the wider thread."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from threadtone import Analysis, Comment, Stance
from threadtone.answers.subjects import remove_subject, save_subject, set_default_subject
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.results import save_label
from threadtone.storage.counts import candidates
from threadtone.storage.db.tables import metadata

STANCES = "SELECT comment_id, subject, stance FROM subject_comments ORDER BY 1, 2"
AGAINST = Analysis(stances=(Stance("", 0.0, 0.2, 0.0),))


class Namer:
    """A word with a capital is a name, and `boo` is a stance against something unnamed."""

    version = "namer"

    def __init__(self):
        self.read = 0

    def pipe(self, passages):
        for passage in passages:
            self.read += 1
            words = passage.text.split()
            stances = AGAINST.stances if "boo" in words else ()
            yield Analysis(names=tuple(filter(str.istitle, words)), stances=stances)


@pytest.fixture
def step(db, monkeypatch):
    monkeypatch.setattr(candidates, "FEWEST_NAMINGS", 1)
    return BatchStep(db, Namer)


def said(**texts):
    return [Comment(id=id_, thread_id="t", parent_id="t", text=text) for id_, text in texts.items()]


def test_the_most_named_subject_takes_the_stance_in_any_order_with_no_second_reading(db, step, rows):
    for order in permutations(said(a="Foldo Notely", b="Foldo", c="boo")):
        with db.write() as connection:
            for table in reversed(metadata.sorted_tables):
                connection.execute(table.delete().where(table.name != "meta"))
        for comment in order:
            step.process([comment])
        assert rows(STANCES) == [("c", "Foldo", "negative")]
    assert step.model.read == 6 * 3


def test_a_subject_that_the_model_saw_is_no_candidate(step, rows):
    step.process(said(a="Foldo Notely", b="Foldo", c="Foldo boo", d="Notely boo", e="Foldo"))
    assert rows(STANCES) == [("d", "Foldo", "negative")]


def test_a_faint_stance_counts_once_five_comments_name_a_subject(db, rows):
    step = BatchStep(db, Namer)
    step.process(said(**dict.fromkeys("abcd", "Foldo"), z="boo"))
    assert rows(STANCES) == []
    step.process(said(e="Foldo"))
    assert rows("SELECT comment_id, subject, confidence FROM subject_comments") == [("z", "Foldo", 0.2)]


def test_names_are_ranked_by_their_subjects_as_those_change(db, step, rows):
    step.process(said(a="Foldo Memo", b="Foldo Jotter", c="Pad", d="boo"))
    save_subject(db, Subject("Notely", ("memo", "jotter", "pad")))
    assert rows(STANCES) == [("d", "Notely", "negative")]
    remove_subject(db, "Notely")
    assert rows(STANCES) == [("d", "Foldo", "negative")]
    save_subject(db, Subject("Foldo", parent="Apps"))
    assert rows(STANCES) == [("d", "Apps", "negative"), ("d", "Foldo", "negative")]


def test_a_default_comes_before_a_declared_community_and_that_before_the_thread(db, step, rows):
    step.process([*said(a="Foldo"), Comment(id="b", thread_id="t", parent_id="t", community="notely_app", text="boo")])
    assert rows(STANCES) == [("b", "Foldo", "negative")]
    save_subject(db, Subject("Notely", ("notely*",)))
    assert rows(STANCES) == [("b", "Notely", "negative")]
    set_default_subject(db, "t", "Jotter")
    assert rows(STANCES) == [("b", "Jotter", "negative")]


def test_an_edit_moves_the_stance_and_an_erased_name_is_left_nowhere(db, step, rows):
    step.process(said(a="Foldo", b="boo"))
    step.process([Comment(id="a", thread_id="t", parent_id="t", text="Notely", edited_at=datetime.now(UTC))])
    assert rows(STANCES) == [("b", "Notely", "negative")]
    list(step.store([Comment(id="a", deleted=True)]))
    assert (
        "notely" not in str([tuple(row) for name in metadata.tables for row in rows(f"SELECT * FROM {name}")]).lower()
    )


def test_no_subject_is_guessed_for_a_label(db, step, rows):
    step.process(said(a="Foldo", b="boo"))
    save_label(db, "unknown", "b", AGAINST, "someone")
    assert rows(STANCES) == []


def test_replies_to_a_close_race_seldom_recount_a_long_thread(step, rows, recounted, monkeypatch):
    monkeypatch.setattr(candidates, "SAMPLE", 10)
    race = ["Foldo", "Notely"]
    step.process(said(**{f"old{n}": "boo" if n < 50 else race[n % 2] for n in range(1_000)}))
    recounted.clear()
    # By a count of the whole thread, every other reply would change the leader.
    for n in range(40):
        step.process(said(**{f"new{n}": race[(n + 1) // 2 % 2]}))
    assert rows("SELECT COUNT(*), COUNT(DISTINCT subject) FROM subject_comments") == [(50, 1)]
    assert len(recounted) <= 40 + 50
