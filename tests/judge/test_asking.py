"""What is sent, what is paid for, and what is stored."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from threadtone import Comment
from threadtone.answers.subjects import save_subject
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.learning.judge.shapes import schema_of
from threadtone.storage.db.tables import metadata
from threadtone.storage.labels.stances import Reading, save_readings

# The stand-in model finds `fine` positive and `bad` negative.
ON_SQLITE = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


def numbered(number, text="Brewlark is fine"):
    return {f"c{each}": f"{text} {each}" for each in range(number)}


def test_its_stances_correct_the_models_and_say_who_made_them(post, judge, cli, stances, rows):
    post(wrong="Brewlark is fine [Brewlark -]", idle="Brewlark is here", missed="It leaks [Brewlark -]")
    assert stances() == {"wrong": "positive", "idle": "positive"}
    output = cli("judge", "--all").stdout
    assert stances() == {"wrong": "negative", "missed": "negative"}
    assert rows("SELECT DISTINCT source, made_by FROM stance_labels") == [("judge", "big")]
    assert output.splitlines() == ["3 comments judged in 1 requests.", "Tokens: 100 in, 10 out."]


@ON_SQLITE
def test_a_persons_stance_outranks_a_later_one_by_the_judge(db, post, judge, cli, stances, rows):
    post(a=(text := "Hm [Brewlark -] [Tinwick -]"))
    save_subject(db, Subject("Tinwick"))
    [(pk,)] = rows("SELECT pk FROM comments")
    save_readings(db, [Reading(pk, text, StanceLabel("Brewlark", "positive"), "person", "me")])
    cli("judge", "--all")
    assert (stances(), stances("Tinwick")) == ({"a": "positive"}, {"a": "negative"})


@ON_SQLITE
def test_a_stance_on_a_part_is_one_on_the_whole(db, post, judge, cli, stances):
    save_subject(db, Subject("Spout", parent="Brewlark"))
    post(a="It drips [Spout -]")
    cli("judge", "--all")
    assert stances() == stances("Spout") == {"a": "negative"}


@ON_SQLITE
def test_it_is_off_until_configured(post, cli):
    post(a="Brewlark is fine")
    assert "The judge is off. Set THREADTONE_JUDGE_URL" in cli("judge", code=1).stderr


def test_it_gets_the_thread_but_no_author_extra_or_erased_text(step, post, judge, cli):
    private = {"author": "PRIVATEname", "extra": {"mail": "PRIVATEmail"}, "url": "https://forum.example/PRIVATE"}
    post(private | {"title": "Which kettle?", "community": "tea"}, kettles="I need one")
    for id_, parent, text in (("a", "kettles", "PRIVATE words"), ("b", "a", "Brewlark is fine"), ("c", "b", "Same")):
        post(private | {"parent_id": parent}, **{id_: text})
    post({"platform": "youtube", "community": "PRIVATEchannel"}, video="Tea")
    step.process([Comment(platform="forum", id="a", deleted=True)])
    cli("judge", "--all")
    [body] = judge.requests
    assert "PRIVATE" not in json.dumps(body)
    thread = json.loads(body["messages"][1]["content"])["threads"][0]
    assert (thread["title"], thread["community"], thread["discussed"]) == ("Which kettle?", "tea", ["Brewlark"])
    read = [(each["n"], each.get("reply_to"), each["text"]) for each in thread["comments"]]
    assert read == [(1, None, "I need one"), (2, None, "Brewlark is fine"), (3, 2, "Same")]


@ON_SQLITE
def test_the_schema_takes_a_right_answer_and_no_other_comment_or_subject(post, judge, cli):
    post(a="Hm [Brewlark - price]")
    cli("judge")
    [body] = judge.requests
    fits = jsonschema.Draft202012Validator(body["response_format"]["json_schema"]["schema"]).is_valid
    [(id_, [stance])] = judge.answer(body).items()
    assert fits({id_: [stance]})
    assert not any(map(fits, ({}, {id_: [], "c1": []}, {id_: [stance | {"subject": "Tinwick"}]})))


def test_it_keeps_to_its_budget_and_asks_for_no_comment_twice(post, judge, cli):
    post(**numbered(30))
    cli("judge", "--budget", 23)
    assert list(map(len, map(judge.asked_in, judge.requests))) == [20, 3]
    cli("judge", "--budget", 23)
    assert "No comment needs the judge." in cli("judge", "--all").stdout
    assert sorted(judge.texts) == sorted(numbered(30).values())


def test_comments_that_read_the_same_are_paid_for_once(post, judge, cli, stances, monkeypatch):
    monkeypatch.setenv("THREADTONE_JUDGE_BATCH", "2")
    monkeypatch.setenv("THREADTONE_JUDGE_CONCURRENCY", "2")
    post(**dict.fromkeys("abc", text := "No [Brewlark -]"))
    cli("judge", "--all")
    post(d=text)
    cli("judge", "--all")
    assert (judge.texts, stances()) == ([text], dict.fromkeys("abcd", "negative"))
    post({"parent_id": "a"}, e=text)
    cli("judge", "--all")
    assert judge.texts == [text, text]


@ON_SQLITE
def test_an_edit_or_a_new_subject_is_a_new_question(db, post, judge, cli, stances):
    post(a="Hm [Brewlark -]", b="So")
    cli("judge", "--all")
    post({"edited_at": datetime.now(UTC)}, a="Ha [Brewlark +]")
    cli("judge", "--all")
    assert (len(judge.texts), stances()) == (3, {"a": "positive"})
    save_subject(db, Subject("Tinwick"))
    cli("judge", "--all")
    assert len(judge.texts) == 5


@ON_SQLITE
def test_long_comments_are_cut_and_spread_over_requests(post, judge, cli):
    post(short="Hm", **{f"c{each}": f"{each} " * 5_000 for each in range(5)})
    post({"parent_id": "c0"}, reply="Yes")
    cli("judge", "--all")
    assert max(len(body["messages"][1]["content"]) for body in judge.requests) < 17_000
    assert sorted(map(len, judge.texts)) == [2, 3, *[6_000] * 5]


@ON_SQLITE
def test_a_dry_run_shows_what_would_be_sent_and_changes_nothing(post, judge, cli, rows):
    post(**numbered(3))
    result = cli("judge", "--dry-run", "--budget", 2)
    [line] = map(json.loads, result.stdout.splitlines())
    assert (judge.requests, rows("SELECT * FROM judge_requests")) == ([], [])
    assert "2 comments would be sent in 1 requests" in result.stderr
    cli("judge", "--budget", 2)
    assert list(judge.asked_in(line["body"]).values()) == judge.texts


@ON_SQLITE
def test_after_a_kill_it_sends_only_what_was_not_answered(db, post, judge, cli, stances, monkeypatch):
    monkeypatch.setenv("THREADTONE_JUDGE_BATCH", "2")
    post(**numbered(6, "No [Brewlark -]"))
    judge.faults.extend([judge.completion, "hang"])
    code = (
        "from threadtone.storage.judging import ledger; ledger.HOLD /= 10; from threadtone.cli.main import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", code, "judge"]) as process:
        assert judge.hanging.wait(60)
        process.kill()
    cli("judge")
    first, lost, *rest = (sorted(judge.asked_in(body).values()) for body in judge.requests)
    assert sorted([*first, *rest[0], *rest[1]]) == sorted(numbered(6, "No [Brewlark -]").values())
    assert (len(rest), len(lost), len(stances())) == (2, 2, 6)


@ON_SQLITE
def test_a_slow_answer_keeps_its_hold(post, judge, cli, rows, monkeypatch):
    monkeypatch.setattr("threadtone.storage.judging.ledger.HOLD", timedelta(seconds=0.05))
    post(a="Hm")

    def once_renewed(answer):
        holds = set()
        while len(holds) < 3:
            holds.update(rows("SELECT held_until FROM judge_requests"))
        return judge.completion(answer)

    monkeypatch.setenv("THREADTONE_JUDGE_TIMEOUT", "20")
    judge.faults.append(once_renewed)
    assert "1 comments judged" in cli("judge").stdout


@ON_SQLITE
def test_a_change_among_the_most_discussed_subjects_is_no_new_question(post, judge, cli):
    cli("subjects", "remove", "Brewlark")
    post(a="Zorblax is bad [Zorblax - bad]", b="Hm")
    cli("judge")
    post(c="Tinwick is fine [Tinwick +]")
    cli("judge")
    assert sorted(judge.texts) == ["Hm", "Tinwick is fine [Tinwick +]", "Zorblax is bad [Zorblax - bad]"]


@pytest.mark.parametrize("answered", ["before", "after"])
def test_an_undeclared_name_goes_with_the_last_comment_that_says_it(db, post, judge, cli, stances, tmp_path, answered):
    cli("subjects", "remove", "Brewlark")
    post({"author": "leaver"}, a="Zorblax is bad")
    post({"parent_id": "a"}, b="Agreed")
    post(c="Tinwick is fine", d="Hm")
    says = {"Zorblax is bad": "[Zorblax -]", "Agreed": "[Zorblax -] [Tinwick -]"}
    judge.read = lambda text, usual=judge.read: usual(says.get(text, ""))
    cli("labels", "draw", 100)
    cli("judge", "--write-requests", file := tmp_path / "batch.jsonl")
    answers = [
        {"custom_id": line["custom_id"], "response": {"body": judge.completion(judge.answer(line["body"]))}}
        for line in map(json.loads, file.read_text().splitlines())
    ]
    file.write_text("\n".join(map(json.dumps, answers)))
    if answered == "before":
        cli("judge", "--read-answers", file)
        assert stances("Zorblax") == {"a": "negative", "b": "negative"}
    cli("forget", "--author", "leaver")
    cli("judge", "--read-answers", file)
    assert stances("Tinwick") == {"b": "negative"}
    with db.read() as connection:
        stored = {name: repr(connection.execute(table.select()).all()) for name, table in metadata.tables.items()}
    assert [name for name in stored if "zorblax" in stored[name].lower()] == []


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("subjects", [["Brewlark"], ['Slate 14"'], [f"Kettle {each}" for each in range(1_001)]])
def test_the_schema_keeps_to_openais_rules_for_strict_ones(subjects, full):
    schema, parts = schema_of(["c1"], subjects, full=full), []
    json.loads(json.dumps(schema), object_hook=lambda part: parts.append(part) or part)
    for part in parts:
        assert "$ref" not in part or len(part) == 1
        if part.get("type") == "object":
            assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
    values = [value for part in parts for value in part.get("enum", ())]
    assert len(values) <= 1_000
    assert '"' not in "".join(values)
