"""Only its author's deletion throws a text or a label away."""

import json
from dataclasses import replace
from itertools import permutations

import pytest
from sqlalchemy import event, inspect

from threadtone import Comment, Passage
from threadtone.core.analysis import Analysis
from threadtone.core.comments import Unreadable
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.results import save_label
from threadtone.storage.comments.unreadable import save_unreadable
from threadtone.storage.labels.stored import load_labels

from fake import answer

POST = Comment(id="p", title="Zyxt kettles", text="Zyxt is vile", author="one", observed_at=100)
REPLY = Comment(id="r", thread_id="p", parent_id="p", text="it is fine")
REMOVAL = Comment(id="p", text="[removed]", removed=True, observed_at=200)


@pytest.fixture
def process(step):
    def run(*comments):
        step.process(comments)
        list(step.catch_up())

    return run


@pytest.fixture
def everything(db, rows):
    return lambda: str([rows(f"SELECT * FROM {table}") for table in inspect(db.engine).get_table_names()]).lower()


@pytest.mark.parametrize(
    ("one", "other", "is_kept"),
    [
        ({}, {}, True),
        ({}, {"observed_at": 60}, True),
        ({"observed_at": 60, "author": "u"}, {"observed_at": 120, "author": "v"}, True),
        ({"thread_id": "t"}, {"thread_id": "u", "edited_at": 60}, True),
        ({"parent_id": "p", "observed_at": 60}, {"parent_id": "q", "observed_at": 120}, True),
        ({"author": "u"}, {"author": "v", "edited_at": 60}, True),
        ({"created_at": 60}, {"created_at": 200_000, "edited_at": 200_060}, True),
        ({"author": "u", "created_at": 60}, {"author": "v", "created_at": 60, "edited_at": 120}, False),
        ({"created_at": 60}, {"created_at": 67, "edited_at": 120}, False),
        ({}, {"edited_at": 60}, False),
        ({"observed_at": 60}, {"observed_at": 120}, False),
    ],
)
def test_a_second_text_is_kept_in_either_order_unless_it_was_edited_away(db, rows, one, other, is_kept):
    copies, outcomes = [Comment(id="1", text="a", **one), Comment(id="1", text="b", **other)], []
    for platform, order in zip("xy", (copies, copies[::-1]), strict=True):
        saved = [save_comments(db, [replace(copy, platform=platform)]) for copy in order * 2]
        assert (saved[1].rivals, saved[1].changed + saved[1].unchanged) == (is_kept, not is_kept)
        kept = [json.loads(row[0]) for row in rows(f"SELECT content FROM unreadable WHERE platform = '{platform}'")]
        ((stored,),) = rows(f"SELECT text FROM comments WHERE platform = '{platform}'")
        outcomes.append(sorted([stored, *(each["text"] for each in kept)]))
    assert outcomes == [["a", "b"] if is_kept else ["b"]] * 2


@pytest.mark.parametrize("texts", ["ab", "ba"])
@pytest.mark.parametrize("field", [{"thread_id": "t"}, {"parent_id": "p"}, {"author": "one"}, {"score": 3}])
def test_a_rival_text_that_also_fills_a_field_counts_once(db, texts, field):
    """A worker's metrics refuse a negative count."""
    save_comments(db, [Comment(id="1", text=texts[0])])
    saved = save_comments(db, [Comment(id="1", text=texts[1], **field)])
    assert (saved.new, saved.changed, saved.unchanged, saved.rivals) == (0, 0, 0, 1)


def test_a_rival_text_hashes_its_author_and_goes_with_a_deletion(db, everything):
    rivals = [Comment(id="1", text=text, author="Zyxt") for text in ("qwerty one", "qwerty two")]
    save_comments(db, rivals)
    assert ("qwerty one" in everything(), "qwerty two" in everything(), "zyxt" in everything()) == (True, True, False)
    save_comments(db, [Comment(id="1", deleted=True)])
    save_comments(db, rivals)
    assert "qwerty" not in everything()


def test_an_unreadable_copy_goes_with_a_deletion_in_either_order_and_only_on_its_platform(db, rows):
    def broken(id_, platform):
        return Unreadable("topic", "bad", json.dumps({"user": {"id": "9"}, "platform": platform, "id": id_}))

    save_unreadable(db, [broken("1", "X"), broken("1", "y")])
    save_comments(db, [Comment(platform="x", id=id_, deleted=True) for id_ in "129"])
    save_unreadable(db, [broken("2", "x"), broken("3", "x")])
    assert sorted(rows("SELECT platform, comment_id FROM unreadable")) == [("x", "3"), ("y", "1")]


def test_a_removal_hides_a_comment_everywhere_and_a_later_copy_restores_it_with_its_label(db, process, model, rows):
    def shown():
        views = [rows(f"SELECT * FROM {view}") for view in inspect(db.engine).get_view_names()]
        return str([views, load_labels(db)])

    process(POST, REPLY)
    for comment in (POST, REPLY):
        save_label(db, "unknown", comment.id, answer(Passage(comment.text)), "reviewer")
    labels, totals = load_labels(db), rows("SELECT * FROM thread_totals")
    process(REMOVAL, POST)
    assert "zyxt" not in shown().lower()
    assert model.seen[-1] == Passage(REPLY.text)
    process(replace(POST, observed_at=300), REMOVAL)
    assert (load_labels(db), rows("SELECT * FROM thread_totals")) == (labels, totals)
    assert rows("SELECT text, made_by FROM comment_facts WHERE comment_id = 'p'") == [(POST.text, "reviewer")]


