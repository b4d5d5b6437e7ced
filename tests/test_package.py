"""The shape of the package: which folder may import which, and what the wheel holds."""

import ast
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from zipfile import ZipFile

import pytest

MAY_IMPORT = {
    "core": set(),
    "sources": {"core"},
    "models": {"core"},
    "storage": {"core"},
    "learning": {"core", "models", "storage"},
    "answers": {"core", "storage"},
    "pipeline": {"core", "sources", "models", "storage", "learning", "answers"},
    "streams": {"core", "sources", "models", "storage", "learning", "answers", "pipeline"},
    "dashboard": {"core", "storage", "answers"},
    "dags": set(),
}
MAY_IMPORT["cli"] = {*MAY_IMPORT}
MAY_IMPORT["api"] = {*MAY_IMPORT, "database"}


def imports(root, folder):
    """Each file of `folder` with the full name of each thing that it imports."""
    for path in (root / folder).rglob("*.py"):
        package = ".".join(["threadtone", *path.parent.relative_to(root).parts]).removesuffix(".api")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


def test_folders_import_one_way(root):
    assert {path.parent.name for path in root.glob("*/__init__.py")} <= MAY_IMPORT.keys()
    wrong = [
        f"{file} imports {name}"
        for folder, allowed in MAY_IMPORT.items()
        for file, name in imports(root, folder)
        for top, inner, *_ in [f"{name}.".split(".")]
        if top in MAY_IMPORT or (top == "threadtone" and inner not in {folder, *allowed})
    ]
    assert wrong == []


def test_no_modules_or_inner_folders_import_each_other_in_a_circle(root):
    """Imports inside functions and those for type checking count too."""
    found = [pair for folder in MAY_IMPORT for pair in imports(root, folder)]
    names = {path: ("threadtone", *path.relative_to(root).with_suffix("").parts) for path, _ in found}
    modules, folders = defaultdict(set), defaultdict(set)
    for path, name in found:
        parts = tuple(name.split("."))
        for target in {parts, parts[:-1], (*parts[:-1], "__init__")} & set(names.values()):
            modules[names[path]].add(target)
            if min(len(target), len(names[path])) > 3 and target[:3] != names[path][:3]:
                folders[names[path][:3]].add(target[:3])
    assert modules["threadtone", "pipeline", "batch"]
    assert folders["threadtone", "storage", "comments"]
    for graph in (modules, folders):
        TopologicalSorter(graph).prepare()


def test_only_streams_imports_kafka(root):
    used = {name.partition(".")[0] for folder in MAY_IMPORT.keys() - {"streams"} for _, name in imports(root, folder)}
    assert not used & {"kafka", "aiokafka", "faust"}


def test_core_imports_no_torch_sql_or_kafka(root):
    used = {name.partition(".")[0] for _, name in imports(root, "core")}
    assert not used & {"torch", "transformers", "sqlalchemy", "sqlite3", "psycopg", "kafka", "aiokafka", "faust"}


@pytest.fixture(scope="module")
def built(root, tmp_path_factory):
    """A copy of the source, and its wheel unpacked."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in MAY_IMPORT:
        if (root / folder).is_dir():
            shutil.copytree(root / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with ZipFile(*source.glob("dist/*.whl")) as wheel:
        wheel.extractall(site)
    return source, site


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_wheel_holds_only_threadtone_and_all_of_it(built):
    source, site = built
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["threadtone"]
    wanted = {f"{folder}/{name}".removeprefix("api/") for folder in MAY_IMPORT for name in files(source / folder)}
    assert {name for name in wanted - files(site / "threadtone") if not name.endswith(".md")} == set()


def test_the_wheel_analyses_its_sample_outside_the_checkout(built, root):
    code = (
        f"import runpy, sys; sys.path.insert(0, {str(built[1])!r}); import threadtone.storage as used; "
        f"print(used.__file__); runpy.run_path({str(root / 'tests' / 'fake.py')!r}, run_name='__main__')"
    )
    printed = subprocess.check_output([sys.executable, "-B", "-c", code, "analyze", "--sample"], text=True)
    assert printed.startswith(str(built[1]))
    assert "27 analysed" in printed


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
    assert candidate["recipe"]["tiny"]["comments"]["replay"] == 16
