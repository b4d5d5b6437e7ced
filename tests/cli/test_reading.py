import json
import os
import subprocess
import sys

import pytest

from threadtone import Comment

import fake


@pytest.fixture
def run(cli, db_url, step):
    step.process(
        [
            Comment(id="t3_p", title="Pots", text="Pots"),
            Comment(id="late", thread_id="t3_p", parent_id="t3_p", text="[red]\x1b[2J", created_at=120),
            Comment(id="early", thread_id="t3_p", parent_id="t3_p", deleted=True, created_at=60),
            Comment(id="under", parent_id="early", text="lid is superb /s"),
            Comment(id="orphan", thread_id="t3_p", parent_id="absent", text="100% lost"),
        ]
    )
    return lambda *arguments, **options: cli(*arguments, "--db", db_url, **options)


def test_show_draws_the_tree_with_opinions_and_flags(run):
    shown = run("show", "p").stdout
    marks = ["Pots  (unknown, 5 comments)", "\n│ early", "(deleted)", "\n│ │ under", "[sarcasm 90%]", "+ lid: “superb”"]
    places = [shown.index(mark) for mark in [*marks, "\n│ late", "\norphan"]]
    assert places == sorted(places)


def test_show_colours_spans_in_a_terminal(run, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[4mlid\x1b[0m is \x1b[32msuperb" in run("show", "under").stdout.replace("2;", "")


def test_show_lists_threads_when_given_none(run):
    assert run("show").stdout.splitlines()[-1].split() == ["unknown", "t3_p", "4", "Pots"]


def test_show_asks_which_platform_when_two_share_an_id(run, step):
    step.process([Comment(platform="other", id="late", text="elsewhere")])
    assert "--platform" in run("show", "late", code=1).stderr
    assert "elsewhere" in run("show", "late", "--platform", "other").stdout


def test_comments_never_act_as_markup_or_escape_codes(run):
    for command in (("show", "late"), ("sql", "SELECT text FROM comments")):
        assert "[red]\ufffd[2J" in run(*command).stdout


def test_sql_takes_percent_signs_and_colons_as_written(run):
    printed = run("sql", "SELECT id, ':x' AS x, score FROM comments WHERE text LIKE '100%'", "--json").stdout
    assert json.loads(printed) == {"id": "orphan", "x": ":x", "score": None}


def test_sql_keeps_both_columns_of_one_name(run):
    printed = run(
        "sql", "SELECT c.id, p.id FROM comments c, comments p WHERE c.id = 'under' AND p.id = c.parent_id", "--json"
    )
    assert json.loads(printed.stdout) == {"id": "under", "id_2": "early"}


def test_mistakes_are_explained(run):
    assert "no thread or comment" in run("show", "nothing", code=1).stderr
    assert "opinion_facts" in run("sql", "SELECT * FROM nothing", code=1).stderr
    assert "Write one SELECT" in run("sql", "", code=1).stderr


def test_reading_creates_no_database(cli, tmp_path):
    assert "There is no database" in cli("sql", "SELECT 1", code=1).stderr
    assert not list(tmp_path.iterdir())


def test_an_output_that_is_not_utf8_gets_escapes(cli, fake_loads):
    cli("analyze", "--sample")
    command = [sys.executable, fake.__file__, "show", "noodles-4"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert "太贵了".encode("ascii", "backslashreplace") in printed
