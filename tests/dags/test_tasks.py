"""What holds for every task: its limits, its secrets, and the errors of a wrong set-up."""

import ast
import json
import os
import sys
from pathlib import Path

import pytest
from sqlalchemy import make_url

from threadtone.core.settings import load_settings


def test_the_dags_load_from_a_subfolder_and_every_task_has_a_timeout_and_retries(airflow):
    dags = airflow.loaded.dags
    assert airflow.loaded.errors == {}
    assert {name: dag["cron"] for name, dag in dags.items()} == {
        "threadtone_collect": "0 * * * *",
        "threadtone_labels": "30 * * * *",
        "threadtone_retrain": "0 3 * * 0",
        "threadtone_monitor": "0 5 * * *",
        "threadtone_report": "0 7 * * 1",
        "threadtone_retention": "0 2 * * *",
    }
    for dag in dags.values():
        assert (dag["catchup"], dag["max_active_runs"]) == (False, 1)
        assert {(task["retries"], task["timeout"]) for task in dag["tasks"].values()} == {(2, True)}


def test_dag_files_import_only_the_standard_library_and_airflows_sdk(root):
    nodes = [node for path in root.glob("dags/*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    others = {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}
    assert others == {"airflow.sdk", "airflow.sdk.exceptions", "threadtone_command"}


def test_a_command_gets_only_the_secrets_that_it_needs_and_none_reaches_the_log(run, program, monkeypatch):
    variables = program(
        "import json, os, sys\n"
        "name = 'list' if '--list' in sys.argv else sys.argv[1]\n"
        "json.dump(dict(os.environ), open(name + '.json', 'w'))\n"
        "print('reddit')"
    )
    password = "hidden @/:%1"
    connections = {
        "db": {"conn_type": "postgres", "host": "127.0.0.1", "port": 1, "schema": "feed", "login": "me"},
        "reddit": {"login": "app", "password": "hidden-2"},
        "mastodon": {"host": "127.0.0.1", "port": 2, "password": "hidden-3"},
        "kafka": {"host": "127.0.0.1", "port": 3, "login": "me", "password": "hidden-4"},
        "alerts": {"password": "json://127.0.0.1:4/hidden-5"},
    }
    connections["db"] |= {"password": password, "extra": {"sslmode": "require"}}
    connections["kafka"] |= {"extra": {"key_password": "hidden-6"}}
    written = {name: json.dumps({"conn_type": "generic"} | fields) for name, fields in connections.items()}
    variables |= {"project": "Tea"}
    ran = run("collect", variables=variables, connections=written, environment={"PYTHONPATH": "plugins"})
    assert (ran.state, "hidden" in ran.log) == ("success", False)

    listing, collecting, alerting = (json.loads(Path(f"{n}.json").read_text()) for n in ("list", "collect", "alerts"))
    assert [name for name in listing if "AIRFLOW" in name or "hidden" in listing[name]] == ["THREADTONE_DB"]
    assert (alerting.keys() - listing.keys(), "PYTHONPATH" in listing) == ({"THREADTONE_ALERT_URLS"}, False)
    for name in (collecting.keys() | alerting.keys()) - os.environ.keys():
        monkeypatch.setenv(name, (alerting | collecting)[name])
    found = load_settings()
    url = make_url(found.db)
    assert tuple(url) == ("postgresql", "me", password, "127.0.0.1", 1, "feed", {"sslmode": "require"})
    assert (found.reddit_client_id.get_secret_value(), found.kafka_username) == ("app", "me")
    assert (found.mastodon_url, found.kafka, found.project) == ("https://127.0.0.1:2", "127.0.0.1:3", "tea")
    secrets = [found.reddit_client_secret, found.mastodon_token, found.kafka_password, *found.alert_urls]
    assert [each.get_secret_value()[-1] for each in (*secrets, found.kafka_key_password)] == list("23456")


def test_a_timeout_ends_the_command_before_the_retry(run, program):
    variables = program(
        "import os, time\n"
        "if not os.path.exists('pid'):\n"
        "    with open('pid', 'w') as file: file.write(str(os.getpid()))\n"
        "    time.sleep(60)\n"
        "    open('outlived', 'w')\n"
        """print('{"ready": false, "new": 0, "needed": 50}')"""
    )
    ran = run("labels", variables=variables, timeout=3)
    assert (ran.state, ran.tries["count_labels"] > 1, Path("outlived").exists()) == ("success", True, False)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"variables": {"program": "./absent"}}, "The Airflow variable threadtone_program is the path"),
        ({"variables": {"folder": ""}}, "No database is named"),
        ({"connections": {"db": "mysql://127.0.0.1/feed"}}, "Give it the type postgres"),
    ],
)
def test_a_wrong_set_up_is_explained_and_not_retried(run, given, message):
    ran = run("labels", **given)
    assert (ran.state, ran.tries, message in ran.log) == ("failed", {"count_labels": 1}, True)


def test_copying_is_safe_to_repeat_and_keeps_an_edited_dag_unless_forced(cli, root):
    for _ in range(2):
        assert "airflow variables set threadtone_program" in cli("dags", "a/b").stdout
    edited, removed = Path("a/b/threadtone_collect.py"), Path("a/b/threadtone_monitor.py")
    edited.write_text("# mine")
    removed.unlink()
    assert "other versions of threadtone_collect.py" in cli("dags", "a/b", code=1).stderr
    assert (edited.read_text(), removed.exists()) == ("# mine", False)
    cli("dags", "a/b", "--force")
    copies, shipped = ({p.name: p.read_bytes() for p in each.glob("*.py")} for each in (Path("a/b"), root / "dags"))
    assert copies == shipped
    assert "Cannot copy the DAGs" in cli("dags", edited, code=1).stderr
