"""The shape of the package: which folder may import which."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name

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


@cache
def imports(root, folder):
    """Each file of `folder` with the full name of each thing that it imports."""
    return list(_imports(root, folder))


def _imports(root, folder):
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


def test_only_training_and_the_torch_engine_import_what_the_torch_extra_brings(root):
    allowed = ("models/network/", "models/training/", "models/corpora/files.py")
    runtime = ("devices", "heads_export", "one_reading", "precision", "torch_engine")
    allowed += tuple(f"models/runtime/{name}.py" for name in runtime)
    users = {
        file.relative_to(root).as_posix()
        for folder in MAY_IMPORT
        for file, name in imports(root, folder)
        if name.partition(".")[0] in {"torch", "transformers", "peft", "pooch", "scipy"}
    }
    assert [file for file in users if not file.startswith(allowed)] == []


def test_core_imports_no_torch_sql_or_kafka(root):
    used = {name.partition(".")[0] for _, name in imports(root, "core")}
    assert not used & {"torch", "transformers", "sqlalchemy", "sqlite3", "psycopg", "kafka", "aiokafka", "faust"}
