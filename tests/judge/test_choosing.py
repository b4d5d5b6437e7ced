"""Where the budget goes."""

import json
import shlex
from dataclasses import replace

import pytest

from threadtone import Analysis
from threadtone.core.analysis import Stance

from fake import answer

ON_SQLITE = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


def test_drawn_comments_come_first_and_answer_their_audit(post, judge, cli, rows):
    post(**{f"c{each}": f"Brewlark is fine {each} [Brewlark -]" for each in range(30)})
    drawn = [json.loads(line)["id"] for line in cli("audit", "Brewlark", "--draw", 8, "--seed", 1).stdout.splitlines()]
    assert "5 drawn for audits." in cli("judge", "--budget", 5).stdout
    assert {f"c{text.split()[3]}" for text in judge.texts} == set(drawn[:5])
    assert "3 drawn for audits, " in cli("judge", "--budget", 5).stdout
    assert (
        rows("SELECT COUNT(*) FROM audit_picks WHERE asked") == rows("SELECT audited FROM subject_estimates") == [(8,)]
    )


def test_the_least_sure_go_before_the_sure_and_the_unrelated(post, judge, cli, model, monkeypatch):
    chances = {
        "sure": (0.95, 0.0, 0.0),
        "torn": (0.45, 0.45, 0.0),
        "counted": (0.5, 0.0, 0.0),
        "missed": (0.3, 0.0, 0.0),
    }

    def pipe(passages):
        for text in (each.text for each in passages):
            yield Analysis(stances=(Stance("Brewlark", *chances[text]),) if text in chances else ())

    monkeypatch.setattr(model, "pipe", pipe)
    post({"thread_id": "weather"}, unrelated="unrelated")
    post(**{text: text for text in (*chances, "beside")}, **{f"c{each}": "sure" for each in range(4)})
    for _ in range(6):
        cli("judge", "--budget", 1)
    assert judge.texts == ["torn", "counted", "missed", "beside", "sure", "unrelated"]


@ON_SQLITE
def test_all_needs_a_declared_subject_and_the_usual_run_takes_the_most_discussed(post, judge, cli, stances):
    cli("subjects", "remove", "Brewlark")
    post(a="Tinwick is fine [Tinwick -]")
    assert "subjects add" in cli("judge", "--all", code=1).stderr
    cli("judge")
    assert stances("Tinwick") == {"a": "negative"}


def test_a_labels_topics_replace_the_models_with_an_opinion_or_without(post, judge, cli, rows):
    post(bare="It drips [Brewlark - leaks noise]", worded="Brewlark is bad [Brewlark - leaks]")
    post(misread="Brewlark is fine [Brewlark - noise]", plain="Brewlark is bad [Brewlark -]")
    cli("judge", "--all")
    assert set(rows("SELECT comment_id, meant, theme, expression FROM subject_opinions")) == {
        ("bare", "negative", "leaks", None),
        ("bare", "negative", "noise", None),
        ("worded", "negative", "leaks", "bad"),
        ("misread", "negative", "noise", None),
        ("plain", "negative", None, "bad"),
    }
    assert rows("SELECT theme, comments FROM subject_themes ORDER BY theme") == [("leaks", 2), ("noise", 2)]
    post(later="Hm")
    cli("judge", "--all")
    assert json.loads(judge.requests[-1]["messages"][1]["content"])["topics"] == ["leaks", "noise"]
    cli("forget", "--thread", "kettles")
    assert rows("SELECT * FROM mentions") == rows("SELECT * FROM theme_spellings") == []


def test_the_quotes_of_a_subjects_page_go_before_the_doubts(post, judge, cli, model, monkeypatch):
    def pipe(passages):
        for each in passages:
            [opinion] = answer(each).opinions
            yield Analysis((replace(opinion, confidence=float(each.text.split()[3])),))

    monkeypatch.setattr(model, "pipe", pipe)
    post(**{f"c{each}": f"Brewlark is bad 0.{each} [Brewlark - bad]" for each in range(4, 10)})
    assert "2 quoted." in cli("judge", "--budget", 2).stdout
    assert sorted(text.split()[3] for text in judge.texts) == ["0.8", "0.9"]
    assert "4 in doubt." in cli("judge").stdout


def test_proposals_are_commands_that_work_and_are_asked_for_once(post, judge, cli, rows):
    post(**{f"{name}{each}": f"{name} is bad {each}" for name in ("Brewlark", "-K'tl") for each in range(3)})

    def propose(body, usual=judge.answer):
        data = json.loads(body["messages"][1]["content"])
        if "names" not in data:
            return usual(body)
        numbers = {each["name"]: each["n"] for each in data["names"]}
        joins = [{"n": numbers[one], "belongs_to": numbers[other]} for one in numbers for other in numbers]
        return {"names": joins, "topics": [{"n": data["topics"][0]["n"], "name": "Build quality"}]}

    judge.answer, judge.read = (
        propose,
        lambda _: [{"subject": "Brewlark", "stance": "negative", "praised": [], "blamed": ["bad"]}],
    )
    assert "--proposals" in cli("judge").stdout
    assert "No comment needs the judge" in cli("judge").stdout
    join, rename = (shlex.split(line, comments=True) for line in cli("judge", "--proposals").stdout.splitlines())
    assert join[-2:] == ["-K'tl", "Brewlark"]
    for command in (join, rename):
        cli(*command[1:])
    assert rows("SELECT subject FROM subject_totals") == [("Brewlark",)]
    assert ("build quality",) in rows("SELECT theme FROM subject_themes")
    assert "no open proposal" in cli("judge", "--proposals").stdout


@ON_SQLITE
def test_a_run_that_ends_early_has_answered_a_random_part_of_the_draw(post, judge, cli, rows):
    for thread, side in (("early", "+"), ("late", "-")):
        post({"thread_id": thread}, **{f"{thread}{n}": f"Brewlark is fine {n} [Brewlark {side}]" for n in range(40)})
    cli("audit", "Brewlark", "--draw", 80, "--seed", 1)
    judge.faults.extend([judge.completion, judge.completion, (429, {}, {})])
    cli("judge", "--budget", 80)
    [(audited, low, high)] = rows("SELECT audited, low, high FROM subject_estimates")
    assert audited == 40
    assert low < 0 < high
