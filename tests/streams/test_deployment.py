"""The compose file, as Compose itself reads it, and the rule that CI skips nothing."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import partial

import pytest

from threadtone.core.settings import load_settings


@pytest.fixture(scope="module")
def compose(root):
    """Read the file with these variables, and no others of its own."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            command += ["--file", root / "docker" / "compose.yaml", "--env-file", os.devnull, "--profile", "*"]
            command += ["config", "--format", "json"]
            others = {name: value for name, value in os.environ.items() if not name.endswith("_PASSWORD")}
            return partial(_run, command, others)
    pytest.skip("docker-compose is not installed")


def _run(command, environment, **variables):
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(compose):
    return json.loads(compose(POSTGRES_PASSWORD="chosen").stdout)["services"]


def test_no_password_has_a_default(compose, services):
    assert "POSTGRES_PASSWORD" in compose().stderr
    variables = [pair for service in services.values() for pair in service["environment"].items()]
    assert {value for name, value in variables if "PASSWORD" in name} == {"chosen", ""}
    guard = [part.replace("$$", "$") for part in services["grafana"]["entrypoint"]]
    assert "Set GRAFANA_PASSWORD" in _run(guard, services["grafana"]["environment"]).stderr


def test_the_stack_runs_the_broker_that_the_tests_do(services, root):
    version = services["kafka"]["image"].partition(":")[2]
    assert f"<version>{version}</version>" in (root / "tests" / "streams" / "pom.xml").read_text()


def test_ports_are_published_on_loopback_only(services):
    assert {port.get("host_ip") for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}


def test_workers_can_be_scaled_and_the_gpu_is_a_choice(services):
    assert not {"ports", "container_name", "profiles"} & services["worker"].keys()
    assert services["worker-gpu"]["profiles"] == ["gpu"]
    assert services["worker-gpu"]["build"]["args"] == {"DEVICE": "cuda"}


def test_each_command_and_setting_of_our_services_exists(services, cli, monkeypatch):
    ours = [
        service for service in services.values() if service.get("build", {}).get("dockerfile") == "docker/Dockerfile"
    ]
    assert len(ours) >= 2
    for service in ours:
        if service["build"].get("target") != "airflow":
            cli(*service["command"], "--help")
        for name, value in service["environment"].items():
            monkeypatch.setenv(name, value or "")
            assert name.startswith("AIRFLOW__") or hasattr(load_settings(), name.removeprefix("THREADTONE_").lower())


def test_the_image_gets_every_folder_of_the_package_and_does_not_run_as_root(root):
    allowed = (root / "docker" / "Dockerfile.dockerignore").read_text().split()
    assert {f"!{path.parent.name}" for path in root.glob("*/__init__.py")} <= set(allowed)
    users = [line for line in (root / "docker" / "Dockerfile").read_text().splitlines() if line.startswith("USER")]
    assert int(shlex.split(users[-1])[1]) > 0


@pytest.mark.parametrize(
    ("source", "passes"),
    [
        ("def test(): pytest.skip('no broker')", False),
        ("pytest.importorskip('absent_module')", False),
        ("def test(): pytest.skip('needs a GPU')", True),
    ],
)
def test_ci_fails_on_a_skip_that_has_no_excuse(root, tmp_path, source, passes):
    (tmp_path / "test_skipped.py").write_text(f"import pytest\n{source}\n")
    (tmp_path / "test_passed.py").write_text("def test(): pass\n")
    variables = os.environ | {"PYTHONPATH": str(root / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run([sys.executable, "-m", "pytest", "-p", "no_skips"], env=variables, capture_output=True)
    assert (run.returncode == 0, b"No test may be skipped" in run.stdout) == (passes, not passes)
