"""TLS with a client certificate, SASL and ACLs, as the broker itself checks them."""

from contextlib import closing
from uuid import uuid4

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ACL, ResourcePattern, UserScramCredentialUpsertion
from kafka.admin import ACLOperation as Operation
from kafka.admin import ACLPermissionType as Permission
from kafka.admin import ResourceType as Resource
from servers import eventually

PASSWORD = "a horse"


@pytest.fixture
def admin(cluster):
    with closing(KafkaAdminClient(bootstrap_servers=cluster.address)) as client:
        yield client


@pytest.fixture
def log_in(pipeline, cluster, admin):
    """Give a user only the rights that the manual lists. Returns the right to write the output."""

    def grant(listener, mechanism):
        user, settings = "ann" if mechanism == "PLAIN" else uuid4().hex, pipeline.settings
        pipeline.set(kafka=cluster.address)
        pipeline.broker.ensure_topics(
            settings.kafka_topic, settings.kafka_output_topic, settings.kafka_dead_letter_topic
        )
        if mechanism != "PLAIN":
            admin.alter_user_scram_credentials([UserScramCredentialUpsertion(user, mechanism, PASSWORD)])
        rights = [
            ACL(f"User:{user}", "*", operation, Permission.ALLOW, ResourcePattern(kind, name))
            for operation, kind, name in (
                (Operation.READ, Resource.GROUP, settings.kafka_group),
                (Operation.READ, Resource.TOPIC, settings.kafka_topic),
                (Operation.WRITE, Resource.TOPIC, settings.kafka_topic),
                (Operation.WRITE, Resource.TOPIC, settings.kafka_dead_letter_topic),
                (Operation.WRITE, Resource.TOPIC, settings.kafka_output_topic),
            )
        ]
        assert not admin.create_acls(rights)["failed"]
        pipeline.set(kafka=f"127.0.0.1:{cluster.ports[listener]}", kafka_sasl_mechanism=mechanism)
        pipeline.set(kafka_username=user, kafka_password=PASSWORD)
        return rights[-1]

    return grant


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_tls_and_sasl_reach_both_clients_and_no_log(pipeline, log_in, certificates, cli, jsonl, mechanism):
    log_in("SECURE", mechanism)
    pipeline.set(kafka_ca_file=certificates / "cert.pem", kafka_cert_file=certificates / "cert.pem")
    pipeline.set(kafka_key_file=certificates / "key.pem", kafka_key_password="key-phrase")
    comments = jsonl({"id": "1", "text": "tea is good"})
    cli("publish", comments)
    worker = pipeline.start()
    pipeline.wait_until_committed(1)
    eventually(lambda: "threadtone_output_total 1.0" in worker.get("/metrics")[1])
    assert worker.stop() == 0
    assert PASSWORD not in worker.path.read_text()

    pipeline.set(kafka_password="wrong horse", kafka_timeout_seconds=1)
    refusal = cli("publish", comments, code=1).output
    assert "SASL" in refusal
    assert "horse" not in refusal
    pipeline.set(kafka_key_password="wrong")
    assert "kafka_key_password" in cli("publish", comments, code=1).output


def test_a_password_goes_out_without_tls_only_when_that_is_asked_for(pipeline, log_in, cli, jsonl):
    log_in("OPEN", "SCRAM-SHA-256")
    comments = jsonl({"id": "1", "text": "tea is good"})
    pipeline.set(kafka_timeout_seconds=1)
    assert "unless kafka_tls is false" in cli("publish", comments, code=1).output
    pipeline.set(kafka_timeout_seconds=30, kafka_tls="false")
    assert "1 published" in cli("publish", comments).output


def test_output_that_an_acl_refuses_is_kept_and_sent_whole_once_it_is_allowed(pipeline, log_in, admin, cli, jsonl):
    right = log_in("OPEN", "SCRAM-SHA-256")
    pipeline.set(kafka_tls="false")
    worker = pipeline.start()
    worker.wait_for("started")
    ban = ACL(right.principal, "*", Operation.WRITE, Permission.DENY, right.resource_pattern)
    admin.create_acls([ban])
    cli("publish", jsonl({"id": "1", "text": "tea is good"}))
    assert "ACLs refuse" in worker.wait_for("output delayed")["reason"]
    assert pipeline.rows("SELECT COUNT(*) FROM outbox") == [(1,)]

    admin.delete_acls([ban])
    admin.create_acls([ACL(right.principal, "*", Operation.READ, Permission.ALLOW, right.resource_pattern)])
    cli("publish", jsonl({"id": "2", "text": "coffee is bad"}))
    pipeline.wait_until_committed(2)
    pipeline.assert_output_tells_of_all()


def test_a_worker_that_may_not_read_its_topic_says_so_and_ends(pipeline, log_in, admin):
    user = log_in("OPEN", "SCRAM-SHA-256").principal
    topic = ResourcePattern(Resource.TOPIC, pipeline.settings.kafka_topic)
    admin.create_acls([ACL(user, "*", Operation.READ, Permission.DENY, topic)])
    assert "ACLs refuse" in pipeline.start(THREADTONE_KAFKA_TLS="false").failure()
