import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fake

pytestmark = pytest.mark.usefixtures("fake_loads")

GOOD = {"id": "good", "text": "tea is fine"}


def test_analyze_sums_up_and_a_second_run_loads_no_model(cli, db_url, jsonl, fake_loads):
    path = jsonl(GOOD, {"id": "2", "text": "Tea is foul"}, "{broken")
    first = cli("analyze", path, "--db", db_url)
    assert "2 new, 0 changed, 0 unchanged, 1 unreadable.\n" in first.stdout
    assert first.stdout.splitlines()[-1].split()[:2] == ["Tea", "2"]
    assert f"{path}:3: not JSON" in first.stderr
    assert "0 new, 0 changed, 2 unchanged" in cli("analyze", path, "--db", db_url).stdout
    assert len(fake_loads) == 1


@pytest.mark.parametrize("command", ["analyze", "predict"])
def test_the_models_settings_reach_it(cli, jsonl, fake_loads, monkeypatch, command):
    monkeypatch.setenv("THREADTONE_DEVICE", "cpu")
    cli(command, jsonl(GOOD), "--model", "mine", "--encoders", "offline")
    assert fake_loads == [("mine", {"device": "cpu", "encoders": Path("offline")})]


def test_names_are_stored_when_asked_for(cli, jsonl):
    cli("analyze", jsonl(GOOD | {"author": "account-1"}), "--author-names")
    assert "account-1" in cli("sql", "SELECT author FROM comments").stdout


def test_odd_rows_are_stored_or_kept_with_a_reason(cli, db_url, jsonl, rows):
    texts = {"empty": "", "nul": "a\0 is b", "surrogate": "\ud83d is b", "limit": "a " * 50_000, "past": "a" * 100_001}
    cycle = [{"id": a, "parent_id": b, "text": "round"} for a, b in ("xy", "yx")]
    result = cli("analyze", jsonl(*({"id": id_, "text": text} for id_, text in texts.items()), *cycle), "--db", db_url)
    assert "past the limit of 100,000" in result.stderr
    analysed = rows("SELECT comment_id FROM comment_facts WHERE source = 'model' ORDER BY 1")
    assert [id_ for (id_,) in analysed] == ["empty", "limit", "nul", "surrogate", "x", "y"]
    assert json.loads(rows("SELECT content FROM unreadable")[0][0])["text"] == texts["past"]
    assert cli("show", "x", "--db", db_url).stdout.count("round") == 2


def test_a_chain_10_000_deep_is_stored_and_shown(cli, db_url, jsonl):
    chain = [{"id": n, "parent_id": n - 1, "text": "no"} for n in range(10_000, 0, -1)]
    assert "10,000 analysed" in cli("analyze", jsonl(*chain), "--db", db_url).stdout
    assert cli("show", "1", "--db", db_url).stdout.splitlines()[-2].endswith("depth 9,999")


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "No such file"), (".", "directory"), ("a.csv", "no text column")]
)
def test_a_file_that_cannot_be_read_fails_the_run_but_not_the_other_files(cli, jsonl, name, message):
    jsonl("id,words", "1,hello", name="a.csv")
    result = cli("analyze", name, jsonl(GOOD), code=1)
    assert message in result.stderr
    assert "1 analysed" in result.stdout


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("postgresql://user:secret@127.0.0.1:{port}/db", "Connection refused"),
        ("postgresql://user:secret@127.0.0.1:port/db", "Write sqlite:///FILE"),
        ("mysql://user:secret@127.0.0.1:{port}/db", "Write sqlite:///FILE"),
        ("sqlite:///absent/a.db", "unable to open"),
        ("comments.jsonl", "not a database"),
    ],
)
def test_an_unusable_database_is_explained_without_its_password(cli, jsonl, closed_port, address, message):
    result = cli("analyze", jsonl(GOOD), "--db", address.format(port=closed_port), code=1)
    assert message in result.stderr
    assert "secret" not in result.output


def test_retry_tries_what_the_model_failed_on(cli, jsonl, monkeypatch):
    assert "failed on 1" in cli("analyze", jsonl({"id": "1", "text": fake.POISON})).stderr
    monkeypatch.setattr(fake, "POISON", "mended")
    assert "1 analysed" in cli("analyze", "--retry").stdout


# Its commits are the migration, the comments, and then each batch of results.
@pytest.mark.parametrize(
    ("interrupt", "code"), [*((f"SIGKILL {commits}", -signal.SIGKILL) for commits in (0, 1, 3)), ("SIGINT 3", 130)]
)
def test_a_run_that_was_killed_ends_in_the_same_rows_when_repeated(cli, new_db_url, jsonl, interrupt, code):
    path = jsonl(*({"id": n, "parent_id": n + 1, "text": f"thing{n} is fine"} for n in range(300)))
    killed, clean = new_db_url(), new_db_url()
    command = [sys.executable, fake.__file__, "analyze", path, "--db", killed]
    run = subprocess.run(command, env={**os.environ, "FAKE_INTERRUPT": interrupt}, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (code, "")
    found = []
    for url in (killed, clean):
        cli("analyze", path, "--db", url)
        query = "SELECT comment_id, parent_id, target, expression_start, subtext FROM opinion_facts ORDER BY 1"
        found.append(cli("sql", query, "--json", "--db", url).stdout.splitlines())
    assert found[0] == found[1]
    assert len(found[0]) == 300


def test_predict_prints_each_good_row_in_order_with_no_database(cli, jsonl, model, tmp_path):
    path = jsonl({"id": 7, "text": "茶 is 好", "parent": "p", "title": "t"}, {"id": 8}, {"id": "9", "text": ""})
    result = cli("predict", path, code=1)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["id"], second["id"], second["opinions"]) == (7, "9", [])
    assert first["subtext"] == model("茶 is 好", "p", "t").subtext
    assert first["opinions"][0]["expression"] == {"start": 5, "end": 6, "text": "好"}
    assert first["opinions"][0].keys() >= {"holder", "target", "polarity", "meant", "about", "confidence"}
    assert ":2: text: Field required" in result.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_dash_reads_standard_input():
    command = [sys.executable, fake.__file__, "predict", "-"]
    assert json.loads(subprocess.check_output(command, input=json.dumps(GOOD), text=True))["id"] == "good"
