"""A broker, and real worker processes on it."""

import json
import os
import random
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import pytest
from servers import eventually
from sqlalchemy import text

from threadtone.core.settings import load_settings
from threadtone.storage.db.database import Database

STORED = (
    "SELECT platform, id, thread_id, parent_id, title, text, score, created_at, edited_at, deleted, precedence "
    "FROM comments",
    "SELECT c.id, r.fingerprint, r.subtext, r.is_current FROM results r JOIN comments c ON c.pk = r.comment_pk",
    "SELECT comment_id, target, expression, expression_start, meant FROM opinion_facts",
    "SELECT c.id, p.error FROM pending p JOIN comments c ON c.pk = p.comment_pk",
)


_LOGIN = "org.apache.kafka.common.security.{} required {};"


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """A folder with cert.pem, and key.pem under the phrase `key-phrase`. Broker and clients share them."""
    folder = tmp_path_factory.mktemp("tls")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 1 -subj /CN=test -out cert.pem"
    make += " -keyout key.pem -passout pass:key-phrase -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    key = subprocess.check_output(["openssl", "pkey", "-in", "key.pem", "-passin", "pass:key-phrase"], cwd=folder)
    (folder / "broker.pem").write_bytes(key + (folder / "cert.pem").read_bytes())
    return folder


@pytest.fixture(scope="session")
def cluster(new_broker, certificates):
    """The one broker that the tests share. Its plain listener may do anything, and the others obey ACLs."""
    listeners = {"SECURE": "SASL_SSL", "OPEN": "SASL_PLAINTEXT"}
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "cert.pem",
        "listener.name.secure.ssl.client.auth": "required",
    }
    for prefix in ("listener.name.secure", "listener.name.open"):
        properties[f"{prefix}.plain.sasl.jaas.config"] = _LOGIN.format("plain.PlainLoginModule", 'user_ann="a horse"')
        for bits in (256, 512):
            properties[f"{prefix}.scram-sha-{bits}.sasl.jaas.config"] = _LOGIN.format("scram.ScramLoginModule", "")
    with new_broker(listeners=listeners, properties=properties) as started:
        yield started


@pytest.fixture(scope="session")
def broker_address(request):
    return os.environ.get("THREADTONE_TEST_KAFKA") or request.getfixturevalue("cluster").address


@pytest.fixture
def node(cluster, pipeline):
    """The pipeline's broker, for a test to pause or kill. It is up again afterwards."""
    [only] = cluster.nodes
    pipeline.set(kafka=only.address)
    yield only
    only.process.send_signal(signal.SIGCONT)
    if only.process.poll() is not None:
        only.start()
        eventually(only.is_up)


class Process:
    """A worker, whose log is read back as it grows."""

    def __init__(self, command, variables, path):
        self.path = path
        with path.open("w") as log:
            self.popen = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)

    def events(self, name):
        entries = [json.loads(line) for line in self.path.read_text().split("\n")[:-1]]
        return [entry for entry in entries if entry["event"] == name]

    def wait_for(self, name, count=1):
        def seen():
            assert self.popen.poll() is None, self.path.read_text()
            return self.events(name)[count - 1 :]

        return eventually(seen, pause=0.02)[-1]

    def failure(self):
        assert self.popen.wait(120) == 1
        return self.path.read_text()

    def partitions(self):
        return [entry["partitions"] for entry in [{"partitions": []}, *self.events("assigned")]][-1]

    def get(self, path, port=None):
        url = f"http://127.0.0.1:{port or self.wait_for('listening')['port']}{path}"
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=10) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def stop(self):
        self.popen.send_signal(signal.SIGTERM)
        return self.popen.wait(120)

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Pipeline:
    """Topics, a group and a database of one test's own. Settings are variables, so commands and workers share them."""

    def __init__(self, root, tmp_path, monkeypatch, stack):
        self._root, self._folder, self._monkeypatch, self._stack = root, tmp_path, monkeypatch, stack
        self._producers = {}

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"THREADTONE_{name.upper()}", str(value))

    @property
    def settings(self):
        return load_settings()

    @property
    def broker(self):
        from threadtone.streams.broker import broker_from

        return broker_from(self.settings)

    def start(self, *arguments, script="tests/fake.py", **variables):
        command = [sys.executable, self._root / script, *(arguments or ["worker"])]
        process = Process(command, variables, self._folder / f"{uuid4().hex}.log")
        self._stack.callback(lambda: (process.kill(), print(process.path.read_text()[-4_000:])))
        return process

    def send(self, values, partition=None, compression=None):
        """As a foreign producer would, with no regard for threads."""
        from kafka import KafkaProducer

        settings = self.settings
        topic, key = settings.kafka_topic, (settings.kafka, compression)
        # A client takes long to make, so each lasts as long as the test.
        if key not in self._producers:
            self.broker.ensure_topics(topic)
            self._producers[key] = KafkaProducer(**self.broker.options(), linger_ms=5, compression_type=compression)
            self._stack.callback(self._producers[key].close, timeout=5)
        producer = self._producers[key]
        encoded = [json.dumps(value).encode() if isinstance(value, dict) else value for value in values]
        futures = [producer.send(topic, value, b"%d" % n, partition=partition) for n, value in enumerate(encoded)]
        return [future.get(60) for future in futures]

    def committed(self):
        """The sum of the group's offsets, which is the number of messages that it is done with."""
        with self.broker.admin() as admin:
            return sum(each.committed or 0 for each in self._partitions(admin))

    def wait_until_committed(self, count):
        with self.broker.admin() as admin:
            eventually(lambda: sum(each.committed or 0 for each in self._partitions(admin)) == count, pause=0.3)

    def wait_until_read(self):
        """For a topic that may hold repeats, or holes."""
        with self.broker.admin() as admin:
            eventually(lambda: not any(each.lag for each in self._partitions(admin)), pause=0.3)

    def _partitions(self, admin):
        from threadtone.streams.partitions import survey

        settings = self.settings
        return survey(admin, [settings.kafka_topic], settings.kafka_group).values()

    def records(self, topic):
        from threadtone.streams.partitions import read_to_end

        return [record for records in read_to_end(self.broker, topic) for record in records]

    def ids(self):
        return [id_ for (id_,) in self.rows("SELECT id FROM comments")]

    def rows(self, query, url=None):
        with Database(url or self.settings.db) as db, db.read() as connection:
            return sorted(map(tuple, connection.execute(text(query))), key=repr)

    def stored(self, url=None):
        return [self.rows(query, url) for query in STORED]

    def settle(self):
        """Wait for what workers analyse between batches."""
        eventually(lambda: not self.rows("SELECT 1 FROM pending WHERE error IS NULL"))

    def assert_output_tells_of_all(self):
        """The last message about each comment agrees with the database."""
        self.settle()
        eventually(lambda: self.rows("SELECT COUNT(*) FROM outbox") == [(0,)])
        messages = [json.loads(record.value) for record in self.records(self.settings.kafka_output_topic)]
        last = {each["id"]: each for each in sorted(messages, key=lambda each: each["sequence"])}
        told = [(id_, each["text"], each["analysis"] and each["analysis"]["subtext"]) for id_, each in last.items()]
        assert sorted(told, key=repr) == self.rows(
            "SELECT id, text, subtext FROM comments c LEFT JOIN results r ON r.comment_pk = c.pk "
            "WHERE deleted OR r.pk IS NOT NULL"
        )


