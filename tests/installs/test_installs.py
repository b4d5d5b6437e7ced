"""The wheel in new environments without torch: with the newest versions that it allows, and with the lowest."""

import gzip
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import httpx
import loopback
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from servers import free_port

LIGHT_EXTRAS = ("kafka", "postgres")
IMPORT_ALL = """
import importlib, pkgutil, threadtone
for module in pkgutil.walk_packages(threadtone.__path__, "threadtone."):
    try:
        if not module.name.startswith(("threadtone.dags.", "threadtone.storage.db.migrations.")):
            importlib.import_module(module.name)
            print(module.name)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "peft", "transformers", "scipy"):
            raise
"""


def install(folder, *arguments):
    """The folder of programs of the environment in `folder`, which is made if it is not there."""
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, *arguments], check=True)
    return folder / "bin"


@pytest.fixture(scope="module")
def newest(wheel, tmp_path_factory):
    """What `pip install .` gives today. The other tests run on the versions of constraints.txt."""
    return install(tmp_path_factory.mktemp("newest"), wheel)


@pytest.fixture(scope="module")
def lowest(root, wheel, tmp_path_factory):
    folder, extras = tmp_path_factory.mktemp("lowest"), [f"--extra={name}" for name in LIGHT_EXTRAS]
    install(folder, "--resolution", "lowest-direct", "--requirements", root / "pyproject.toml", *extras)
    return install(folder, "--no-deps", wheel)


@pytest.fixture(params=["newest", "lowest"])
def programs(request, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return request.getfixturevalue(request.param)


def run(programs, *arguments, code=0):
    ended = subprocess.run([programs / "threadtone", *arguments], capture_output=True, text=True)
    assert ended.returncode == code, ended.stderr
    return ended


def versions(programs):
    found = distributions(path=list(map(str, programs.parent.glob("lib/*/site-packages"))))
    return {canonicalize_name(each.name): Version(each.version) for each in found}


def test_a_plain_install_has_no_torch_and_takes_under_600_mb(newest):
    assert not versions(newest).keys() & {"torch", "transformers", "peft"}
    files = [path for path in newest.parent.glob("lib/**/*") if path.is_file() and path.suffix != ".pyc"]
    # pip also compiles each module, to about one and a half times its size.
    assert 100e6 < sum(path.stat().st_size * (2.5 if path.suffix == ".py" else 1) for path in files) < 600e6


def test_each_lower_bound_is_a_version_that_the_tests_here_run_on(root, lowest):
    project, installed = tomllib.loads((root / "pyproject.toml").read_text())["project"], versions(lowest)
    lines = [
        *project["dependencies"],
        *(line for name in LIGHT_EXTRAS for line in project["optional-dependencies"][name]),
    ]
    untried = []
    for wanted in (each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate()):
        [bound] = (Version(each.version).release for each in wanted.specifier if each.operator == ">=")
        if (found := installed[canonicalize_name(wanted.name)]).release[: len(bound)] != bound:
            untried.append(f"{wanted}, but nothing below {found} can be installed")
    assert untried == []


def test_every_module_imports_on_the_lowest_versions_or_is_one_for_torch(lowest):
    imported = subprocess.check_output([lowest / "python", "-c", IMPORT_ALL], text=True).split()
    assert {"threadtone.models.runtime.onnx_build", "threadtone.streams.worker"} < set(imported)


@pytest.mark.shipped
def test_the_shipped_model_reads_the_sample(newest):
    assert "27 analysed" in run(newest, "analyze", "--sample").stdout
    facts = map(json.loads, run(newest, "sql", "SELECT * FROM opinion_facts", "--json").stdout.splitlines())
    assert {(row["comment_id"], row["meant"]) for row in facts} >= {("editor-6", "negative"), ("earbuds-3", "positive")}


def test_the_main_job_runs_with_a_model_that_the_first_release_retrained(programs, root, monkeypatch, jsonl):
    release = root / "tests" / "releases" / "0.1.0"
    Path("threadtone.db").write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    monkeypatch.setenv("THREADTONE_ENCODERS", str(release))
    [version] = (
        m["version"] for m in json.loads(run(programs, "models", "list", "--json").stdout) if m["status"] == "promoted"
    )
    run(programs, "models", "export", version, "model")
    monkeypatch.setenv("THREADTONE_MODEL", "model")

    file = jsonl({"id": "from-a-file", "text": "The screen is awful."})
    run(programs, "analyze", file)
    assert json.loads(run(programs, "predict", file).stdout)["opinions"][0]["target"]["text"] == "screen"
    with loopback.HackerNews() as site:
        site.add("The battery is slow.", site.add("What time is the update out today?"))
        for name, value in {**site.variables, "no_proxy": "*"}.items():
            monkeypatch.setenv(name, value)
        run(programs, "collect", "hackernews")
    run(programs, "themes", "show", "Phone")
    for ending in ("parquet", "xlsx"):
        run(programs, "export", f"opinions.{ending}")
    query = "SELECT DISTINCT expression, made_by FROM opinion_facts WHERE platform != 'forum' ORDER BY 1"
    found = [tuple(json.loads(line).values()) for line in run(programs, "sql", query, "--json").stdout.splitlines()]
    assert found == [("awful", version), ("slow", version)]

    port = free_port()
    with (
        subprocess.Popen([programs / "threadtone", "dashboard", "--port", str(port)], stdout=subprocess.PIPE) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client,
    ):
        try:
            # It listens before it says so.
            assert b"dashboard" in server.stdout.readline()
            assert "Phone" in client.get("/").raise_for_status().text
            [result] = client.post("/api/analyze", json={"texts": ["I love the kettle"]}).json()["results"]
            assert result["opinions"][0]["meant"] == "positive"
        finally:
            server.kill()


@pytest.mark.parametrize("command", ["train small", "retrain", "doctor --device cuda", "publish --sample"])
def test_a_command_names_the_extra_that_it_lacks(newest, command):
    ended = run(newest, *command.split(), code=1)
    assert f'pip install ".[{"kafka" if "publish" in command else "torch"}]"' in ended.stdout + ended.stderr
    assert "doctor" in command or not [path for path in Path().iterdir() if path.name != "cache"]


def test_the_dags_load_on_the_lowest_airflow_that_the_manual_names(root, tmp_path):
    [version] = set(re.findall(r"Airflow (\d+\.\d+) or later", (root / "docs" / "airflow.md").read_text()))
    programs = install(tmp_path / "airflow", f"apache-airflow=={version}.0")
    dags = sorted(path for path in (root / "dags").glob("threadtone_*.py") if "DAG(" in path.read_text())
    code = "import runpy, sys; [print(runpy.run_path(path)['__file__']) for path in sys.argv[1:]]"
    variables = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    printed = subprocess.check_output([programs / "python", "-B", "-c", code, *dags], env=variables, text=True)
    assert len(dags) >= 4
    assert [dag for dag in dags if str(dag) not in printed] == []
