import pytest

from threadtone import Analysis, Comment, Opinion, Span, ThreadtoneError
from threadtone.storage.comments.results import save_label
from threadtone.storage.comments.trees import load_tree

REPLY = Comment(id="r", parent_id="p", text="Dad says tea is great")
LABEL = Analysis(
    (Opinion(Span(16, 21, "great"), "positive", "negative", Span(9, 12, "tea"), Span(0, 3, "Dad"), "Tea", "Coffee"),),
    subtext=1.0,
    emotion="anger",
    attitude="oppose",
    evidence=(Span(16, 21, "great"),),
)


@pytest.fixture
def labelled(db, step):
    step.process([REPLY])
    save_label(db, "unknown", "r", LABEL, "labeller")


def test_a_label_comes_back_as_it_was_stored(db, labelled):
    assert load_tree(db, "r").nodes[0].analysis == LABEL


def test_a_label_outlasts_a_new_context(step, rows, labelled):
    assert step.process([Comment(id="p", text="Well?")]).analyzed == 2
    assert rows("SELECT source, about FROM opinion_facts") == [("person", "Tea")]


def test_an_edit_retires_the_label(step, rows, labelled):
    step.process([Comment(id="r", text="milk is off", edited_at=60)])
    assert rows("SELECT source FROM results") == [("model",)]
    assert rows("SELECT target FROM opinion_facts") == [("milk",)]


def test_a_deletion_erases_the_label(step, rows, labelled):
    step.process([Comment(id="r", deleted=True)])
    assert rows("SELECT pk FROM results UNION ALL SELECT pk FROM opinions") == []


def test_a_label_for_another_text_is_refused(db, step):
    step.process([Comment(id="r", text="something else entirely")])
    with pytest.raises(ThreadtoneError, match="does not match"):
        save_label(db, "unknown", "r", LABEL, "labeller")
