"""Two people at once. Each write names what its page showed, and one made on an older state is refused."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event, Semaphore

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from threadtone import Analysis, Comment
from threadtone.answers.subjects import declared_subjects, save_subject, set_default_subject
from threadtone.answers.themes import rename_theme
from threadtone.core.subjects import Subject
from threadtone.dashboard import overview
from threadtone.dashboard.site import COUNTING_AT_ONCE
from threadtone.storage.comments.results import save_label
from threadtone.storage.labels.stored import load_labels

MAKER = "SELECT made_by FROM comment_facts"
only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


@pytest.fixture
def tea(step):
    step.process([Comment(id="1", text="tea is good")])


def shown(client, path="/thread?thread=1"):
    return LexborHTMLParser(client.get(path).text).css_first(".comment").attributes["data-shown"]


def form(client, path, action):
    node = LexborHTMLParser(client.get(path).text).css_first(f"form[data-post='{action}']")
    return {each.attributes["name"]: each.attributes.get("value") or each.text() for each in node.css("[name]")}


def vote(client, person, **flags):
    draft = client.get("/review/blind/1").json()
    return client.post("/review/blind/1", json=draft | {"person": person, "flags": flags})


@pytest.mark.parametrize("address", ["/corrections/1", "/review/single/1", "/review/unseen/1"])
def test_of_two_saves_at_once_one_is_refused_and_can_then_go_ahead(client, rows, tea, address):
    draft = client.get(address).json()
    with ThreadPoolExecutor() as pool:
        answers = dict(
            zip("ab", pool.map(lambda n: client.post(address, json=draft | {"person": n}), "ab"), strict=True)
        )
    first, second = sorted(answers, key=lambda name: answers[name].status_code)
    refusal = answers[second].json()
    assert (answers[second].status_code, rows(MAKER)) == (409, [(first,)])
    assert refusal["error"].startswith(f"{first} has labelled")
    client.post(address, json=draft | {"person": second, "seen": refusal["state"]})
    assert rows(MAKER) == [(second,)]


@only_sqlite
def test_an_undo_on_an_older_page_takes_back_nothing(db, client, rows, tea):
    save_label(db, "unknown", "1", Analysis(), "first")
    older = shown(client)
    save_label(db, "unknown", "1", Analysis(), "second")
    newer = shown(client)
    for page, status, maker in ((older, 409, "second"), (newer, 204, "first"), (newer, 409, "first")):
        assert client.post("/corrections/1/withdraw", json={"shown": page}).status_code == status
        assert rows(MAKER) == [(maker,)]


@only_sqlite
def test_confirm_signs_what_was_shown_or_nothing(client, step, rows, tea):
    page = {"shown": shown(client)}
    draft = client.get("/corrections/1", params=page).json()
    step.model.pipe = lambda passages: (Analysis() for _ in passages)
    step.analyze([1])
    assert [client.get(each, params=page).status_code for each in ("/corrections/1", "/review/single/1")] == [409] * 2
    client.post("/corrections/1", json=draft | {"person": "someone"})
    assert rows("SELECT made_by, expression FROM opinion_facts") == [("someone", "good")]


def test_a_vote_replaces_none_unseen_and_a_decision_needs_every_vote_and_no_other_decision(db, client, rows, tea):
    assert [vote(client, "first", sarcasm=answer).status_code for answer in ("yes", "no")] == [200, 409]
    lone = f"/review/decide/1/{load_labels(db)[0].pk}"
    assert client.post(lone, json=client.get(lone).json() | {"person": "judge"}).status_code == 409
    vote(client, "other", sarcasm="no")
    address, page = (
        f"/review/decide/1/{load_labels(db)[0].pk}",
        {"shown": shown(client, "/review?round=decide&person=judge")},
    )
    draft = client.get(address, params=page).json() | {"person": "judge"}
    vote(client, "second", sarcasm="no")
    assert client.get(address, params=page).status_code == client.post(address, json=draft).status_code == 409
    draft = client.get(address, params={"shown": shown(client, "/review?round=decide&person=judge")}).json()
    assert [client.post(address, json=draft | {"person": name}).status_code for name in ("judge", "late")] == [200, 409]
    assert rows("SELECT made_by, sarcasm FROM comment_facts") == [("judge", 1)]


@pytest.mark.parametrize(
    ("path", "action", "button"),
    [
        ("/subject?subject=Brewlark", "/subjects/save", "/subjects/save"),
        ("/subject?subject=Brewlark", "/subjects/save", "/subjects/remove"),
        ("/subject?subject=Brewlark", "/themes/rename", "/themes/rename"),
        ("/thread?on=reddit&thread=t", "/subjects/default", "/subjects/default"),
    ],
)
def test_a_form_on_an_older_page_is_refused_and_says_what_changed(db, client, launch, path, action, button):
    older = form(client, path, action)
    save_subject(db, Subject("Brewlark", ("theirs too",)))
    set_default_subject(db, "t", "theirs", "reddit")
    rename_theme(db, int(older.get("theme", 1)), "theirs")
    refusal = client.post(button, json=older)
    assert (refusal.status_code, "theirs" in refusal.json()["error"]) == (409, True)
    assert form(client, path, action)["seen"] == refusal.json()["state"]
    assert client.post(button, json=older | {"seen": refusal.json()["state"]}).status_code == 200


def test_patterns_that_are_added_at_once_are_all_kept(db):
    together, patterns = Barrier(4), [f"tea{n}" for n in range(4)]

    def add(pattern):
        together.wait()
        save_subject(db, Subject("Tea", (pattern,)), adding=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, patterns))
    assert sorted(declared_subjects(db)[0].patterns) == patterns


@only_sqlite
def test_in_a_browser_the_refused_keep_their_edits_and_see_what_changed(db, page, rows, tea):
    page.goto("/thread?thread=1")
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("About").fill("Mine")
    page.get_by_label("Your name").fill("second")
    save_label(db, "unknown", "1", Analysis(), "first")
    page.get_by_role("button", name="Save correction").click()
    expect(page.locator("#editor output")).to_contain_text("first has labelled", timeout=60_000)
    page.get_by_role("button", name="Go ahead anyway").click()
    page.get_by_text("Checked by second").wait_for()
    assert rows("SELECT about FROM opinion_facts") == [("Mine",)]

    save_label(db, "unknown", "1", Analysis(), "third")
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("nothing was undone").wait_for()
    page.get_by_role("button", name="Undo").dblclick()
    page.get_by_text("Checked by second").wait_for()

    page.goto("/subject?subject=Mine")
    page.get_by_label("Names that mean it").fill("mine*")
    save_subject(db, Subject("Mine", ("theirs*",)))
    page.locator("#spellings").get_by_role("button", name="Save").click()
    expect(page.locator("#spellings output")).to_contain_text("theirs*", timeout=60_000)
    expect(page.get_by_label("Names that mean it")).to_have_value("mine*")
    assert (declared_subjects(db)[0].patterns, rows(MAKER)) == (("theirs*",), [("second",)])


@only_sqlite
def test_slow_pages_leave_connections_for_other_work(client, db, tea, monkeypatch):
    entered, may_end = Semaphore(0), Event()

    def slow(*_, **__):
        entered.release()
        may_end.wait()
        return {}

    monkeypatch.setattr(overview, "largest_threads", slow)
    with ThreadPoolExecutor(20) as pool:
        pages = [pool.submit(client.get, "/threads") for _ in range(20)]
        try:
            assert all(entered.acquire(timeout=60) for _ in range(COUNTING_AT_ONCE))
            assert not entered.acquire(timeout=0.5)
            save_subject(db, Subject("Tea"))
            assert client.get("/themes").status_code == 200
        finally:
            may_end.set()
    assert {page.result().status_code for page in pages} == {200}