def test_the_copy_observed_last_says_whether_it_is_shown_in_any_order(db, rows):
    edit = replace(POST, text="edited", edited_at=50, observed_at=150)
    for number, order in enumerate(permutations([edit, REMOVAL, replace(POST, observed_at=300)])):
        for copy in order:
            save_comments(db, [replace(copy, platform=str(number))])
    assert rows("SELECT text FROM comment_facts") == [("edited",)] * 6
    assert rows("SELECT * FROM unreadable") == []


def test_with_no_times_the_latest_import_says_whether_it_is_shown(db, rows):
    for removed in (False, True, False):
        save_comments(db, [Comment(id="1", text="" if removed else "a", removed=removed)], restating=True)
        assert rows("SELECT text FROM comment_facts") == [("a",)] * (not removed)


def test_a_deletion_of_a_removed_comment_is_final(db, process, everything):
    process(POST, REPLY)
    for comment in (POST, REPLY):
        save_label(db, "unknown", comment.id, answer(Passage(comment.text)), "reviewer")
    for copy in (REMOVAL, Comment(id="p", deleted=True), replace(POST, observed_at=300)):
        process(copy)
    assert "zyxt" not in everything()


def test_a_deletion_takes_its_names_and_its_title_out_of_the_replies_at_once(db, process, rows, everything):
    deeper = replace(REPLY, id="d", parent_id="r", title=POST.title)
    process(POST, REPLY, deeper)
    (opinion,) = answer(Passage(REPLY.text)).opinions
    save_label(db, "unknown", "d", Analysis((replace(opinion, about="ZYXT", compared_to="Acme"),)), "reviewer")
    with db.write() as connection:
        connection.exec_driver_sql("UPDATE opinions SET about = 'Zyxt', about_key = 'zyxt' WHERE about = 'it'")
    for copy in (Comment(id="p", deleted=True), deeper):
        save_comments(db, [copy])
        assert "zyxt" not in everything()
    assert rows("SELECT about, compared_to FROM opinion_facts ORDER BY comment_id") == [(None, "Acme"), (None, None)]


def test_a_deleted_reply_that_has_another_threads_id_takes_no_title(db, rows):
    save_comments(db, [Comment(id="1", thread_id="7", text="a"), Comment(id="2", thread_id="1", title="Pots")])
    save_comments(db, [Comment(id="1", deleted=True)])
    assert rows("SELECT title FROM comment_facts") == [("Pots",)]


def test_large_comments_are_written_and_read_back_a_few_at_a_time(db, monkeypatch):
    def count(_, __, statement, parameters, ___, is_many):
        if statement.startswith(("INSERT INTO comments", "UPDATE comments", "INSERT INTO unreadable")):
            sizes.append(len(parameters) if is_many else 1)
        elif "INSERT INTO comments" in statement:
            sizes.append(len(parameters[0].split(",")))  # The ids, as the text of an array.

    sizes, large = [], "x" * 6_000
    monkeypatch.setattr("threadtone.core.batches.BATCH_BYTES", 10_000)
    event.listen(db.engine, "before_cursor_execute", count)
    save_comments(db, [Comment(id=id_, text="a", extra={"k": large}) for id_ in "1234"])
    save_unreadable(db, [Unreadable("file", "bad", large + end) for end in "1234"])
    save_comments(db, [Comment(id=id_, deleted=True) for id_ in "1234"])
    assert sizes == [2] * 6


def test_a_deletion_that_names_its_author_leaves_no_author(db, rows):
    save_comments(db, [POST])
    save_comments(db, [Comment(id=id_, author="one", deleted=True) for id_ in ("p", "never stored")])
    assert rows("SELECT author FROM comments") == [(None,), (None,)]


def label_about(db, id_, name):
    (opinion,) = answer(Passage(REPLY.text)).opinions
    save_label(db, "unknown", id_, Analysis((replace(opinion, about=name),)), "reviewer")


@pytest.mark.parametrize("parent_id", ["p", "absent"])
def test_a_deletion_takes_a_name_that_a_label_borrowed_before_an_edit(db, process, everything, parent_id):
    process(POST, replace(REPLY, parent_id=parent_id))
    label_about(db, "r", "Zyxt")
    process(replace(POST, title="Kettles", text="so", edited_at=200))
    process(Comment(id="p", deleted=True))
    assert "zyxt" not in everything()


def test_a_label_keeps_a_name_that_stands_in_the_older_text_that_it_judged(db, process):
    process(POST, replace(REPLY, text="it is fine for a Zyxt"))
    label_about(db, "r", "Zyxt")
    process(replace(REPLY, edited_at=200))
    process(Comment(id="p", deleted=True))
    assert load_labels(db)[0].analysis.opinions[0].about == "Zyxt"


def test_a_label_keeps_a_name_that_was_only_part_of_a_deleted_word(db, process):
    process(POST, REPLY)
    label_about(db, "r", "Kett")
    process(Comment(id="p", deleted=True))
    assert load_labels(db)[0].analysis.opinions[0].about == "Kett"
