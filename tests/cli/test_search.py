import json
from pathlib import Path

import pytest

import threadtone
from threadtone import Comment


@pytest.fixture
def search(step, cli, db_url):
    texts = ["Tea is bad: battery life", "life of a battery\x1b[2J", "Tea is fine, batteries too", "Milk is bad"]
    step.process([Comment(id=n, text=text, created_at=f"2026-03-0{n + 1}") for n, text in enumerate(texts)])
    return lambda *arguments, code=0: cli("search", *arguments, "--db", db_url, code=code)


def test_the_command_lists_the_newest_and_counts_them_all(search):
    def ids(*arguments):
        return [json.loads(line)["id"] for line in search(*arguments, "--json").stdout.splitlines()]

    assert ids("batter*") == ["2", "1", "0"]
    assert ids("batter* -life") == ids("batter*", "-life") == ids("batter*", "--since", "2026-03-03") == ["2"]
    assert ids("batter*", "-battery life") == ["2", "1"]
    assert ids("bad", "--subject", "tea") == ["0"]
    assert search("life", "--limit", "1").stdout.splitlines() == [
        *("unknown  1  2026-03-02 00:00", "life of a battery\ufffd[2J", ""),
        "Found 2 comments. --limit 2 lists them all.",
    ]
    assert "no option --subjet" in search("tea", "--subjet", "tea", code=2).output
    assert "Say what to search for" in search(" ", code=1).output


def test_python_and_exports_find_the_same(search, cli, db_url):
    with threadtone.connect(db_url) as db:
        found = db.search("batter*", until="2026-03-03", limit=1)
        assert (found.total, [comment["id"] for comment in found.comments]) == (2, ["1"])
        assert [row["expression"] for row in db.rows("opinion_facts", search="batter*")] == ["bad:", "fine,"]
    cli("export", "a.jsonl", "--view", "comment_facts", "--search", "life -tea", "--db", db_url)
    assert json.loads(Path("a.jsonl").read_text())["comment_id"] == "1"
