"""The whole path with real models: a tiny one for the plumbing, and the shipped one."""

import json
import os
import subprocess
import sys

import pytest

import threadtone
from threadtone import Passage

ODD_TEXTS = [
    "",
    "good good",
    "ＧＯＯＤ tea",
    "bad\0\x07 tea\ud83d",
    "👩‍👩‍👧 love it",
    "</s> <mask> 太差了",
    "😀" * 10_000,
]


def test_a_real_model_fills_the_database_with_exact_spans(cli, db_url, jsonl, rows, tiny_model):
    path = jsonl(*({"id": n, "text": text} for n, text in enumerate(ODD_TEXTS)))
    cli("analyze", "--sample", path, "--model", tiny_model, "--db", db_url)
    version = threadtone.load(tiny_model).version
    assert rows("SELECT DISTINCT made_by FROM comment_facts") == [(version,)]
    spans = rows(
        "SELECT text, expression, expression_start, expression_end FROM opinion_facts JOIN comments ON pk = comment_pk"
    )
    assert spans
    assert all(text[start:end] == span for text, span, start, end in spans)


def test_predict_and_python_agree(cli, jsonl, tiny_model):
    passage = {"text": "The battery is great", "parent": "How is it?", "title": "New phone"}
    printed = json.loads(cli("predict", jsonl(passage), "--model", tiny_model).stdout)
    analyzer = threadtone.load(tiny_model, device="cpu")
    analysis = analyzer(passage["text"], parent=passage["parent"], title=passage["title"])
    assert list(analyzer.pipe([Passage(**passage)])) == [analysis]
    assert printed["subtext"] == pytest.approx(analysis.subtext, abs=0.01)
    assert [found["expression"]["text"] for found in printed["opinions"]] == [
        opinion.expression.text for opinion in analysis.opinions
    ]


def test_a_missing_model_is_explained_and_the_comments_wait_for_one(cli, jsonl, tiny_model):
    path = jsonl({"id": "1", "text": "fine"})
    assert "no-such-model" in cli("analyze", path, "--model", "no-such-model", code=1).stderr
    assert "1 analysed" in cli("analyze", path, "--model", tiny_model).stdout


@pytest.mark.shipped
def test_an_unreachable_hub_is_explained_and_the_comments_are_stored(cli, tmp_path, closed_port):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "THREADTONE_"))}
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed_port}", "HF_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-c", "from threadtone.cli.main import main; main()", "analyze", "--sample"]
    run = subprocess.run(command, env=kept | hub | {"no_proxy": "127.0.0.1"}, capture_output=True, text=True)
    assert run.returncode == 1
    assert "encoders" in run.stderr.lower()
    assert "Traceback" not in run.stderr
    assert "kettle" in cli("show", "kettle").stdout


@pytest.mark.shipped
def test_the_shipped_model_reads_the_sample_in_both_languages(cli):
    cli("analyze", "--sample")
    facts = map(json.loads, cli("sql", "SELECT * FROM opinion_facts", "--json").stdout.splitlines())
    verdicts = {(fact["comment_id"], fact["meant"]) for fact in facts}
    assert verdicts >= {("editor-4", "positive"), ("editor-6", "negative")}
    assert verdicts >= {("earbuds-3", "positive"), ("noodles-4", "negative")}


@pytest.mark.shipped
def test_the_shipped_model_finds_no_opinion_in_quotes_code_or_links():
    analyzer = threadtone.load(encoders=os.environ.get("THREADTONE_ENCODERS"))
    assert analyzer("The app is terrible.").opinions
    assert not analyzer("> The app is terrible.\n\n`The app is terrible.` https://example.com/app-is-terrible").opinions
