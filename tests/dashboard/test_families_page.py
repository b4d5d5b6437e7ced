"""Correcting families on the Subjects page, in Chromium."""

import pytest
from playwright.sync_api import expect

from threadtone import Comment
from threadtone.answers.subjects import declared_subjects, save_subject, subject_state
from threadtone.core.subjects import Rules, Subject

pytestmark = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)

TOTALS = "SELECT subject, comments FROM subject_totals ORDER BY 1"


def test_names_are_split_joined_and_ignored_on_the_page(page, step, rows):
    names = ("Foldo", "Foldo", "Foldo2", "Crease", "<i>Web")
    step.process([Comment(id=str(n), text=f"{name} is good") for n, name in enumerate(names)])

    def press(button):
        with page.expect_event("load"):
            page.get_by_role("button", name=button, exact=True).click()

    page.goto("/subjects")
    page.get_by_text("Foldo, Foldo2").click()
    press("Split Foldo2 off")
    page.get_by_label("This name, with its versions").fill("Crease")
    page.get_by_role("button", name="Join").click()
    expect(page.locator("#correct output")).to_contain_text("needs a name", timeout=60_000)
    page.get_by_label("Joins this subject").fill("Foldo")
    press("Join")
    page.get_by_label("This name, with its versions").fill("<i>Web")
    press("Ignore")
    assert rows(TOTALS) == [("Foldo", 3), ("Foldo2", 1)]
    press("Count <i>Web again")
    assert ("<i>Web", 1) in rows(TOTALS)


def test_a_change_of_patterns_leaves_an_exact_subject_exact(db, client):
    save_subject(db, exact := Subject("Foldo", ("fd",), exact=True))
    form = {"name": "Foldo", "patterns": "", "seen": subject_state(Rules([exact]), "foldo")}
    assert client.post("/subjects/save", json=form).status_code == 200
    assert declared_subjects(db) == [Subject("Foldo", exact=True)]
