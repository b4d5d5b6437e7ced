import json
from dataclasses import replace
from pathlib import Path

import pytest

from threadtone import Analysis, Comment
from threadtone.core.analysis import FLAGS, Passage
from threadtone.learning.gate import held_out
from threadtone.learning.material import example_of, fingerprint, settled_labels
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.results import save_label
from threadtone.storage.db.database import Database
from threadtone.storage.labels.splits import split_of
from threadtone.storage.labels.stored import load_labels

TRAIN, TEST = (next(f"t{n}" for n in range(99) if split_of("unknown", f"t{n}") == side) for side in ("train", "test"))
GOOD = {"id": "a", "text": "🫖 is good", "opinions": [{"expression": {"start": 5, "end": 9}, "polarity": "positive"}]}


@pytest.fixture
def labels(cli, db_url):
    return lambda *arguments, code=0: cli("labels", *arguments, "--db", db_url, code=code).output


def test_an_export_gives_another_database_the_same_labels_context_and_sides(labels, cli, db, new_db_url, feed, jsonl):
    reply = GOOD | {"parent": "Try this\u2028pot", "title": "Pots", "emotion": "Joy", "subtext": "unsure"}
    labels("import", jsonl(*feed(40), reply, reply | {"round": "blind", "person": "voter", "subtext": 0.9}))
    labels("export", "all.jsonl")
    cli("labels", "import", "all.jsonl", "--db", url := new_db_url())
    with Database(url) as other:
        assert [replace(each, pk=0, comment_pk=0) for each in load_labels(other)] == [
            replace(each, pk=0, comment_pk=0) for each in load_labels(db)
        ]
    decision, vote = load_labels(db)[-2:]
    assert (decision.passage.parent, decision.passage.title) == ("Try this\u2028pot", "Pots")
    assert (decision.analysis.subtext, vote.analysis.subtext, vote.person) == (0.5, 1, "voter")


def test_importing_again_makes_no_label_new(labels, db, feed, jsonl):
    labels("import", path := jsonl(*feed(10)))
    before = load_labels(db)
    assert "0 labels stored, 10 unchanged" in labels("import", path)
    assert load_labels(db) == before


def test_importing_again_leaves_a_later_correction_standing(db, label):
    label([GOOD])
    save_label(db, "unknown", "a", Analysis(sarcasm=1), "another")
    assert label([GOOD]) == ["unchanged"]
    assert [each.person for each in load_labels(db)] == ["another"]


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_an_export_keeps_each_side_elsewhere_and_changes_nothing_at_home(
    labels, cli, db, label, new_db_url, feed, name
):
    label([*feed(40), GOOD | {"thread_id": TRAIN, "split": "test", "sampled": False}])
    before = load_labels(db)
    labels("export", name)
    labels("import", name)
    assert (load_labels(db), before[-1].split) == (before, "test")
    cli("labels", "import", name, "--db", url := new_db_url())
    with Database(url) as other:
        assert [(e.id, e.split, e.sampled) for e in load_labels(other)] == [(e.id, e.split, e.sampled) for e in before]


@pytest.mark.parametrize(("flags", "named"), [(["sarcasm"], False), (FLAGS, True)])
def test_only_a_full_label_teaches_that_nothing_is_named(db, label, flags, named):
    label([GOOD | dict.fromkeys(flags, "no")])
    assert example_of(*load_labels(db)).named == named


def test_semeval_goes_in_and_out_and_says_nothing_of_names(labels, db):
    opinion = {"Source": [[], []], "Target": [["bed"], ["4:7"]], "Polarity": "Negative"}
    opinion["Polar_expression"] = [["not", "soft"], ["11:14", "20:24"]]
    sentences = [{"sent_id": "s/1", "text": "The bed is not very soft", "opinions": [opinion]}]
    Path("in.json").write_text(json.dumps(sentences), encoding="utf-8-sig")
    labels("import", "in.json", "--platform", "hotels")
    assert not example_of(*load_labels(db)).named
    labels("export", "out.json")
    place = {"thread_id": "s/1", "split": split_of("hotels", "s/1"), "sampled": False}
    covered = opinion | {"Polar_expression": [["not very soft"], ["11:24"]]}
    assert json.loads(Path("out.json").read_text()) == [
        sentences[0] | {"sent_id": "hotels::s/1", "opinions": [covered]} | place
    ]
    assert "1 unchanged" in labels("import", "out.json")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"id": "b", "text": "Hi"}, "opinions: Field required"),
        (GOOD | {"id": "b", "text": "short"}, "count code points"),
        (GOOD | {"id": "b", "sarcasm": -1}, "sarcasm"),
        ("{broken", "not JSON"),
    ],
)
def test_a_bad_line_is_named_and_the_others_are_stored(labels, rows, jsonl, line, message):
    printed = labels("import", jsonl(GOOD, line), code=1)
    assert message in printed
    assert "1 labels stored, 0 unchanged, 1 refused" in printed
    assert rows("SELECT comment_id, expression FROM opinion_facts") == [("a", "good")]


def test_an_erased_comment_leaves_the_training_data_and_no_import_brings_it_back(db, label, feed):
    label(lines := feed(20))
    before = settled_labels(db).train
    save_comments(db, [Comment(id=before[0].id, deleted=True)])
    assert label(lines).count("erased") == 1
    assert settled_labels(db).train == before[1:]
    assert fingerprint(before[1:]) != fingerprint(before)