@pytest.fixture
def pipeline(broker_address, root, tmp_path, monkeypatch):
    name = f"threadtone-test-{uuid4().hex[:12]}"
    with ExitStack() as stack:
        made = Pipeline(root, tmp_path, monkeypatch, stack)
        made.set(
            db=tmp_path / "stream.db",
            kafka=broker_address,
            kafka_group=name,
            kafka_topic=f"{name}.in",
            kafka_output_topic=f"{name}.out",
            kafka_dead_letter_topic=f"{name}.dead",
            kafka_partitions=4,
            kafka_retention_days=1,
            # A broker of the usual settings allows no less than 6.
            kafka_session_seconds=6 if os.environ.get("THREADTONE_TEST_KAFKA") else 3,
            worker_batch_size=25,
            worker_port=0,
        )
        yield made


@pytest.fixture
def assert_as_analyze(new_db_url, pipeline, cli, jsonl, fake_loads):
    pipeline.set(db=new_db_url())

    def check(rows):
        reference = new_db_url()
        cli("analyze", jsonl(*rows), "--db", reference)
        expected = pipeline.stored(reference)
        assert all(expected[:3])
        pipeline.settle()
        assert pipeline.stored() == expected

    return check


@pytest.fixture
def worker(pipeline, fake_loads):
    """A worker in this process, with no Faust. `worker.take(*rows)` is a batch."""
    from threadtone.streams.assembly import make_worker

    def take(*rows):
        shared = {"topic": "in", "partition": 0, "offset": 0, "key": None, "headers": None, "timestamp": None}
        made.process([SimpleNamespace(value=json.dumps(row).encode(), **shared) for row in rows])

    with closing(make_worker(pipeline.settings)) as made:
        made.take = take
        yield made


@pytest.fixture
def feed():
    """`feed(n)`: threads of `n` comments, with edits, deletions and repeats, in no order."""

    def make(count):
        chance, start = random.Random(count), datetime(2026, 1, 1, tzinfo=UTC)
        rows = []
        for n in range(count):
            first = n - n % 20
            row = {"id": f"c{n}", "thread_id": f"c{first}", "text": f"thing{n} is {'good' * (1 + n % 3)}!"}
            row |= {"title": f"Thread {n}"} if n == first else {"parent_id": f"c{chance.randrange(first, n)}"}
            rows += [row] * chance.choice([1, 1, 2])
            for hours in range(1, chance.choice([1, 1, 1, 3])):
                edited = (start + timedelta(hours=hours)).isoformat()
                rows.append({"id": row["id"], "text": f"edit{hours} is 更好", "edited_at": edited})
            if chance.random() < 0.05:
                rows.append({"id": row["id"], "deleted": True})
        chance.shuffle(rows)
        return rows

    return make
