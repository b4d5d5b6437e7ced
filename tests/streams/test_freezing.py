"""A worker that is alive but stands still, as under a debugger or in a paused virtual machine."""

import os
import signal
from pathlib import Path

import pytest
from servers import eventually

# Once the file that FREEZE names exists, the worker stops itself before a commit, when it holds a lock that all need.
WORKER = """
import os, runpy, signal, sys
from sqlalchemy import Engine, event
from threadtone.storage.db import postgresql

@event.listens_for(Engine, "commit")
def freeze(connection):
    held = "SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND classid = hashtext('threadtone tallies')::oid"
    if os.path.exists(os.environ["FREEZE"]) and connection.exec_driver_sql(held).first():
        os.remove(os.environ["FREEZE"])
        signal.raise_signal(signal.SIGSTOP)

postgresql.SILENT_HOLDER_SECONDS = 6
sys.path.insert(0, "{tests}")
runpy.run_path("{tests}/fake.py", run_name="__main__")
"""


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_two_workers_go_on_while_a_third_is_frozen_with_the_write_lock(assert_as_analyze, pipeline, feed, root):
    script = Path("worker.py").resolve()
    script.write_text(WORKER.format(tests=root / "tests"))
    rows = feed(200)
    pipeline.send(rows[:40])
    frozen, *others = (pipeline.start(script=script, FREEZE=name) for name in ("freeze", "never", "never"))
    eventually(lambda: sorted(len(each.partitions()) for each in (frozen, *others)) == [1, 1, 2])
    pipeline.wait_until_committed(40)

    Path("freeze").touch()
    pipeline.send(rows[40:80], partition=frozen.partitions()[0])
    eventually(lambda: os.waitpid(frozen.popen.pid, os.WNOHANG | os.WUNTRACED)[0])
    waits = sum(len(each.events("waiting for the write lock")) for each in others)
    pipeline.send(rows[80:-40])
    pipeline.wait_until_committed(len(rows) - 40)
    assert sum(len(each.events("waiting for the write lock")) for each in others) > waits
    assert sorted(others[0].partitions() + others[1].partitions()) == [0, 1, 2, 3]
    assert_as_analyze(rows[:-40])
    pipeline.assert_output_tells_of_all()

    joined = len(frozen.events("assigned"))
    frozen.popen.send_signal(signal.SIGCONT)
    frozen.wait_for("assigned", joined + 1)
    pipeline.send(rows[-40:])
    pipeline.wait_until_committed(len(rows))
    assert_as_analyze(rows)
    pipeline.assert_output_tells_of_all()
    assert frozen.stop() == 0