def test_a_thread_is_on_one_side_even_if_only_parents_tell_of_it(db, label):
    empty = {"opinions": [], "text": "x"}
    chains = [{"id": f"{n}-{depth}", "parent_id": f"{n}-{depth - 1}"} for n in range(30) for depth in (3, 2, 1)]
    cycle = [{"id": "p", "parent_id": "q"}, {"id": "q", "parent_id": "p"}]
    label([empty | each for each in chains + cycle])
    sides = {(each.thread_id, each.split) for each in load_labels(db)}
    assert (len(sides), {side for _, side in sides}) == (31, {"train", "test"})


def test_a_test_comment_stays_one_when_its_thread_becomes_known(db):
    save_comments(db, [Comment(id=TEST, text="Hello")])
    save_label(db, "unknown", TEST, Analysis(), "someone")
    assert len(settled_labels(db).test) == 1
    save_comments(db, [Comment(id=TEST, text="Hello", thread_id=TRAIN, observed_at="2026-01-01")])
    assert [(each.thread_id, each.split) for each in settled_labels(db).all] == [(TRAIN, "test")]


def test_a_text_that_is_trained_on_is_not_tested_on(db, label):
    label([GOOD | {"thread_id": TRAIN}, GOOD | {"id": "copy", "thread_id": TEST}])
    assert (len(settled_labels(db).train), settled_labels(db).test) == (1, [])


def test_corrections_leave_the_test_set_once_enough_labels_are_drawn_at_random(db, label, settings):
    lines = [{"id": f"c{n}", "text": f"{n}", "opinions": [], "thread_id": TEST, "sampled": n > 4} for n in range(25)]
    label(lines[:24])
    assert len(held_out(db, settings)) == 24
    label(lines)
    assert [each.id for each in held_out(db, settings)] == [line["id"] for line in lines[5:]]


def test_imported_labels_are_random_only_if_the_file_or_the_user_says_so(labels, db, jsonl):
    said = {"silent": {}, "yes": {"sampled": True}, "no": {"sampled": False}}
    path = jsonl(*(GOOD | {"id": id_, "thread_id": TEST} | fields for id_, fields in said.items()))
    for flags, random in (([], {"yes"}), (["--random"], {"yes", "silent"}), (["--not-random"], set())):
        assert ("with --random" in labels("import", path, *flags)) == (not flags)
        assert {each.id for each in settled_labels(db).random} == random


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_labels_from_before_and_after_an_edit_are_trained_on_and_survive_an_export(
    labels, cli, db, rows, label, new_db_url, name
):
    label([GOOD | {"thread_id": TRAIN, "parent_id": "p", "parent": "Try this pot"}])
    labels("export", "before-" + name)
    save_comments(
        db, [Comment(id="a", text="🫖 is good. Edit: no", edited_at=60), Comment(id="p", text="-", edited_at=60)]
    )
    save_label(db, "unknown", "a", Analysis(), "another")
    before, stored = load_labels(db), rows("SELECT * FROM comments")
    passages = [Passage(GOOD["text"], "Try this pot"), Passage("🫖 is good. Edit: no", "-")]
    assert [each.passage for each in settled_labels(db).train] == passages

    labels("export", name)
    assert "3 unchanged" in labels("import", name, "before-" + name)
    assert (load_labels(db), rows("SELECT * FROM comments")) == (before, stored)
    cli("labels", "import", name, "--db", url := new_db_url())
    with Database(url) as other:
        copies = load_labels(other)
    assert [(e.passage.text, e.outdated, e.analysis) for e in copies] == [
        (e.passage.text, e.outdated, e.analysis) for e in before
    ]
    assert name == "out.json" or [each.passage for each in copies] == passages


def test_the_gate_counts_a_comment_once_however_often_it_was_edited_and_labelled(db, label):
    label([GOOD | {"thread_id": TEST}])
    save_comments(db, [Comment(id="a", text="new", edited_at=60)])
    assert [each.passage.text for each in settled_labels(db).random] == [GOOD["text"]]
    save_label(db, "unknown", "a", Analysis(), "someone")
    assert [each.passage.text for each in settled_labels(db).random] == ["new"]


def test_an_import_does_not_bring_an_erased_parent_or_title_back_as_context(db, label):
    reply = {"id": "a", "text": GOOD["text"], "thread_id": "t", "parent_id": "p"}
    save_comments(db, [Comment(**reply), Comment(id="p", deleted=True), Comment(id="t", deleted=True)])
    context = {"parent": "Secret", "title": "Secret"}
    assert label([GOOD | reply | context, GOOD | context | {"text": "a pot so good", "outdated": True}]) == ["new"] * 2
    assert {(each.passage.parent, each.passage.title) for each in load_labels(db)} == {(None, None)}


def test_a_deletion_erases_a_parent_that_only_an_imported_label_quoted(db, rows, label):
    save_comments(db, [Comment(id="a", text=GOOD["text"], parent_id="p")])
    label([GOOD | {"parent_id": "p", "parent": "Secret"}])
    assert rows("SELECT parent FROM labels") == [("Secret",)]
    save_comments(db, [Comment(id="p", deleted=True)])
    assert rows("SELECT parent FROM labels") == [(None,)]
