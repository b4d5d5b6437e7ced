"""Servers on loopback that a test or a benchmark starts, pauses and stops.

`python tests/servers.py COMMAND...` runs a command with THREADTONE_TEST_POSTGRES set, if PostgreSQL is installed.
THREADTONE_TEST_SCRATCH then names a folder for what the command's tests build once and share.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

KAFKA_JARS = Path(__file__).parents[1] / "build" / "kafka"
_SMALL_JVM = ("-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_SMALL_JVM += ("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
_SMALL_KAFKA = {
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1_000,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 2**21,
    "num.io.threads": 2,
    "num.network.threads": 1,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


def eventually(check, seconds=120, pause=0.1):
    """The first true answer of `check`."""
    deadline = time.monotonic() + seconds
    while not (answer := check()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain."
        time.sleep(pause)
    return answer


def why_no_kafka():
    if not shutil.which("java"):
        return "Apache Kafka needs Java 17 or later, which is not installed"
    return None if KAFKA_JARS.is_dir() else "Apache Kafka has not been fetched; `make broker` does that, with Maven"


class KafkaNode:
    """One JVM. Its data outlasts `kill` and `start`."""

    def __init__(self, folder, properties, port):
        self.address, self._folder = f"127.0.0.1:{port}", folder
        folder.mkdir()
        properties = properties | {"log.dirs": folder / "data"}
        (folder / "server.properties").write_text("".join(f"{name}={value}\n" for name, value in properties.items()))

    def format(self, cluster):
        formatting = self._java("kafka.tools.StorageTool", "format", "--cluster-id", cluster, "--config")
        assert formatting.wait() == 0, (self._folder / "log").read_text()

    def start(self):
        self.process = self._java("kafka.Kafka")

    def is_up(self):
        log = (self._folder / "log").read_text()
        assert self.process.poll() is None, log[-4_000:]
        return "Kafka Server started" in log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _java(self, *arguments):
        command = ["java", *_SMALL_JVM, "-cp", KAFKA_JARS / "*", *arguments, "server.properties"]
        with (self._folder / "log").open("w") as log:
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)


@contextmanager
def kafka(count=1, listeners=None, properties=None):
    """A new cluster of Apache Kafka, which is removed afterwards. Its first node is also the controller.

    `listeners` maps the name of each further listener of the first node to its protocol. `ports` then has its port.
    """
    protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
    ports = {name: free_port() for name in protocols}
    shared = _SMALL_KAFKA | {
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"0@127.0.0.1:{ports['CONTROLLER']}",
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "default.replication.factor": count,
        "offsets.topic.replication.factor": count,
        "min.insync.replicas": count // 2 + 1,
        **(properties or {}),
    }
    with TemporaryDirectory(prefix="threadtone-kafka-") as folder, ExitStack() as stack:
        nodes = []
        for number in range(count):
            own = {"PLAINTEXT": free_port()} if number else ports
            role = {
                "node.id": number,
                "process.roles": "broker" if number else "broker,controller",
                "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in own.items()),
            }
            nodes.append(KafkaNode(Path(folder, str(number)), shared | role, own["PLAINTEXT"]))
        cluster = secrets.token_hex(11)[:21] + "A"
        for node in nodes:
            node.format(cluster)
            node.start()
            stack.callback(node.kill)
        eventually(lambda: all(node.is_up() for node in nodes), seconds=300)
        yield SimpleNamespace(address=",".join(node.address for node in nodes), nodes=nodes, ports=ports)


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def postgres(fsync=False):
    """A new server, which is removed afterwards. It refuses to run as root."""
    locale = ["--locale", "C.UTF-8" if sys.platform == "linux" else "C"]
    port, owner = free_port(), "postgres" if os.geteuid() == 0 else None
    with TemporaryDirectory(prefix="threadtone-postgres-") as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments, check=True):
            command = [postgres_programs() / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=check, stdout=subprocess.DEVNULL)

        server = SimpleNamespace(
            url=f"postgresql://postgres@127.0.0.1:{port}/postgres",
            start=lambda: run(
                "pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c fsync={fsync}", "start"
            ),
            crash=lambda: run("pg_ctl", "--mode", "immediate", "stop", check=False),
        )
        run("initdb", "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", *locale, "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.crash()


if __name__ == "__main__":
    with ExitStack() as running:
        variables = {"THREADTONE_TEST_SCRATCH": running.enter_context(TemporaryDirectory(prefix="threadtone-tests-"))}
        if postgres_programs() and not os.environ.get("THREADTONE_TEST_POSTGRES"):
            variables["THREADTONE_TEST_POSTGRES"] = running.enter_context(postgres()).url
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | variables))
