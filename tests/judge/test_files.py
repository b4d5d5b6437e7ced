"""Requests and answers in the shape of OpenAI's Batch API."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from threadtone import Comment

ON_SQLITE = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
AGAINST = "No [Brewlark -]"


@pytest.fixture
def batch(judge, cli, monkeypatch):
    """Write the requests with no server configured, and return a batch's answers to them."""
    for name in ("URL", "MODEL", "KEY"):
        monkeypatch.delenv(f"THREADTONE_JUDGE_{name}")
    monkeypatch.setenv("THREADTONE_JUDGE_BATCH", "1")

    def run(*flags):
        cli("judge", "--all", "--write-requests", "requests.jsonl", *flags)
        lines = list(map(json.loads, Path("requests.jsonl").read_text(encoding="utf-8").splitlines()))
        assert {(line["method"], line["url"]) for line in lines} == {("POST", "/v1/chat/completions")}
        responses = ({"status_code": 200, "body": judge.completion(judge.answer(line["body"]))} for line in lines)
        return [
            {"custom_id": line["custom_id"], "response": response, "error": None}
            for line, response in zip(lines, responses, strict=True)
        ]

    return run


def test_answers_are_stored_in_any_order_and_once(post, batch, cli, jsonl, stances, rows):
    post(a=AGAINST, b="Yes [Brewlark +]")
    answers = jsonl(*reversed(batch()))
    assert "Tokens: 200 in, 20 out." in cli("judge", "--read-answers", answers).stdout
    assert "2 had their answers already" in cli("judge", "--read-answers", answers).stdout
    assert stances() == {"a": "negative", "b": "positive"}
    assert rows("SELECT made_by FROM stance_labels") == [("served",)] * 2


@ON_SQLITE
def test_comments_in_a_file_are_not_asked_for_again_unless_the_user_says(post, batch, cli, jsonl, stances):
    post(a=AGAINST)
    first = batch()
    assert "1 comments were left out" in cli("judge", "--write-requests", "second.jsonl").stdout
    assert not Path("second.jsonl").exists()
    assert batch("--again") != first
    cli("judge", "--read-answers", jsonl(*first))
    assert stances() == {"a": "negative"}


def test_an_answer_for_an_edited_or_erased_comment_is_dropped(step, post, batch, cli, jsonl, rows):
    post(a=AGAINST, b=f"{AGAINST}!")
    answers = jsonl(*batch())
    post({"edited_at": datetime.now(UTC)}, a="Fine after all")
    step.process([Comment(platform="forum", id="b", deleted=True)])
    assert "2 not judged: the comment was edited or erased" in cli("judge", "--read-answers", answers, code=1).stderr
    assert rows("SELECT * FROM stance_labels") == rows("SELECT * FROM judge_entries") == []


@ON_SQLITE
def test_bad_lines_are_named_and_their_comments_are_free_again(post, batch, cli, jsonl, stances):
    post(**{id_: f"{AGAINST} {id_}" for id_ in "abc"})
    good, expired, failed = batch()
    expired |= {"response": None, "error": {"code": "batch_expired"}}
    failed["response"]["status_code"] = 500
    answers = jsonl("{cut", {"id": 1}, good | {"custom_id": "other\0"}, expired, failed, good)
    warnings = cli("judge", "--read-answers", answers).stderr
    for words in (":1: not JSON", ":2: not an answer", "no such request", "reports an error", "answered 500"):
        assert words in warnings
    assert (stances(), len(batch())) == ({"a": "negative"}, 2)
    assert "this is a request" in cli("judge", "--read-answers", "requests.jsonl", code=1).stderr


@ON_SQLITE
def test_a_file_that_cannot_be_written_holds_no_comment(post, batch, cli):
    post(a=AGAINST)
    assert "Cannot write" in cli("judge", "--write-requests", "no/such/folder.jsonl", code=1).stderr
    assert len(batch()) == 1
