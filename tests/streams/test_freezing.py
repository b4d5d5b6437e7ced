"""A worker that is alive but stands still, as under a debugger or in a paused virtual machine."""

import os
import signal
from pathlib import Path

import pytest
from servers import eventually

IMPATIENT = """
import runpy, sys
from threadtone.storage.db import postgresql
postgresql.SILENT_HOLDER_SECONDS = 5
sys.path.insert(0, "{tests}")
runpy.run_path("{tests}/fake.py", run_name="__main__")
"""


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_two_workers_go_on_while_a_third_is_frozen_with_the_write_lock(assert_as_analyze, pipeline, feed, root):
    Path("impatient.py").write_text(IMPATIENT.format(tests=root / "tests"))
    script = Path("impatient.py").resolve()
    rows = feed(500)
    waiting = rows[::-1]
    # The first stops itself before a commit, when it has the lock and a batch in hand.
    frozen, *others = (pipeline.start(script=script, FAKE_INTERRUPT=fault) for fault in ("SIGSTOP 20", "", ""))
    eventually(lambda: sorted(len(each.partitions()) for each in (frozen, *others)) == [1, 1, 2])

    def trickle():
        pipeline.send([waiting.pop() for _ in range(12)])
        return os.waitpid(frozen.popen.pid, os.WNOHANG | os.WUNTRACED)[0]

    eventually(trickle)
    pipeline.send(waiting[100:])
    pipeline.wait_until_committed(len(rows) - 100)
    assert any(each.events("waiting for the write lock") for each in others)
    assert sorted(others[0].partitions() + others[1].partitions()) == [0, 1, 2, 3]
    pipeline.assert_output_tells_of_all()

    joined = len(frozen.events("assigned"))
    frozen.popen.send_signal(signal.SIGCONT)
    frozen.wait_for("assigned", joined + 1)
    pipeline.send(waiting[:100])
    pipeline.wait_until_committed(len(rows))
    assert_as_analyze(rows)
    pipeline.assert_output_tells_of_all()
    assert frozen.stop() == 0
