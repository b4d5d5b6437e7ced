"""A subject is counted from the model's stances, with the opinions as their evidence."""

import json
from pathlib import Path

import pytest
from sqlalchemy import select

from threadtone import Analysis, Comment, Opinion, Span, Stance
from threadtone.answers.subjects import save_subject, set_default_subject
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.analyses import current_analyses
from threadtone.storage.comments.results import save_label
from threadtone.storage.db.tables import results

PRAISE = Opinion(Span(0, 4, "Nice"), "positive", "positive", about="Foldo", confidence=0.9)
ANSWERS = {
    "Foldo and Notely2 are out": Analysis(names=("Foldo", "Notely2")),
    "Sorry, I cannot open that": Analysis(stances=(Stance("Foldo", 0.1, 0.6, 0.0),), problem=0.8, nouns=("out",)),
    "Nice, all my notes are gone": Analysis((PRAISE,), stances=(Stance("Foldo", 0.2, 0.7, 0.0),)),
    "Nice": Analysis((PRAISE,), stances=(Stance("Notely2", 0.0, 0.2, 0.0),)),
    "Notely3 at last": Analysis(stances=(Stance("Notely3", 0.8, 0.0, 0.0), Stance("Notely2", 0.0, 0.4, 0.0))),
}
STANCES = "SELECT subject, comment_id, stance, worded_stance, opinions, confidence FROM subject_comments ORDER BY 1, 2"
TOTALS = "SELECT subject, comments, positive, negative FROM subject_totals ORDER BY 1"


class Scripted:
    version = "scripted"

    def pipe(self, passages):
        return (ANSWERS[passage.text] for passage in passages)


@pytest.fixture
def step(db):
    step = BatchStep(db, Scripted)
    step.process([Comment(id=str(n), parent_id="0", text=text) for n, text in enumerate(ANSWERS)])
    return step


def test_a_stance_counts_without_an_opinion_and_over_one(step, rows):
    assert rows(STANCES) == [
        ("Foldo", "1", "negative", "negative", 0, 0.6),
        ("Foldo", "2", "negative", "positive", 1, 0.7),
        ("Foldo", "3", "positive", "positive", 1, 0.9),
        ("Notely2", "4", "negative", "negative", 0, 0.4),
        ("Notely3", "4", "positive", "positive", 0, 0.8),
    ]
    assert rows("SELECT comment_id FROM comment_facts WHERE problem > 0.5") == [("1",)]


def test_a_result_is_read_back_whole(step, db):
    with db.read() as connection:
        found = current_analyses(connection, range(10))
    assert [found[pk] for pk in sorted(found)] == list(ANSWERS.values())


def test_a_subject_takes_its_likeliest_name_and_follows_a_change_of_patterns(step, db, rows):
    save_subject(db, Subject("Notely", ("notely*",), parent="Apps"))
    assert rows(TOTALS) == [("Apps", 1, 1, 0), ("Foldo", 3, 1, 2), ("Notely", 1, 1, 0)]
    save_subject(db, Subject("Notely", ("notely*",), ("notely2",), parent="Apps"))
    assert rows(TOTALS)[-2:] == [("Notely", 1, 1, 0), ("Notely2", 1, 0, 1)]


def test_a_label_replaces_the_stances(step, db, rows):
    save_label(db, "unknown", "4", Analysis(), "someone")
    assert rows(TOTALS) == [("Foldo", 3, 1, 2)]
    assert rows("SELECT DISTINCT spelling FROM subject_spellings") == [("Foldo",)]


def test_a_name_goes_with_the_parent_that_it_came_from(db, step, rows):
    list(step.store([Comment(id="0", deleted=True)]))
    with db.read() as connection:
        assert [name for named in connection.scalars(select(results.c.named)) for name in named.spellings] == [
            "Notely3"
        ]
    assert rows("SELECT spelling FROM subject_spellings") == [("Notely3",)]


def test_a_labels_stances_and_intents_survive_an_export(cli, jsonl, db_url, rows):
    stances = [{"name": "Foldo", "negative": 0.6}, {"name": "Notely", "positive": 0.1}]
    line = {"id": "1", "text": "Foldo lost them", "opinions": [], "stances": stances, "problem": "yes"}
    cli("labels", "import", jsonl(line), "--db", db_url)
    cli("labels", "export", "out.jsonl", "--db", db_url)
    written = json.loads(Path("out.jsonl").read_text())
    assert (written["stances"], written["problem"]) == (
        [{"name": "Foldo", "positive": 0, "negative": 1, "neutral": 0}],
        1,
    )
    assert rows(TOTALS) == [("Foldo", 1, 0, 1)]


def test_a_stance_on_an_unnamed_thing_is_kept_and_shown_but_makes_no_subject(cli, jsonl, db, db_url, rows):
    stances = [{"name": "", "positive": 0, "negative": 1, "neutral": 0}]
    cli(
        "labels", "import", jsonl({"id": "1", "text": "Lost again", "opinions": [], "stances": stances}), "--db", db_url
    )
    cli("labels", "export", "out.jsonl", "--db", db_url)
    assert json.loads(Path("out.jsonl").read_text())["stances"] == stances
    assert "Against something unnamed" in cli("show", "1", "--db", db_url).stdout
    assert rows("SELECT * FROM subjects") == rows("SELECT * FROM tally_subjects") == []
    set_default_subject(db, "1", "Foldo")
    assert rows(TOTALS) == [("Foldo", 1, 0, 1)]
    save_subject(db, Subject("Foldo", parent="Apps"))
    assert rows(TOTALS) == [("Apps", 1, 0, 1), ("Foldo", 1, 0, 1)]


def test_opinions_are_filed_as_the_reasons_for_the_stances(db, rows, monkeypatch):
    text = "Nice slow dear fast"
    slow, dear, fast = (Span(start, start + 4, text[start : start + 4]) for start in (5, 10, 15))
    opinions = (
        PRAISE,
        Opinion(slow, "negative", "negative", about="Jotter"),
        Opinion(dear, "negative", "negative"),
        Opinion(fast, "positive", "positive"),
    )
    stances = (Stance("Foldo", 0.1, 0.8, 0.0), Stance("Jotter", 0.0, 0.6, 0.0), Stance("Notely", 0.0, 0.5, 0.0))
    monkeypatch.setitem(ANSWERS, text, Analysis(opinions, stances=stances))
    BatchStep(db, Scripted).process([Comment(id="1", text=text)])
    reasons = "SELECT subject, expression, meant, direct FROM subject_opinions ORDER BY 1, LOWER(expression)"
    assert rows(reasons) == [
        ("Foldo", "dear", "negative", True),
        ("Foldo", "Nice", "negative", True),
        ("Jotter", "dear", "negative", False),
        ("Jotter", "slow", "negative", True),
        *(("Notely", expression, "negative", False) for expression in ("dear", "Nice", "slow")),
    ]
    assert rows("SELECT opinions, undeclared, unattributed FROM attribution") == [(4, 3, 1)]
    save_label(db, "unknown", "1", ANSWERS[text], "someone")
    assert rows(reasons) == [("Foldo", "Nice", "positive", True), ("Jotter", "slow", "negative", True)]
