"""After each fault, the database equals what `analyze` makes of the same input."""

import signal
import time
from datetime import datetime
from itertools import pairwise

import pytest
from servers import eventually, postgres, postgres_programs

from threadtone import Comment, ThreadtoneError
from threadtone.core.settings import load_settings
from threadtone.streams.publishing import publish

from fake import POISON

pytestmark = pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)


def test_kill_9_in_mid_batch_again_and_again_loses_nothing(assert_as_analyze, pipeline, feed):
    rows = feed(400)
    pipeline.send(rows)
    pipeline.stored()
    # A batch commits its comments, results, output and offsets in turn, so these die at different stages.
    for commits in (30, 27, 26):
        worker = pipeline.start(FAKE_INTERRUPT=f"SIGKILL {commits}")
        assert worker.popen.wait(120) == -signal.SIGKILL
        assert worker.events("batch")
    assert pipeline.committed() < len(rows)
    pipeline.start()
    pipeline.wait_until_committed(len(rows))
    assert_as_analyze(rows)
    pipeline.assert_output_tells_of_all()


def test_workers_join_and_leave_while_threads_are_split_among_them(assert_as_analyze, pipeline, feed):
    rows = feed(900)
    waiting = rows[::-1]

    def trickle_until(done):
        def send_some():
            if len(waiting) > 400:
                pipeline.send([waiting.pop() for _ in range(12)])
            return done()

        eventually(send_some)

    first = pipeline.start()
    trickle_until(lambda: first.events("batch"))
    second = pipeline.start()
    trickle_until(lambda: second.events("assigned"))
    pipeline.send([waiting.pop() for _ in range(300)])
    second.wait_for("batch")
    assert first.stop() == 0
    pipeline.send(waiting)
    pipeline.wait_until_committed(len(rows))
    shares = [len(each["partitions"]) for each in second.events("assigned")]
    assert (2 in shares, shares[-1]) == (True, 4)
    assert_as_analyze(rows)
    pipeline.assert_output_tells_of_all()


def test_a_worker_waits_out_a_restart_of_postgresql_and_is_unhealthy_meanwhile(assert_as_analyze, pipeline, feed):
    if not postgres_programs():
        pytest.skip("PostgreSQL's initdb is not installed")
    rows = feed(500)
    with postgres() as server:
        pipeline.set(db=server.url, worker_stall_seconds=1.5)
        pipeline.send(rows[:400])
        worker = pipeline.start()
        worker.wait_for("batch")
        server.crash()
        pipeline.send(rows[400:])
        worker.wait_for("retrying")
        eventually(lambda: worker.get("/healthz")[0] == 503)
        assert "threadtone_lag 0.0" not in worker.get("/metrics")[1]
        server.start()
        pipeline.wait_until_committed(len(rows))
        time.sleep(2)
        eventually(lambda: worker.get("/healthz")[0] == 200)
        assert_as_analyze(rows)

        server.crash()
        pipeline.send(rows[:1])
        worker.wait_for("retrying", len(worker.events("retrying")) + 1)
        assert worker.stop() == 0
        assert pipeline.committed() == len(rows)


def test_a_worker_outlasts_a_broker_that_pauses_past_every_timeout(assert_as_analyze, pipeline, feed, node):
    rows = feed(500)
    pipeline.set(kafka_session_seconds=3)
    pipeline.send([*rows, *[b"unreadable"] * 8])
    worker = pipeline.start(THREADTONE_KAFKA_TIMEOUT_SECONDS="2")
    worker.wait_for("batch")
    node.process.send_signal(signal.SIGSTOP)
    worker.wait_for("lag unknown")
    eventually(lambda: worker.events("output delayed") or worker.events("retrying"))
    node.process.send_signal(signal.SIGCONT)
    pipeline.wait_until_committed(len(rows) + 8)
    assert_as_analyze(rows)
    pipeline.assert_output_tells_of_all()

    node.process.send_signal(signal.SIGSTOP)
    assert worker.stop() == 0


def test_a_worker_outlasts_a_broker_that_is_killed_and_starts_again_with_its_data(
    assert_as_analyze, pipeline, feed, node
):
    rows = feed(400)
    pipeline.send(rows[:400])
    worker = pipeline.start(THREADTONE_KAFKA_TIMEOUT_SECONDS="2")
    worker.wait_for("batch")

    def dying_in_mid_publish():
        yield Comment(**rows[0])
        node.kill()
        yield Comment(**rows[1])

    with pytest.raises(ThreadtoneError, match="Cannot use Kafka"):
        publish(load_settings(kafka_timeout_seconds=2), dying_in_mid_publish())
    worker.wait_for("lag unknown")
    node.start()
    eventually(node.is_up)
    pipeline.send(rows[400:])
    pipeline.wait_until_read()
    assert_as_analyze(rows)
    pipeline.assert_output_tells_of_all()
    assert worker.stop() == 0
    complaints = [each for each in worker.events("library") if each["message"].startswith("Unable to update metadata")]
    times = [datetime.fromisoformat(each["time"]) for each in complaints]
    assert times
    assert all((later - earlier).total_seconds() > 9 for earlier, later in pairwise(times))


def test_a_worker_follows_a_change_of_leader_among_three_brokers(assert_as_analyze, pipeline, feed, new_broker):
    rows = feed(400)
    with new_broker(3, properties={"broker.session.timeout.ms": 5_000, "broker.heartbeat.interval.ms": 500}) as three:
        pipeline.set(kafka=three.address, kafka_session_seconds=3)
        pipeline.send(rows[:400])
        worker = pipeline.start()
        worker.wait_for("batch")

        def leaders():
            with pipeline.broker.admin() as admin:
                [topic] = admin.describe_topics([pipeline.settings.kafka_topic])
            return {partition["leader_id"] for partition in topic["partitions"]}

        assert 2 in leaders()
        three.nodes[2].kill()
        publish(pipeline.settings, [Comment(**row) for row in rows[400:]])
        pipeline.wait_until_read()
        assert leaders() <= {0, 1}
        assert_as_analyze(rows)
        pipeline.assert_output_tells_of_all()
        assert worker.stop() == 0


def test_bad_messages_stop_nothing_and_a_replay_from_offset_0_changes_nothing(assert_as_analyze, pipeline, feed):
    poisoned = {"id": "poisoned", "text": f"this is {POISON}"}
    too_long = {"id": "long", "text": "x" * 100_001}
    bad = [None, b"", b"{", b"[1]", b"\xff\xfe", b"[" * 100_000, {"text": "no id"}, too_long, b"x" * 999_890]
    rows = [*feed(200), poisoned]
    pipeline.send([*bad[:4], *rows[:100], *bad[4:], *rows[100:], None])
    worker = pipeline.start()
    pipeline.wait_until_committed(len(rows) + len(bad) + 1)
    assert_as_analyze(rows)
    assert pipeline.rows("SELECT COUNT(*) FROM failed_comments") == [(1,)]
    assert len(pipeline.records(pipeline.settings.kafka_dead_letter_topic)) == len(bad) + 1
    assert pipeline.rows("SELECT MAX(LENGTH(content)) FROM unreadable") == [(999_890,)]
    assert worker.stop() == 0

    before = pipeline.rows("SELECT pk, made_at FROM results")
    pipeline.set(kafka_group=f"{pipeline.settings.kafka_group}.again")
    pipeline.start()
    pipeline.wait_until_committed(len(rows) + len(bad) + 1)
    assert_as_analyze(rows)
    assert pipeline.rows("SELECT pk, made_at FROM results") == before
