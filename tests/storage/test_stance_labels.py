"""A person's or a judge's stance on a subject corrects that subject's rows, and no others."""

import json
from pathlib import Path

import pytest

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import remove_subject, save_subject
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.storage.comments.results import save_label
from threadtone.storage.db.database import Database
from threadtone.storage.labels.stances import Reading, load_readings, save_readings, withdraw_reading

TEXT = "Foldo is good and Notely is good"
STANCES = "SELECT subject, stance FROM subject_comments ORDER BY 1"
TOTALS = "SELECT subject, comments, positive, negative FROM subject_totals ORDER BY 1"
FOLDO, NOTELY = ("Foldo", "positive"), ("Notely", "positive")


@pytest.fixture
def read(db, step):
    step.process([Comment(id="1", text=TEXT, author="a", created_at="2020-01-01")])

    def read(subject, stance, source="person", topics=None):
        return save_readings(db, [Reading(1, TEXT, StanceLabel(subject, stance, topics), source, f"a {source}")])

    return read


def test_a_person_outranks_a_judge_who_outranks_the_model(read, db, rows):
    assert read("foldo", "negative", "judge") == ["new"]
    assert rows(TOTALS) == [("Foldo", 1, 0, 1), ("Notely", 1, 1, 0)]
    read("Foldo", "neutral")
    read("Foldo", "none", "judge")
    assert rows(STANCES) == [("Foldo", "neutral"), NOTELY]
    assert read("Foldo", "neutral") == ["unchanged"]
    assert withdraw_reading(db, 1, "Foldo", "person", "a person")
    assert rows(STANCES) == [NOTELY]
    assert rows("SELECT subject FROM subject_opinions") == [("Notely",)]
    assert withdraw_reading(db, 1, "Foldo", "judge", "a judge")
    assert rows(STANCES) == [FOLDO, NOTELY]


def test_a_label_adds_a_subject_that_the_model_missed(read, rows):
    read("Inkpad", "negative")
    assert rows("SELECT subject, authors, opinions, net FROM subject_days ORDER BY 1")[1] == ("Inkpad", 1, 0, -1)


def test_a_persons_whole_label_outranks_a_judge_and_an_earlier_person(read, db, rows):
    read("Foldo", "neutral")
    blame = [Opinion(Span(0, 5, "Foldo"), "negative", "negative", about=name) for name in ("Foldo", "Notely")]
    save_label(db, "unknown", "1", Analysis(tuple(blame)), "someone")
    read("Notely", "none", "judge")
    assert rows(STANCES) == [("Foldo", "negative"), ("Notely", "negative")]
    read("Foldo", "positive")
    assert rows(STANCES) == [FOLDO, ("Notely", "negative")]


def test_a_label_follows_a_change_of_subjects(read, db, rows):
    read("Foldo", "negative")
    read("Notely", "none")
    save_subject(db, Subject("Foldo", parent="Apps"))
    assert rows(STANCES) == [("Apps", "negative"), ("Foldo", "negative")]
    read("Apps", "neutral")
    assert rows(STANCES) == [("Apps", "neutral"), ("Foldo", "negative")]
    save_subject(db, Subject("Notes", ("notely",)))
    assert rows(STANCES)[2:] == [("Notes", "positive")]
    for name in ("Notes", "Apps", "Foldo"):
        remove_subject(db, name)
    assert rows(STANCES) == [("Apps", "neutral"), ("Foldo", "negative")]


def test_an_edit_keeps_a_label_and_a_deletion_erases_it(read, step, rows):
    read("Foldo", "negative")
    step.process([Comment(id="1", text=f"{TEXT} too", edited_at="2020-01-02")])
    assert (rows(STANCES), rows("SELECT text, is_current FROM stance_labels")) == ([FOLDO, NOTELY], [(TEXT, False)])
    step.process([Comment(id="1", text=TEXT, edited_at="2020-01-03")])
    assert rows(STANCES) == [("Foldo", "negative"), NOTELY]
    step.process([Comment(id="1", deleted=True)])
    assert read("Foldo", "positive") == ["erased"]
    assert rows("SELECT * FROM stance_labels") == rows(TOTALS) == []


def test_age_spares_what_a_person_labelled(read, cli, db_url, rows):
    read("Foldo", "negative")
    cli("forget", "--before", "2021-01-01", "--yes", "--db", db_url)
    assert rows(STANCES) == [("Foldo", "negative"), NOTELY]


def test_stances_are_imported_and_come_back_whole(read, cli, jsonl, db, db_url, new_db_url, rows):
    read("Notely", "negative", "judge", ("-price", "+speed"))
    lines = [
        {"platform": "unknown", "id": "1", "stances": {"Foldo": "Negative", "Inkpad": "none"}},
        {"id": "2", "stances": {"Foldo": "none"}},
        {"id": "1", "stances": {"Foldo": "bad"}},
        {"id": "1", "stances": {"Foldo": "negative"}, "topics": {"Foldo": ["price"]}},
    ]
    output = cli("labels", "import", jsonl(*lines), "--db", db_url, code=1).output
    assert all(part in output for part in ("2 labels stored", "3 refused", "no such comment", "as -price"))
    assert rows(STANCES) == [("Foldo", "negative"), ("Notely", "negative")]

    cli("labels", "export", "out.jsonl", "--db", db_url)
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["judge"] == "a judge"
    assert "0 labels stored, 3 unchanged" in cli("labels", "import", "out.jsonl", "--db", db_url).output
    cli("labels", "import", "out.jsonl", "--db", url := new_db_url())
    with db.read() as here, Database(url) as other, other.read() as there:
        assert load_readings(there) == load_readings(here)
