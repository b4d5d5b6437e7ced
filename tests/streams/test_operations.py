"""The commands round the worker, and what a worker shows of itself."""

import json
import logging
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from kafka.admin import ConfigResource
from prometheus_client.parser import text_string_to_metric_families
from servers import eventually, free_port

from threadtone import Comment, ThreadtoneError
from threadtone.core.comments import Unreadable
from threadtone.storage.db.database import Database
from threadtone.streams.monitor import Monitor
from threadtone.streams.publishing import publish

from fake import FakeModel


def printed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def metrics(worker):
    families = text_string_to_metric_families(worker.get("/metrics")[1])
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_publish_keys_by_thread_and_keeps_unreadable_rows(pipeline, cli, jsonl):
    rows = [{"id": str(n), "thread_id": f"t{n % 5}", "text": "ok"} for n in range(40)]
    assert "40 published" in cli("publish", jsonl(*rows, "{", {"id": "x"}), "--tag", "launch").output
    records = [record for record in pipeline.records(pipeline.settings.kafka_topic) if not record.headers]
    assert len({(record.key, record.partition) for record in records}) == 5
    messages = [json.loads(record.value) for record in records]
    assert [message["thread_id"].encode() for message in messages] == [record.key for record in records]
    assert {(message["version"], message["tag"]) for message in messages} == {(1, "launch")}
    pipeline.start()
    pipeline.wait_until_committed(42)
    assert [letter["message"] for letter in printed(cli("dead-letters", "list"))] == ["{", '{"id": "x"}']
    kept = pipeline.rows("SELECT source, content FROM unreadable")
    assert [(Path(source).name, row) for source, row in kept] == [
        ("comments.jsonl:41", "{"),
        ("comments.jsonl:42", '{"id": "x"}'),
    ]


def test_a_deletion_erases_a_row_that_publish_could_not_read(pipeline, cli, worker):
    Path("shop.csv").write_text("id,text,deleted\n1,fine,no\n2,SECRET,perhaps\n")
    cli("publish", "shop.csv", "--platform", "shop")
    worker.open()
    worker.process(pipeline.records(pipeline.settings.kafka_topic))
    assert pipeline.rows("SELECT platform, comment_id FROM unreadable") == [("shop", "2")]
    worker.take({"platform": "shop", "id": "2", "deleted": True})
    assert pipeline.rows("SELECT * FROM unreadable") == []


def test_a_posts_deletion_takes_its_title_from_a_row_that_publish_could_not_read(pipeline, cli, worker):
    Path("shop.csv").write_text("id,post_id,title,text,deleted\n1,p,SECRET,fine,no\n2,p,SECRET,kept,perhaps\n")
    cli("publish", "shop.csv")
    worker.open()
    worker.process(pipeline.records(pipeline.settings.kafka_topic))
    worker.take({"id": "p", "deleted": True})
    assert pipeline.rows("SELECT content, of_post FROM unreadable") == [("2,p,,kept,perhaps", None)]


@pytest.fixture
def mapping(pipeline):
    paths = {"id": "n", "text": "body", "created_at": "at", "deleted": "gone", "thread_id": "under", "title": "head"}
    pipeline.set(kafka_mapping=json.dumps(paths))


def test_a_deletion_erases_a_mapped_message_that_could_not_be_read(mapping, worker, pipeline):
    worker.open()
    worker.take({"id": "event", "n": 7, "body": "SECRET", "at": "never", "under": 5, "head": "TITLE"})
    worker.take({"n": 5, "gone": True})
    [(id_, content)] = pipeline.rows("SELECT comment_id, content FROM unreadable")
    assert (id_, "SECRET" in content, "TITLE" in content) == ("7", True, False)
    worker.take({"n": 7, "gone": True})
    assert pipeline.rows("SELECT * FROM unreadable") == []


def test_publish_sends_the_rest_and_then_tells_of_a_comment_that_is_too_large(pipeline):
    comments = [Comment(id="big", extra={"blob": "x" * 1_100_000}), Comment(id="small")]
    with pytest.raises(ThreadtoneError, match=r'1 published, but 1 too large.*"big"'):
        publish(pipeline.settings, comments)
    assert len(pipeline.records(pipeline.settings.kafka_topic)) == 1


def test_publish_cuts_an_unreadable_row_that_is_too_large(pipeline):
    settings = pipeline.settings
    assert publish(settings, [Unreadable("file:1", "bad", "x" * 1_100_000), Comment(id="small")]) == (1, 1)
    for topic in (settings.kafka_topic, settings.kafka_dead_letter_topic):
        assert [record.value for record in pipeline.records(topic) if record.headers] == [b"x" * 10_000]


def test_topics_are_made_to_forget_soon_after_their_retention(pipeline):
    topic = pipeline.settings.kafka_topic
    pipeline.broker.ensure_topics(topic)
    with pipeline.broker.admin() as admin:
        configs = admin.describe_configs([ConfigResource("TOPIC", topic)])["topic"][topic]
    assert {name: int(configs[name]["value"]) / 3_600_000 for name in ("retention.ms", "segment.ms")} == {
        "retention.ms": 24,
        "segment.ms": 6,
    }


