"""A scripted judge on loopback, and a small feed for it."""

import pytest
from loopback.judge import Judge

from threadtone import Comment
from threadtone.answers.subjects import save_subject
from threadtone.core.subjects import Subject


@pytest.fixture
def judge(monkeypatch):
    """The settings point at it, with one request at a time and no retry."""
    with Judge() as server:
        settings = {"URL": server.url, "MODEL": "big", "KEY": Judge.KEY, "CONCURRENCY": "1", "RETRIES": "0"}
        for name, value in settings.items():
            monkeypatch.setenv(f"THREADTONE_JUDGE_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def post(db, db_url, step, monkeypatch):
    """`post(a="text")` stores and analyses a comment with the id `a`. Brewlark is declared, and commands use `db`."""
    monkeypatch.setenv("THREADTONE_DB", db_url)
    save_subject(db, Subject("Brewlark"))

    def store(fields=None, /, **texts):
        usual = {"platform": "forum", "thread_id": "kettles"} | (fields or {})
        step.process([Comment(**usual, id=id_, text=text) for id_, text in texts.items()])

    return store


@pytest.fixture
def stances(rows):
    return lambda name="Brewlark": dict(rows(f"SELECT comment_id, stance FROM subject_comments WHERE subject='{name}'"))
