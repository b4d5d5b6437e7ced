"""Real Airflow, in its own environment, with the DAGs as `threadtone dags` copies them out."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from threadtone.cli.main import app
from threadtone.core.settings.sources import SourceSettings


@pytest.fixture(scope="session")
def airflow(root, tmp_path_factory):
    python, home = root / ".airflow/venv/bin/python", tmp_path_factory.mktemp("airflow")
    if not python.exists():
        pytest.skip("Airflow is not installed: make install-airflow")
    assert CliRunner().invoke(app, ["dags", str(home / "dags" / "threadtone")]).exit_code == 0
    # dag.test() waits out the pause before a retry.
    with (home / "dags/threadtone/threadtone_command.py").open("a") as copy:
        copy.write('DAG_OPTIONS["default_args"]["retry_delay"] = timedelta(milliseconds=1)\n')
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "THREADTONE"))}
    environment |= {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "OMP_NUM_THREADS": "1",
        "XDG_CACHE_HOME": str(home / "cache"),
    }
    command, pipe = [python, Path(__file__).with_name("driver.py")], subprocess.PIPE
    with (
        (home / "log").open("wb") as written,
        (home / "log").open(errors="replace") as log,
        subprocess.Popen(command, cwd=home, env=environment, stdin=pipe, stdout=pipe, stderr=written) as process,
    ):

        def ask(**request):
            if request:
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
            reply, logged = process.stdout.readline(), log.read()
            print(logged)
            assert reply, "Airflow has ended."
            return SimpleNamespace(**json.loads(reply), log=logged)

        try:
            yield SimpleNamespace(loaded=ask(), ask=ask)
        finally:
            process.kill()


@pytest.fixture
def run(airflow, tmp_path, closed_port):
    """`run("collect")` is one `dag.test()`, whose commands work in the test's folder and reach no real platform."""
    nowhere = {
        f"THREADTONE_{name.upper()}": f"{field.default.partition(':')[0]}://127.0.0.1:{closed_port}"
        for name, field in SourceSettings.model_fields.items()
        if name.endswith("_url")
    }

    def test(name, conf=None, *, variables=(), connections=(), environment=(), timeout=None):
        variables = {"program": Path(sys.executable).with_name("threadtone"), "folder": tmp_path, **dict(variables)}
        given = nowhere | {f"AIRFLOW_VAR_THREADTONE_{key.upper()}": str(value) for key, value in variables.items()}
        given |= {f"AIRFLOW_CONN_THREADTONE_{key.upper()}": value for key, value in dict(connections).items()}
        return airflow.ask(dag=f"threadtone_{name}", conf=conf, environment=given | dict(environment), timeout=timeout)

    return test


@pytest.fixture
def program(tmp_path):
    """`program(code)` gives the variables that make tasks run this Python code as their command."""

    def write(code):
        path = tmp_path / "the program"
        path.write_text(f"#!{sys.executable}\n{code}\n")
        path.chmod(0o700)
        return {"program": path}

    return write
