import shutil
import subprocess
import sys
import tomllib

import pytest
from huggingface_hub.constants import HF_HOME


@pytest.fixture(scope="session")
def wheel(root, tmp_path_factory):
    """Built from a copy of the source, since a build leaves files beside what it builds."""
    source = tmp_path_factory.mktemp("source")
    for folder in tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values():
        shutil.copytree(root / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(autouse=True)
def _no_engine_is_built_yet(monkeypatch, tmp_path):
    """The encoders that were fetched stay."""
    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("THREADTONE_DEVICE", "cpu")
