"""What the wheel holds."""

import json
import os
import subprocess
import sys
from zipfile import ZipFile

import pytest


@pytest.fixture(scope="module")
def built(wheel, tmp_path_factory):
    """A copy of the source, and its wheel unpacked."""
    site = tmp_path_factory.mktemp("site")
    with ZipFile(wheel) as archive:
        archive.extractall(site)
    return wheel.parents[1], site


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_wheel_holds_only_threadtone_and_all_of_it(built):
    source, site = built
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["threadtone"]
    folders = [source / "dags", *(path.parent for path in source.glob("*/__init__.py"))]
    wanted = {f"{folder.name}/{name}".removeprefix("api/") for folder in folders for name in files(folder)}
    assert "models/runtime/heads.onnx" in wanted
    assert {name for name in wanted - files(site / "threadtone") if not name.endswith(".md")} == set()


def test_the_wheel_retrains_with_its_own_comments_and_fetches_no_corpus(built, cli, jsonl, tiny_model, tmp_path):
    cli("labels", "import", jsonl(*({"id": n, "text": f"Thanks {n}", "opinions": []} for n in range(50))))
    code = (
        f"import sys; sys.path.insert(0, {str(built[1])!r}); sys.modules['pooch'] = None; "
        "import threadtone.models.corpora.written as used; print(used.FOLDER); "
        "from threadtone.cli.main import main; main()"
    )
    command = [sys.executable, "-B", "-c", code, "retrain", "--steps", "2", "--model", tiny_model]
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    assert subprocess.check_output(command, text=True, env=variables).startswith(str(built[1]))
    _, candidate = json.loads(cli("models", "list", "--json").stdout)
    assert candidate["recipe"]["tiny"]["comments"]["replay"] == 32
