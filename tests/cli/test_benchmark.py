import json
import time

from threadtone.models.runtime.analyses import Answers
from threadtone.models.runtime.onnx_engine import OnnxEngine
from threadtone.models.text.tokens import WordTokenizer
from threadtone.pipeline import batch


def test_it_reports_each_stage_and_leaves_no_database(cli, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = json.loads(cli("benchmark", "--model", tiny_model, "--device", "cpu", "--limit", "60", "--json").stdout)
    assert report["comments"] == 60
    assert list(report["shares"]) == ["read", "tokenise", "encode", "heads", "decode", "sql"]
    assert not list(tmp_path.glob("*.db"))


def test_each_stage_is_charged_the_time_of_its_own_work(cli, tiny_model, monkeypatch):
    """On a clock that moves only in these functions, each by its own amount."""
    spent = dict.fromkeys(["read", "tokenise", "encode", "heads", "decode", "sql"], 0)
    monkeypatch.setattr(time, "perf_counter", lambda: sum(spent.values()))

    def charge(stage, seconds, owner, name):
        work = getattr(owner, name)

        def slow(*arguments, **options):
            spent[stage] += seconds
            return work(*arguments, **options)

        monkeypatch.setattr(owner, name, slow)

    charge("tokenise", 5, WordTokenizer, "__call__")
    charge("encode", 50, OnnxEngine, "encode")
    charge("heads", 20, OnnxEngine, "_answer")
    charge("decode", 10, Answers, "analyses")
    charge("sql", 15, batch, "save_if_current")
    report = json.loads(cli("benchmark", "--model", tiny_model, "--device", "cpu", "--limit", "20", "--json").stdout)
    assert report["shares"] == {"read": 0, "tokenise": 5, "encode": 50, "heads": 20, "decode": 10, "sql": 15}
    assert (report["seconds"], report["comments_per_second"], report["latency_ms"]) == (100, 0.2, 85_000)
