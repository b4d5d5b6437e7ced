"""Saved searches, from the commands and the pages."""

import json
import tomllib
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from threadtone.core.settings.alerts import AlertSettings
from threadtone.storage.counts.time_zone import set_time_zone
from threadtone.storage.searches import save_search

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
SAVED = "SELECT search, words FROM saved_searches ORDER BY 1"


@pytest.fixture(autouse=True)
def _own_database(db_url, monkeypatch):
    monkeypatch.setenv("THREADTONE_DB", db_url)


def texts(response, selector):
    return [" ".join(node.text().split()) for node in LexborHTMLParser(response.text).css(selector)]


def test_one_is_saved_listed_exported_and_removed_by_commands(db, cli, launch, rows):
    set_time_zone(db, "Asia/Kolkata")
    assert "finds 4 comments" in cli("searches", "save", "Old tea", "stale").stdout
    saved = cli("searches", "save", "old-tea", "stale", "OR", "is banal", "-k2").stdout
    assert saved == "old-tea is saved, and finds 6 comments. Until now it was: stale\n"
    assert cli("searches", "list").stdout.split()[-5:] == ["6", "6", "0", "4", "−67"]
    assert cli("searches", "list", "--subject", "tinwick").stdout.split()[-5:] == ["2", "2", "2", "0", "+100"]
    for view, subject, columns, expected in (
        ("search_days", "Brewlark", ("day", "comments", "net"), [("2026-03-04", 5, -1), ("2026-03-05", 1, -1)]),
        ("comment_facts", "Tinwick", ("comment_id",), [("c25",), ("c35",)]),
    ):
        cli("export", "a.jsonl", "--view", view, "--saved", "OLD TEA", "--subject", subject)
        lines = map(json.loads, Path("a.jsonl").read_text().splitlines())
        assert [tuple(map(line.get, columns)) for line in lines] == expected
    cli("report", "Brewlark", "--saved", "oldtea", "--out", "a.md")
    assert "Of 6 stances, 6 are against" in Path("a.md").read_text(encoding="utf-8")
    assert rows(SAVED) == [("old-tea", 'stale OR "is banal" -k2')]
    assert "It was: stale OR" in cli("searches", "remove", "Old Tea").stdout
    assert "No search is saved" in cli("searches", "list").stdout


@only_sqlite
def test_what_cannot_be_saved_or_found_is_explained(db, cli, rows):
    save_search(db, "leaks", "leak*")
    for arguments, message in (
        (["searches", "save", "leaks", "leak OR"], "OR needs a word"),
        (["searches", "save", "leaks", " "], "Say what to search for"),
        (["searches", "save", " ", "leak"], "needs a name"),
        (["searches", "remove", "leeks"], "Did you mean leaks?"),
        (["export", "a.csv", "--view", "search_days", "--saved", "drips"], "No saved search is called"),
    ):
        assert message in cli(*arguments, code=1).stderr
    assert rows(SAVED) == [("leaks", "leak*")]


@only_sqlite
def test_it_narrows_other_pages_together_with_a_typed_search(db, client, launch):
    save_search(db, "sour", "bad OR stale -tinwick")
    page = client.get("/comments?saved=sour&q=k2")
    assert texts(page, ".sought") == ["K2", "stale", "K2", "bad"]
    page = client.get("/subject?subject=Brewlark&saved=sour")
    assert (texts(page, ".figures dd")[0], sorted(texts(page, ".theme h3"))) == ("6", ["bad", "stale"])
    assert "No saved search is called sweet" in client.get("/?saved=sweet").json()["error"]
    assert texts(client.get("/searches?saved=sweet"), ".notice") == ["No saved search is called sweet."]


@only_sqlite
def test_a_change_is_undone_unless_another_was_made_since(db, client, rows):
    def post(path, **body):
        return client.post(path, json=body)

    new = post("/searches/save", name="leaks", words=" leak*  drip ").json()
    changed = post("/searches/save", name="leaks", words="lid", seen="leak* drip").json()
    assert post("/searches/remove", name="leaks", seen="leak* drip").status_code == 409
    assert [post("/undo", token=each["undo"]).status_code for each in (new, changed)] == [409, 204]
    assert rows(SAVED) == [("leaks", "leak* drip")]
    assert (post("/undo", token=new["undo"]).status_code, rows(SAVED)) == (204, [])


@only_sqlite
def test_a_name_stays_text_on_the_page_and_in_the_rule_that_it_offers(db, client, launch):
    save_search(db, name := '<img src=x> "漏" \\ {{7}}', "<img bad>")
    page = client.get("/searches", params={"saved": name})
    assert (texts(page, "main img"), texts(page, "#saved .name")) == ([], [name])
    [rule] = AlertSettings(**tomllib.loads(LexborHTMLParser(page.text).css_first("#alert pre").text())).alerts
    assert rule.saved == name
