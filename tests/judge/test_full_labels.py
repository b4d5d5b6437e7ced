"""Opinions with spans, flags and intents, by the judge."""

import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest

from threadtone import Analysis, Comment
from threadtone.storage.comments.results import Seen, save_label, withdraw_label
from threadtone.storage.db.database import Database
from threadtone.storage.labels.review import unlabelled
from threadtone.storage.labels.stored import load_labels, present_labels

ON_SQLITE = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
TEXT = "It is here 🙂 Great lid, they said. I find the spout Great too, as it drips"
CURRENT = "SELECT source, made_by FROM comment_facts WHERE comment_id = 'a'"


def full(**opinion):
    usual = {"expression": "Great", "target": "spout", "holder": "I", "polarity": "positive", "meant": "negative"}
    return {
        "opinions": [usual | {"about": "Brewlark", "compared_to": None, "topic": "Leaks"} | opinion],
        "stances": [{"subject": "Brewlark", "stance": "negative", "praised": [], "blamed": ["leaks"]}],
        **{"intents": ["problem"], "flags": ["sarcasm"], "unsure": ["subtext"], "emotion": "anger", "attitude": None},
    }


@pytest.fixture
def judged(post, judge, cli):
    post(a=TEXT)
    judge.read = lambda _: full()
    cli("judge", "--full")


def test_spans_are_found_in_the_text_and_the_label_is_current(judged, judge, rows, stances):
    [body] = judge.requests
    jsonschema.validate(judge.answer(body), body["response_format"]["json_schema"]["schema"])
    spans = "expression_start, target_start, holder_start, meant, about, source, made_by"
    starts = (TEXT.rindex("Great"), TEXT.index("spout"), TEXT.index("I find"))
    assert rows(f"SELECT {spans} FROM opinion_facts") == [(*starts, "negative", "Brewlark", "judge", "big")]
    flags = rows("SELECT sarcasm, subtext, metaphor, problem, request, emotion FROM comment_facts")
    assert (flags, stances()) == ([(1, 0.5, 0, 1, 0, "anger")], {"a": "negative"})


@ON_SQLITE
@pytest.mark.parametrize(
    "wrong", [{"expression": "Awful"}, {"expression": " "}, {"target": "handle"}, {"holder": "we"}]
)
def test_a_span_that_is_not_there_refuses_that_comment_alone(post, judge, cli, rows, stances, wrong):
    post(a=TEXT, b=f"{TEXT}!")
    judge.read = lambda text: full(**wrong if text == TEXT else {})
    assert "1 not judged: the answer has a span that is not in the comment" in cli("judge", "--full").stderr
    assert (rows(CURRENT), stances()) == ([("model", "fake-1")], {"b": "negative"})


@ON_SQLITE
def test_a_name_that_stands_nowhere_near_is_not_stored(post, judge, cli, rows):
    post(a=TEXT)
    judge.read = lambda _: full(about="Visit my shop", compared_to="lid")
    cli("judge", "--full")
    assert rows("SELECT about, compared_to FROM opinion_facts") == [(None, "lid")]


def test_it_ranks_under_a_persons_label_and_over_the_models_result(db, judged, post, rows, stances):
    post({"title": "Kettles"}, kettles="A new title has the model read it again")
    assert rows(CURRENT) == [("judge", "big")]
    save_label(db, "forum", "a", Analysis(sarcasm=0), "me", seen=Seen(TEXT, ""))
    assert rows(CURRENT) == [("person", "me")]
    withdraw_label(db, "forum", "a")
    withdraw_label(db, "forum", "a")
    assert rows(CURRENT) == [("judge", "big")]


@ON_SQLITE
def test_it_does_not_displace_a_label_made_while_it_read(db, post, judge, cli, rows):
    post(a=TEXT)

    def read(_):
        save_label(db, "forum", "a", Analysis(sarcasm=0), "me")
        return full()

    judge.read = read
    cli("judge", "--full")
    assert rows(CURRENT) == [("person", "me")]
    assert [each.source for each in load_labels(db)] == ["person", "judge"]


@ON_SQLITE
def test_it_is_kept_through_an_edit_and_erased_with_its_comment(db, judged, step, post, rows):
    post({"edited_at": datetime.now(UTC)}, a="Never mind")
    assert (rows(CURRENT), [each.outdated for each in load_labels(db)]) == ([("model", "fake-1")], [True])
    step.process([Comment(platform="forum", id="a", deleted=True)])
    assert load_labels(db) == rows("SELECT * FROM opinions") == []


@ON_SQLITE
def test_a_comment_that_reads_the_same_takes_the_full_label(judged, post, judge, cli, rows):
    post(b=TEXT)
    cli("judge", "--full", "--all")
    assert (len(judge.requests), rows("SELECT source FROM opinion_facts")) == (1, [("judge",)] * 2)


@ON_SQLITE
def test_people_still_review_what_the_judge_has_labelled(db, judged):
    with db.read() as connection:
        [queued] = unlabelled(connection)
        assert present_labels(db, [queued.pk]) == []


@ON_SQLITE
def test_it_stays_the_judges_through_an_export(db, judged, cli, new_db_url):
    cli("labels", "export", "all.jsonl")
    line = json.loads(Path("all.jsonl").read_text(encoding="utf-8").splitlines()[0])
    assert (line["judge"], "person" in line) == ("big", False)
    assert "0 labels stored" in cli("labels", "import", "all.jsonl").stdout
    cli("labels", "import", "all.jsonl", "--db", url := new_db_url())
    with Database(url) as other:
        assert [(each.source, each.person) for each in load_labels(other)] == [("judge", "big")]
