"""Each change to subjects and topics says what it did, and can be taken back."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from threadtone import Comment
from threadtone.answers.subjects import declared_subjects, ignored_names, save_subject
from threadtone.answers.themes import changed_themes
from threadtone.core.subjects import Subject

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


@pytest.fixture
def shop(step):
    texts = ("Foldo is good", "Foldo is bad", "Foldo2 is stale", "Crease is banal", "Pleat is fine")
    step.process([Comment(id=str(n), text=text) for n, text in enumerate(texts)])


def undo(client, done):
    return client.post("/undo", json={"token": done["undo"]}).status_code


def test_a_run_of_changes_is_undone_through_every_state_that_it_passed(db, client, rows, shop):
    def state():
        with db.read() as connection:
            topics = changed_themes(connection)
        counts = rows("SELECT subject, theme, expression FROM subject_opinions ORDER BY 1, 2, 3")
        return declared_subjects(db), ignored_names(db), rows("SELECT * FROM thread_subjects"), topics, counts

    pks = dict(rows("SELECT theme, theme_id FROM subject_opinions"))
    changes = [
        ("/subjects/split", {"name": "Foldo2"}),
        ("/subjects/save", {"name": "Paper", "patterns": "crea*", "parent": "Goods"}),
        ("/subjects/default", {"platform": "unknown", "thread": "1", "name": "Paper", "seen": ""}),
        ("/subjects/join", {"name": "Paper", "into": "Foldo"}),
        ("/subjects/ignore", {"name": "Pleat"}),
        ("/subjects/heed", {"name": "Pleat"}),
        ("/subjects/remove", {"name": "Foldo"}),
        ("/themes/rename", {"theme": pks["good"], "name": "Quality"}),
        ("/themes/rename", {"theme": pks["bad"], "name": "quality"}),
        ("/themes/rename", {"theme": pks["good"], "name": ""}),
        ("/themes/add", {"name": "Age", "keywords": "stal*"}),
        ("/themes/add", {"name": "Age", "keywords": "banal"}),
        ("/themes/remove", {"name": "Age"}),
    ]
    passed = []
    for path, form in changes:
        before, answer = state(), client.post(path, json={"seen": None if "save" in path else "?"} | form)
        if answer.status_code == 409:
            answer = client.post(path, json=form | {"seen": answer.json()["state"]})
        assert (form["name"] in answer.json()["done"], state() != before) == (True, True)
        passed.append((path, before, answer.json()))
    for path, before, done in reversed(passed):
        assert (path, undo(client, done), state()) == (path, 204, before)


@only_sqlite
def test_an_undo_keeps_what_others_did_since_or_is_refused(db, client, shop):
    done = {name: client.post("/subjects/save", json={"name": name}).json() for name in ("One", "Two", "Three")}
    save_subject(db, Subject("Two", ("theirs",)))
    save_subject(db, Subject("Child", parent="Three"))
    assert [undo(client, each) for each in done.values()] == [204, 409, 409]
    assert [each.name for each in declared_subjects(db)] == ["Three", "Child", "Two"]


def test_patterns_may_have_commas_between_and_each_shows_what_it_takes(db, client, shop):
    save_subject(db, Subject("Pleat", ("Pleat, Inc",)))
    form = {"name": "Paper", "patterns": "foldo, *ea*，<b>"}
    shown = LexborHTMLParser(client.post("/subjects/preview", json=form).text)
    assert [" ".join(each.text().split()) for each in shown.css("li")] == [
        "Paper matches no name so far",
        "foldo takes Foldo With its family: Foldo2",
        "*ea* takes Crease Excluded, or another subject's: Pleat",
        "<b> matches no name so far",
    ]
    assert client.post("/subjects/save", json=form).json()["done"] == "Paper is saved. No name matches “<b>” so far."
    client.post("/subjects/save", json={"name": "Pleat", "patterns": "Pleat, Inc"})
    assert [each.patterns for each in declared_subjects(db)] == [("foldo", "*ea*", "<b>"), ("Pleat, Inc",)]


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_the_command_parts_patterns_at_commas_but_not_a_name_or_a_number(db, db_url, cli, step):
    step.process([Comment(id="1", text="PleatInc is good")])
    flags = ["--match", "fold*, crease", "--match", "Pleat, Inc", "--exclude", "fold 1,000;folder"]
    assert "fold* | crease | Pleat, Inc" in cli("subjects", "add", "Paper", *flags, "--db", db_url).stdout
    [paper] = declared_subjects(db)
    assert (paper.patterns, paper.exclusions) == (("fold*", "crease", "Pleat, Inc"), ("fold 1,000", "folder"))
