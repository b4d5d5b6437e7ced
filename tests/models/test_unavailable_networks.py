"""A model with two networks, on a machine that has the encoder of only one."""

import json
import shutil
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from threadtone import Comment
from threadtone.core.errors import ModelError, UnavailableNetworkError
from threadtone.core.settings import load_settings
from threadtone.learning.versions import register
from threadtone.models.analyzer import load_analyzer
from threadtone.models.manifest import write_manifest
from threadtone.models.spec import network_bytes, read_spec, read_weights
from threadtone.pipeline.backlog import analyze_arrivals
from threadtone.pipeline.batch import BatchStep, Tally
from threadtone.pipeline.rollout import Rollout
from threadtone.storage.versions.registry import promote

TEXTS = {"a": "太卡了", "b": "I love the kettle", "c": "很好", "d": "The editor is slow."}
ROWS = [{"id": id_, "text": text} for id_, text in TEXTS.items()]


@pytest.fixture
def halved(tiny_model, tmp_path, monkeypatch):
    """Call `mend` to bring the Chinese network's encoder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tiny, encoders = tiny_model / "tiny.safetensors", tmp_path / "encoders"
    for name, script in (("chinese", "Han"), ("rest", None)):
        spec = replace(read_spec(tiny), encoder=f"hub/{name}", script=script)
        (tmp_path / name).write_bytes(network_bytes(spec, read_weights(tiny)))
    write_manifest(tmp_path / "default.json", [tmp_path / "chinese", tmp_path / "rest"])
    shutil.copytree(tiny_model / "encoder", encoders / "rest")
    return SimpleNamespace(
        settings=load_settings(model=str(tmp_path), encoders=encoders, device="cpu"),
        flags=("--model", tmp_path, "--encoders", encoders, "--device", "cpu"),
        load=lambda: load_analyzer(tmp_path, device="cpu", encoders=encoders),
        mend=lambda: shutil.copytree(tiny_model / "encoder", encoders / "chinese"),
    )


def test_analyze_does_the_others_and_the_next_run_does_the_rest(halved, cli, jsonl, caplog):
    first = cli("analyze", jsonl(*ROWS), *halved.flags, code=1)
    assert "2 analysed." in first.stdout
    assert "2 stay queued" in first.stderr
    assert caplog.text.count("hub/chinese") == 1
    halved.mend()
    assert "2 analysed." in cli("analyze", jsonl(*ROWS), *halved.flags).stdout


def test_predict_prints_the_others_and_names_the_rest(halved, cli, jsonl):
    result = cli("predict", jsonl(*ROWS), *halved.flags, code=1)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["b", "d"]
    assert [line[0] for line in result.stderr.splitlines() if "was not analysed" in line] == ["a", "c"]
    assert result.stderr.count("hub/chinese") == 1


def test_a_step_that_keeps_running_takes_them_up_once_the_network_is_there(halved, db, monkeypatch):
    step = BatchStep(db, halved.load)
    step.warm_up()
    assert step.process([Comment(**row) for row in ROWS]) == Tally(new=4, analyzed=2, waiting=2)
    halved.mend()
    assert sum(step.catch_up(), Tally()) == Tally()
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + UnavailableNetworkError.RETRY_SECONDS)
    assert sum(step.catch_up(), Tally()) == Tally(analyzed=2)


def test_a_watcher_reads_past_those_that_wait_and_does_not_pause_for_them(halved, db, rows):
    step = BatchStep(db, halved.load)
    list(step.store(Comment(id=str(n), text=TEXTS["a" if n else "b"]) for n in range(5)))
    assert [analyze_arrivals(step, 2) for _ in range(3)] == [2, 2, 1]
    assert rows("SELECT comment_id FROM opinion_facts") == [("0",)]


def test_a_start_builds_every_network_and_loads_only_the_first(halved, db, tmp_path):
    halved.mend()
    step = BatchStep(db, halved.load)
    step.warm_up()
    assert [route._reader is not None for route in step.model._routes] == [True, False]
    shutil.rmtree(tmp_path / "encoders")
    assert step.process([Comment(**row) for row in ROWS]) == Tally(new=4, analyzed=4)


def test_a_start_reports_a_missing_network_that_it_does_not_load(halved, db, tmp_path, caplog):
    (tmp_path / "encoders" / "rest").rename(tmp_path / "encoders" / "chinese")
    BatchStep(db, halved.load).warm_up()
    assert "hub/rest" in caplog.text


def test_a_model_with_no_network_that_loads_is_refused_at_the_start(halved, db, tmp_path):
    shutil.rmtree(tmp_path / "encoders")
    with pytest.raises(ModelError, match=r"(?s)hub/chinese.*hub/rest"):
        BatchStep(db, halved.load).warm_up()


def test_a_promoted_model_that_lacks_the_same_network_is_taken_up(halved, db, tmp_path):
    step = BatchStep(db, halved.load)
    step.warm_up()
    (tmp_path / "newer").write_bytes(
        network_bytes(replace(read_spec(tmp_path / "rest"), outputs=()), read_weights(tmp_path / "rest"))
    )
    version = register(
        db, write_manifest(tmp_path / "newer.json", [tmp_path / "chinese", tmp_path / "newer"]), "imported"
    )
    promote(db, version, "For a test.")
    Rollout(halved.settings)(step)
    assert step.model.version == version
    assert step.process([Comment(**row) for row in ROWS]) == Tally(new=4, analyzed=2, waiting=2)
