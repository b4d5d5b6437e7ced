import json

import pytest


def test_it_reports_each_stage_and_leaves_no_database(cli, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = json.loads(cli("benchmark", "--model", tiny_model, "--device", "cpu", "--limit", "60", "--json").stdout)
    assert report["comments"] == 60
    assert list(report["shares"]) == ["read", "tokenise", "encode", "heads", "decode", "sql"]
    assert min(report["shares"].values()) >= 0
    assert sum(report["shares"].values()) == pytest.approx(100, abs=0.5)
    assert not list(tmp_path.glob("*.db"))