def test_a_foreign_topic_is_previewed_consumed_and_its_dead_letters_replayed(pipeline, cli):
    old, new = ({"post": {"n": n, field: "SECRET is out"}} for n, field in enumerate(["message", "body"]))
    for message, codec in ((old, "snappy"), (new, "zstd"), ({"like": 1}, "lz4")):
        # A producer compresses only what that shortens.
        message["padding"] = "." * 500
        pipeline.send([message], partition=0, compression=codec)
    pipeline.set(kafka_filter="post", kafka_mapping=json.dumps({"id": "post.n", "text": "post.body"}))
    first, second, third = printed(cli("worker", "--dry-run"))
    assert "text" in first["unreadable"]
    assert (second["comment"]["text"], third["filtered"]) == ("SECRET is out", True)
    assert pipeline.committed() == 0

    # Once the topics exist, a worker needs no right to create any.
    assert "kafka_create_topics is false" in pipeline.start(THREADTONE_KAFKA_CREATE_TOPICS="0").failure()
    pipeline.broker.ensure_topics(pipeline.settings.kafka_output_topic, pipeline.settings.kafka_dead_letter_topic)
    worker = pipeline.start(THREADTONE_KAFKA_CREATE_TOPICS="0")
    pipeline.wait_until_committed(3)
    assert worker.wait_for("listening")["host"] == "127.0.0.1"
    assert worker.get("/healthz")[0] == 200
    assert {
        ("threadtone_messages_total", "new"): 1,
        ("threadtone_messages_total", "filtered"): 1,
        ("threadtone_dead_letters_total",): 1,
        ("threadtone_latency_seconds_count",): 3,
        ("threadtone_batch_size_sum",): 3,
        ("threadtone_model_info", "fake-1"): 1,
    }.items() <= metrics(worker).items()
    assert worker.stop() == 0
    assert "SECRET" not in worker.path.read_text()

    [letter] = printed(cli("dead-letters", "list"))
    assert (letter["source"], json.loads(letter["message"])) == (f"{pipeline.settings.kafka_topic}:0:0", old)
    assert "1 replayed" in cli("dead-letters", "replay").output
    assert "0 replayed" in cli("dead-letters", "replay").output
    assert (printed(cli("dead-letters", "list")), printed(cli("dead-letters", "list", "--all"))) == ([], [letter])
    pipeline.set(kafka_mapping=json.dumps({"id": "post.n", "text": "post.body || post.message"}))
    assert [row["comment"]["id"] for row in printed(cli("worker", "--dry-run"))] == ["0"]


def test_sigterm_finishes_the_batch_commits_it_and_exits_0(pipeline):
    pipeline.set(kafka_start="latest")
    pipeline.send([{"id": "early", "text": "tea is cold"}], partition=0)
    pipeline.stored()
    # The signal comes in the middle of an early batch.
    worker = pipeline.start(FAKE_INTERRUPT="SIGTERM 12")
    worker.wait_for("started")
    pipeline.send([{"id": str(n), "text": "tea is good"} for n in range(1_000)], partition=0)
    assert worker.popen.wait(120) == 0
    done = sum(batch["messages"] for batch in worker.events("batch"))
    assert 0 < done < 1_000
    assert pipeline.committed() == 1 + done
    assert pipeline.rows("SELECT COUNT(*) FROM opinion_facts WHERE expression = 'good'") == [(done,)]
    assert pipeline.rows("SELECT COUNT(*) FROM comments") == [(done,)]


def test_a_fault_that_will_not_pass_ends_the_worker_with_nothing_committed(pipeline):
    pipeline.stored()
    worker = pipeline.start()
    worker.wait_for("started")
    with Database(pipeline.settings.db) as db, db.write() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER refuse BEFORE INSERT ON results BEGIN SELECT RAISE(ABORT, 'SECRET'); END"
        )
    pipeline.send([{"id": "1", "text": "SECRET is out"}])
    assert "SECRET" not in worker.failure()
    assert worker.events("crashed")[0]["error"] == "IntegrityError"
    assert pipeline.committed() == 0


def test_chores_run_between_batches_and_may_switch_the_model_or_fail(worker, model, pipeline):
    calls = []
    model.prepare = lambda: calls.append("warm")
    worker.every(0.2, lambda _: calls.append("timer"))
    worker.after_each_batch(lambda _: 1 / 0)
    worker.after_each_batch(lambda step: setattr(step, "model", FakeModel("fake-2")))
    worker.open()
    assert calls == ["timer", "warm"]
    worker.take({"id": "1", "text": "a"})
    worker.take({"id": "2", "text": "b"})
    assert pipeline.rows("SELECT made_by FROM results") == [("fake-1",), ("fake-2",)]
    assert worker.monitor.registry.get_sample_value("threadtone_model_info", {"version": "fake-2"}) == 1
    calls.clear()
    time.sleep(0.2)
    worker.tick()
    assert calls == ["timer"]


