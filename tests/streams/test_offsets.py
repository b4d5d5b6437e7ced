"""Where a worker reads on from, and what it takes from the topic."""

import json
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest
from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from servers import eventually, postgres, postgres_programs
from sqlalchemy import make_url

from threadtone.core.batches import BATCH_BYTES
from threadtone.storage.comments.offsets import Offset, Progress, load_offsets, set_offsets
from threadtone.storage.db.database import Database


def comments(*ids):
    return [{"id": id_, "text": f"{id_} is good"} for id_ in ids]


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as read, closing(sqlite3.connect(target)) as written:
        read.backup(written)


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_a_database_restored_with_pg_restore_reads_on_from_where_it_was(assert_as_analyze, pipeline, feed):
    if not postgres_programs():
        pytest.skip("PostgreSQL's pg_dump is not installed")
    address = make_url(pipeline.settings.db)
    server = address.set(query={}).render_as_string(hide_password=False)
    schema = address.query["options"].rpartition("=")[2]
    before, since = [*feed(100), *comments("regret")], [*feed(160), {"id": "regret", "deleted": True}]
    pipeline.send(before, partition=0)
    worker = pipeline.start()
    pipeline.wait_until_committed(len(before))
    dump = [postgres_programs() / "pg_dump", "--format=custom", "--file=backup", f"--schema={schema}", server]
    subprocess.run(dump, check=True)
    pipeline.send(since)
    pipeline.wait_until_committed(len(before) + len(since))
    pipeline.assert_output_tells_of_all()
    assert worker.stop() == 0
    sent = {(each.partition, each.offset): each for each in pipeline.records(pipeline.settings.kafka_output_topic)}

    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"DROP SCHEMA {schema} CASCADE")
    subprocess.run([postgres_programs() / "pg_restore", f"--dbname={server}", "backup"], check=True)
    assert pipeline.rows("SELECT deleted FROM comments WHERE id = 'regret'") == [(False,)]
    worker = pipeline.start()
    eventually(lambda: sum(batch["messages"] for batch in worker.events("batch")) == len(since))
    assert_as_analyze([*before, *since])
    pipeline.assert_output_tells_of_all()
    records = pipeline.records(pipeline.settings.kafka_output_topic)
    later = [json.loads(each.value)["sequence"] for each in records if (each.partition, each.offset) not in sent]
    assert min(later) > max(json.loads(each.value)["sequence"] for each in sent.values())


def test_a_running_worker_notices_a_database_that_went_back_and_a_topic_that_was_made_again(pipeline):
    topic = pipeline.settings.kafka_topic
    pipeline.send(comments("a"), partition=0)
    worker = pipeline.start()
    pipeline.wait_until_committed(1)
    copy_sqlite(pipeline.settings.db, "backup.db")
    pipeline.send(comments("b", "c"), partition=0)
    pipeline.wait_until_committed(3)
    copy_sqlite("backup.db", pipeline.settings.db)
    worker.wait_for("database changed")
    eventually(lambda: pipeline.ids() == ["a", "b", "c"])

    with pipeline.broker.admin() as admin:
        admin.delete_topics([topic])
        eventually(lambda: topic not in admin.list_topics())
    pipeline.broker.ensure_topics(topic)
    pipeline.send(comments("d"), partition=0)
    worker.wait_for("topic replaced")
    eventually(lambda: pipeline.ids() == ["a", "b", "c", "d"])


def test_a_backup_from_before_the_first_offsets_gets_all_that_is_retained(pipeline):
    assert pipeline.ids() == []
    copy_sqlite(pipeline.settings.db, "backup.db")
    pipeline.send(comments("a", "b"))
    worker = pipeline.start()
    pipeline.wait_until_committed(2)
    assert worker.stop() == 0
    copy_sqlite("backup.db", pipeline.settings.db)
    pipeline.start().wait_for("reading again")
    eventually(lambda: pipeline.ids() == ["a", "b"])


def test_no_offset_moves_on_a_server_that_may_have_lost_the_rows():
    if not postgres_programs():
        pytest.skip("PostgreSQL's initdb is not installed")
    place = ("in", 0)
    with postgres() as server, Database(server.url) as db:
        set_offsets(db, "group", starts := {place: Offset("id", 0)})
        progress = Progress(db, "group", starts)
        assert progress.advance({place: 1})
        # The pool connects again with no error, as it would to a standby that has taken over.
        server.crash()
        server.start()
        assert not progress.advance({place: 2})
        assert load_offsets(db, "group")[place].next_offset == 1


def test_a_database_with_no_offsets_goes_on_from_the_group_s_and_latest_skips_nothing_that_is_retained(pipeline):
    settings = pipeline.settings
    first, second = (TopicPartition(settings.kafka_topic, number) for number in range(2))
    pipeline.send(comments("done", "next"), partition=0)
    pipeline.send(comments("done too", "expired", "retained"), partition=1)
    pipeline.send(comments("in a partition that the group never had"), partition=2)
    with pipeline.broker.reader(settings.kafka_group) as consumer:
        consumer.commit(dict.fromkeys((first, second), OffsetAndMetadata(1, "", -1)))
    with pipeline.broker.admin() as admin:
        admin.delete_records({second: 2})
    worker = pipeline.start(THREADTONE_KAFKA_START="latest")
    pipeline.wait_until_committed(6)
    assert pipeline.ids() == ["in a partition that the group never had", "next", "retained"]
    assert [(each["partition"], each["offsets"]) for each in worker.events("messages expired")] == [(1, 1)]


def test_aborted_transactions_are_not_read_and_leave_no_lag(pipeline, cli):
    settings = pipeline.settings
    pipeline.broker.ensure_topics(settings.kafka_topic)
    with closing(KafkaProducer(**pipeline.broker.options(), transactional_id=settings.kafka_group)) as producer:
        producer.init_transactions()
        for id_ in ("kept 1", "aborted 1", "kept 2", "aborted 2"):
            producer.begin_transaction()
            producer.send(settings.kafka_topic, json.dumps(comments(id_)[0]).encode(), partition=0).get(60)
            (producer.commit_transaction if "kept" in id_ else producer.abort_transaction)()
    previewed = [json.loads(line)["comment"]["id"] for line in cli("worker", "--dry-run").stdout.splitlines()]
    assert previewed == ["kept 1", "kept 2"]
    pipeline.start()
    # Each transaction takes one more offset, for the marker that ends it.
    pipeline.wait_until_committed(8)
    assert pipeline.ids() == previewed


def test_a_batch_of_large_messages_is_bounded_in_bytes(pipeline):
    size = 900_000
    large = [{"id": str(n), "text": "a", "extra": {"blob": "x" * size}} for n in range(24)]
    pipeline.send(large, compression="zstd")
    worker = pipeline.start(THREADTONE_WORKER_BATCH_SECONDS="1", THREADTONE_KAFKA_OUTPUT_TOPIC="off")
    pipeline.wait_until_committed(24)
    assert max(batch["messages"] for batch in worker.events("batch")) <= BATCH_BYTES // size + 1
