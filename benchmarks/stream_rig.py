"""What the streaming benchmarks share: a broker, PostgreSQL and a worker, all on this machine."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.request import ProxyHandler, build_opener

import psycopg
from prometheus_client.parser import text_string_to_metric_families

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import eventually, free_port, kafka, postgres

# One of the locks that all workers need.
WRITING = """
    SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND granted
    AND classid IN (SELECT hashtext('threadtone' || lock)::oid FROM unnest(ARRAY['', ' filings', ' tallies']) lock)
"""
THREADTONE = [str(Path(sys.executable).with_name("threadtone"))]


def use_stand_in() -> None:
    """Replace the model with the tests' stand-in, which costs next to nothing."""
    THREADTONE[:] = [sys.executable, str(Path(__file__).parents[1] / "tests" / "fake.py")]


@contextmanager
def servers() -> Iterator[str]:
    """Point this process's settings at a new broker and database. Yields a second database's address."""
    with kafka() as broker, postgres(fsync=True) as server:
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute("CREATE DATABASE other")
        os.environ.update(THREADTONE_KAFKA=broker.address, THREADTONE_DB=server.url)
        yield f"{server.url.rpartition('/')[0]}/other"


@contextmanager
def running_worker() -> Iterator[tuple[int, subprocess.Popen[bytes]]]:
    """Yields the port of its metrics and its process, once it has its partitions."""
    port = free_port()
    with NamedTemporaryFile("r") as log, Path(log.name).open("w") as sink:
        worker = subprocess.Popen([*THREADTONE, "worker", "--port", str(port)], stderr=sink)

        def assigned() -> bool:
            text = Path(log.name).read_text()
            if worker.poll() is not None:
                sys.exit(text)
            return '"assigned"' in text

        try:
            eventually(assigned, seconds=1_800)
            yield port, worker
        finally:
            worker.terminate()
            worker.wait()


def metric(port: int, name: str) -> float:
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics", timeout=30) as response:
        families = text_string_to_metric_families(response.read().decode())
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


def report(figures: dict[str, object]) -> None:
    print(json.dumps({"cores": os.cpu_count(), **figures}, indent=2))