@pytest.fixture
def rule(pipeline):
    volume = {"name": "talk", "subject": "tea", "measure": "volume", "level": 1, "min_authors": 1}
    pipeline.set(alerts=json.dumps([volume]), alert_seconds=1)


def test_a_worker_counts_topics_and_checks_the_alerts(rule, worker, pipeline, caplog):
    caplog.set_level(logging.INFO, "threadtone.worker")
    worker.open()
    worker.take({"id": "1", "text": "tea is good", "author": "one", "created_at": time.time() - 5})
    eventually(lambda: worker.tick() or pipeline.rows("SELECT COUNT(theme_id) FROM opinion_facts") == [(1,)])
    eventually(lambda: worker.tick() or '"rule": "talk", "fired": true' in caplog.text)


@pytest.fixture(params=["our setting", "the topic's"])
def small_messages(pipeline, request):
    if request.param == "our setting":
        pipeline.set(kafka_max_bytes=20_000)
    else:
        with pipeline.broker.admin() as admin:
            shape = {"num_partitions": 1, "configs": {"max.message.bytes": "20000"}}
            admin.create_topics({pipeline.settings.kafka_output_topic: shape}, wait_for_metadata=True)


def test_a_result_too_large_for_the_output_topic_is_named_there(small_messages, worker, pipeline):
    worker.open()
    worker.take({"id": "big", "text": "a is b " * 200}, {"id": "small", "text": "a is b", "author": "someone"})
    worker.take({"id": "later", "text": "c is d"})
    output = {record.key: json.loads(record.value) for record in pipeline.records(worker.settings.kafka_output_topic)}
    assert output[b"unknown/big"]["truncated"]
    assert output[b"unknown/small"]["analysis"]["opinions"][0]["target"] == {"start": 0, "end": 1, "text": "a"}
    assert output[b"unknown/later"]["text"] == "c is d"
    assert output[b"unknown/small"]["author"] != "someone"


@pytest.mark.parametrize(
    ("lags", "in_batch", "status"),
    [([0, 0], False, "ok"), ([0, 1], False, "stalled"), ([0], True, "stalled")],
)
def test_health_fails_on_lag_with_no_progress(monkeypatch, lags, in_batch, status):
    monitor, later = Monitor(stall_seconds=60), time.monotonic() + 61
    monitor.in_batch = in_batch
    monkeypatch.setattr("threadtone.streams.monitor.time", SimpleNamespace(monotonic=lambda: later))
    monitor.note_lags(lags)
    assert monitor.health()["status"] == status


def test_doctor_passes_a_sound_set_up(pipeline, cli, fake_loads):
    pipeline.send([{"id": "1", "text": "a"}])
    report = cli("doctor", "--device", "cpu").output
    assert [line.split()[:2] for line in report.splitlines()] == [
        ["ok", part] for part in ("database", "broker", "device", "model")
    ]
    assert "4 partitions and a lag of 1" in report


def test_doctor_tells_of_every_fault_at_once_and_of_no_password(cli, closed_port, monkeypatch):
    monkeypatch.setenv("THREADTONE_KAFKA_TIMEOUT_SECONDS", "1")
    address = f"127.0.0.1:{closed_port}"
    flags = ["--db", f"postgresql://me:hunter2@{address}/x", "--kafka", address, "--device", "abacus"]
    report = cli("doctor", *flags, "--model", "absent", code=1).output
    assert report.count("FAIL") == 4
    assert all(remedy in report for remedy in ("THREADTONE_DB", "THREADTONE_KAFKA", "cuda:0"))
    assert "hunter2" not in report


def test_the_example_attaches_to_an_app_of_the_user_s_own(pipeline, node, root):
    pipeline.set(worker_port=(port := free_port()))
    seed = pipeline.start("seed", script="examples/faust_app.py")
    assert seed.popen.wait(120) == 0
    Path("run.py").write_text(WITH_FAKE_MODEL.format(tests=root / "tests", example=root / "examples/faust_app.py"))
    app = pipeline.start("worker", "--without-web", script=Path("run.py").resolve())
    pipeline.set(kafka_group="shop-reviews", kafka_topic="shop.events")
    pipeline.wait_until_committed(3)
    assert pipeline.rows("SELECT platform, comment_id, target FROM opinion_facts") == [
        ("shop", "1", "lid"),
        ("shop", "2", "Delivery"),
        ("shop", "2", "price"),
    ]
    assert app.get("/healthz", port)[0] == 200
    assert app.stop() == 0
    pipeline.assert_output_tells_of_all()


WITH_FAKE_MODEL = """
import runpy, sys, types
sys.path.insert(0, "{tests}")
from fake import FakeModel
sys.modules["threadtone.models.analyzer"] = types.SimpleNamespace(load_analyzer=lambda *_, **__: FakeModel())
app = runpy.run_path("{example}")["app"]
app.conf.broker_session_timeout, app.conf.broker_heartbeat_interval = 3, 0.5
app.main()
"""
