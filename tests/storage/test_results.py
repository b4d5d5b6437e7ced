import json
from dataclasses import replace

import pytest

from threadtone import Analysis, Comment, Opinion, Span, ThreadtoneError
from threadtone.core.analysis import Passage
from threadtone.storage.comments.results import save_label, withdraw_label
from threadtone.storage.comments.trees import load_tree
from threadtone.storage.labels.stored import load_labels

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


def test_a_label_comes_back_as_it_was_stored_and_takes_the_models_topic_if_it_gave_none(db, labelled):
    def on(topic):
        return replace(LABEL, opinions=(replace(LABEL.opinions[0], topic=topic),))

    assert load_tree(db, "r").nodes[0].analysis == on("great")
    save_label(db, "unknown", "r", on("taste"), "labeller")
    assert load_tree(db, "r").nodes[0].analysis == on("taste")


def test_the_view_spells_out_the_evidence(db, step, rows):
    step.process([Comment(id="1", text='😀 7 "up"\n太卡'), Comment(id="2", text="none")])
    evidence = (Span(9, 11, "太卡"), Span(0, 9, '😀 7 "up"\n'))
    save_label(db, "unknown", "1", Analysis(evidence=evidence), "labeller")
    ((given,), (none,)) = rows("SELECT CAST(evidence AS TEXT) FROM comment_facts ORDER BY comment_id")
    assert (tuple(Span(**span) for span in json.loads(given)), none) == (evidence, None)
    assert load_tree(db, "1").nodes[0].analysis.evidence == evidence


def test_a_label_outlasts_a_new_context(step, rows, labelled):
    assert step.process([Comment(id="p", text="Well?")]).analyzed == 2
    assert rows("SELECT source, about FROM opinion_facts") == [("person", "Tea")]


def test_an_edit_keeps_the_label_with_what_it_judged_until_the_text_returns(db, step, rows, labelled):
    (before,) = load_labels(db)
    step.process([Comment(id="r", text="milk is off", edited_at=60), Comment(id="p", text="Well?")])
    assert rows("SELECT source, target FROM opinion_facts") == [("model", "milk")]
    assert load_labels(db) == [replace(before, outdated=True)]
    save_label(db, "unknown", "r", Analysis(), "another")
    step.process([replace(REPLY, edited_at=120)])
    assert rows("SELECT made_by, subject FROM opinion_facts") == [("labeller", "Tea")]
    assert [(each.passage.text, each.outdated) for each in load_labels(db)] == [
        (REPLY.text, False),
        ("milk is off", True),
    ]


@pytest.mark.parametrize(
    ("erased", "left"),
    [("p", (None, "Old title")), ("t", ("Old parent", None)), ("other", ("Old parent", "Old title"))],
)
def test_a_deletion_takes_its_words_out_of_the_context_that_a_label_kept(db, step, erased, left):
    post, parent = Comment(id="t", title="Old title"), Comment(id="p", thread_id="t", parent_id="t", text="Old parent")
    step.process([post, parent, replace(REPLY, thread_id="t"), replace(parent, id="other")])
    save_label(db, "unknown", "r", LABEL, "labeller")
    step.process([replace(post, title="New", edited_at=60), replace(parent, text="New", edited_at=60)])
    step.process([Comment(id=erased, deleted=True)])
    assert [each.passage for each in load_labels(db)] == [Passage(REPLY.text, *left)]


def test_each_undo_brings_back_the_label_before(db, rows, labelled):
    for person, flag in (("labeller", 0), ("another", 0.5)):
        save_label(db, "unknown", "r", Analysis(subtext=flag), person)
    for made in (("labeller", 0), ("labeller", 1)):
        withdraw_label(db, "unknown", "r")
        assert rows("SELECT made_by, subtext FROM comment_facts") == [made]
        assert [(each.person, each.analysis.subtext) for each in load_labels(db)] == [made]
    withdraw_label(db, "unknown", "r")
    assert (rows("SELECT source FROM comment_facts"), load_labels(db)) == ([("model",)], [])


def test_a_deletion_erases_the_label(step, rows, labelled):
    step.process([Comment(id="r", text="milk is off", edited_at=60)])
    step.process([Comment(id="r", deleted=True)])
    assert rows("SELECT pk FROM results UNION SELECT pk FROM opinions UNION SELECT result_pk FROM labels") == []


def test_a_label_for_another_text_is_refused(db, step):
    step.process([Comment(id="r", text="something else entirely")])
    with pytest.raises(ThreadtoneError, match="does not match"):
        save_label(db, "unknown", "r", LABEL, "labeller")
