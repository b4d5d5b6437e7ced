"""Fixtures for every folder. A test that takes `db` or `db_url` runs on SQLite and on PostgreSQL."""

import gc
import json
import os
import socket
import sys
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest
from databases import Databases, SharedStatements
from filelock import FileLock
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from servers import kafka, why_no_kafka
from typer.main import get_command
from typer.testing import CliRunner

from threadtone.cli.main import app
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.counts import recount
from threadtone.storage.db import database
from threadtone.storage.db.database import Database

from fake import FakeModel

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever of our modules are loaded, which changes a seed's examples.
providers.is_local_module_file = lambda _: False

# The runner would build every command anew for each call.
_built_once = cache(get_command)
database._create = partial(database._create, execution_options={"compiled_cache": SharedStatements(5_000)})
# At the usual threshold, the collector takes a tenth of the time.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path):
    """Each test works in an empty folder. Only THREADTONE_ENCODERS gets through, for machines with no hub."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("THREADTONE_") and not name.startswith(("THREADTONE_TEST_", "THREADTONE_ENCODERS")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def databases():
    with closing(Databases(os.environ.get("THREADTONE_TEST_POSTGRES"))) as made:
        yield made


@pytest.fixture(autouse=True)
def _quick_migrations(monkeypatch, databases):
    monkeypatch.setattr(database, "migrate", databases.migrate)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data(root):
    """The folder of real samples and corpora, which are not part of the project."""
    return root / (os.environ.get("THREADTONE_TEST_DATA") or pytest.skip("THREADTONE_TEST_DATA is not set"))


@pytest.fixture(params=["sqlite", "postgresql"])
def new_db_url(request, tmp_path, databases):
    """Call it for the address of one more empty database."""
    with ExitStack() as schemas:
        if request.param == "sqlite":
            yield lambda: f"sqlite:///{tmp_path}/{uuid4().hex}.db"
        elif os.environ.get("THREADTONE_TEST_POSTGRES"):
            yield lambda: schemas.enter_context(databases.schema())
        else:
            pytest.skip("THREADTONE_TEST_POSTGRES is not set")


@pytest.fixture
def db_url(new_db_url):
    return new_db_url()


@pytest.fixture
def db(db_url):
    with Database(db_url) as opened:
        yield opened


@pytest.fixture
def rows(db):
    """`rows("SELECT ...")` gives a list of tuples."""

    def query(sql):
        with db.read() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(sql, execution_options={"no_parameters": True})]

    return query


@pytest.fixture
def model():
    return FakeModel()


@pytest.fixture
def step(db, model):
    return BatchStep(db, lambda: model)


@pytest.fixture
def recounted(monkeypatch):
    """The `pk` of a comment for each time that its rows are derived."""
    pks, derive = [], recount.derive
    monkeypatch.setattr(recount, "derive", lambda some, *rest: pks.extend(some) or derive(some, *rest))
    return pks


@pytest.fixture
def fake_loads(monkeypatch, model):
    """Make every command load `model`, and list the arguments of each load."""
    loads = []

    def load_analyzer(name, **options):
        loads.append((name, options))
        return model

    monkeypatch.setitem(sys.modules, "threadtone.models.analyzer", SimpleNamespace(load_analyzer=load_analyzer))
    return loads


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a real model, trained in seconds. The groups of one `make test` share it."""
    import tiny

    shared = Path(os.environ.get("THREADTONE_TEST_SCRATCH") or tmp_path_factory.mktemp("shared"))
    with FileLock(shared / "tiny.lock"):
        if not (shared / "tiny.built").exists():
            (shared / "tiny").mkdir(exist_ok=True)
            tiny.build(shared / "tiny")
            (shared / "tiny.built").touch()
    return shared / "tiny"


@pytest.fixture
def cli(monkeypatch):
    """`cli("sql", "SELECT 1")` runs a command in this process. What would be a traceback fails the test."""
    monkeypatch.setattr("typer.testing._get_command", _built_once)

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def jsonl(tmp_path):
    """Write a file with one line for each dictionary or string."""

    def write(*lines, name="comments.jsonl"):
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def new_broker():
    """`with new_broker() as broker:` starts Apache Kafka, which takes some seconds."""
    pytest.importorskip("faust", reason="the extra `kafka` is not installed")
    return pytest.skip(reason) if (reason := why_no_kafka()) else kafka


@pytest.fixture
def closed_port():
    """A loopback port that refuses connections for as long as the test runs."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
