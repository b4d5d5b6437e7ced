"""A first run with no terminal."""

import shlex
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from threadtone import Comment
from threadtone.storage.db.database import Database

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
CSV = """id,text,note,created_at
1,Tea is good,<img/src=x> is bad,2026-03-01 09:00
2,Jam is bad,Pie is bad,2026-03-01 10:00
"""


def drop(client, content, name="tea.csv"):
    return client.post("/import/file", params={"name": name}, content=content)


def shown(client, path="/import", **query):
    return LexborHTMLParser(client.get(path, params=query).text)


def settle(site):
    while site.importer.is_busy:
        time.sleep(0.02)


def test_a_file_is_shown_as_it_will_be_read_and_then_stored_with_the_users_choices(site, client, rows):
    form = drop(client, CSV, "../../<b>.csv").json()
    (upload,) = site.importer.listed()
    assert upload.path.parent.name == form["file"]
    assert [each.text() for each in shown(client, **form).css(".text")] == ["Tea is good", "Jam is bad"]
    form |= {"text": "note", "timezone": "+08:00", "tag": "mine"}
    page = shown(client, **form)
    assert (page.css_first(".text").text(), page.css("main img")) == ("<img/src=x> is bad", [])
    assert "1 Mar 2026, 01:00" in page.text()
    assert rows("SELECT * FROM comments") == []
    assert [client.post("/import/start", json=form).status_code for _ in range(2)] == [200, 400]
    settle(site)
    assert rows("SELECT tag, COUNT(*) FROM opinion_facts GROUP BY tag") == [("mine", 2)]
    assert "2 new" in shown(client, "/").css_first(".upload").text()
    assert not upload.path.parent.exists()


@only_sqlite
def test_faults_name_the_users_file_and_the_rows_before_a_break_are_kept(site, client, rows):
    page = shown(client, **drop(client, b"%PDF-1.7", "tea.pdf").json())
    assert page.css_first("#preview output").text().startswith("tea.pdf is a PDF")
    assert page.css("[data-post='/import/start']") == []
    form = drop(client, '{"id": "1", "text": "Tea is good"}\n{"id": \n', "tea.jsonl").json()
    assert "not known" in client.post("/import/start", json=form | {"timezone": "Mars"}).json()["error"]
    assert client.post("/import/start", json=form).json() == {"then": "/import"}
    settle(site)
    assert (rows("SELECT source FROM unreadable"), rows("SELECT text FROM comments")) == (
        [("tea.jsonl:2",)],
        [("Tea is good",)],
    )


@only_sqlite
def test_a_file_past_the_stated_size_gets_413_and_leaves_nothing(site, client, serve):
    assert "up to 2 MB" in client.get("/").text
    assert drop(client, b"x" * 2_000_000).status_code == 200
    for content in (b"x" * 2_000_001, iter([b"x" * 1_000_001] * 2)):
        assert drop(client, content).status_code == 413
    (upload,) = site.importer.listed()
    client.post("/import/discard", json={"file": upload.token})
    assert list(upload.path.parents[1].iterdir()) == []
    assert drop(serve(password="secret"), CSV).status_code == 401
    assert client.post("/import/file?name=a", headers={"Origin": "https://example.com"}).status_code == 403
    site.importer = None
    assert (drop(client, CSV).status_code, shown(client, "/").css(".drop")) == (403, [])


@only_sqlite
def test_what_was_stored_and_not_analysed_is_finished_from_the_page(site, client, step, rows):
    list(step.store([Comment(id="1", text="Tea is good")]))
    client.post(shown(client, "/").css_first("form.notice").attributes["data-post"], json={})
    settle(site)
    assert rows("SELECT expression FROM opinion_facts") == [("good",)]


@only_sqlite
def test_the_empty_pages_command_names_this_database_from_any_folder(site, client):
    with Database("my shop.db") as site.db:
        words = shlex.split(shown(client, "/").css_first("pre").text())
    assert words[-2:] == ["--db", f"sqlite:///{Path('my shop.db').absolute()}"]


@only_sqlite
def test_in_a_browser_a_dropped_file_arrives(page):
    page.goto("/")
    page.wait_for_selector("html[data-listening]")
    files = "(csv) => { const data = new DataTransfer(); data.items.add(new File([csv], 'tea.csv')); return data }"
    page.dispatch_event(".drop", "drop", {"dataTransfer": page.evaluate_handle(files, CSV)})
    page.get_by_label("Text", exact=True).fill("note")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("Pie is bad", timeout=60_000)
    page.get_by_role("button", name="Import and analyse").click()
    expect(page.locator("#feed")).to_contain_text("Pie is bad", timeout=60_000)
