"""TLS with a client certificate, and SASL, through a gate that stands in front of the broker."""

import socket
import ssl
import struct
import subprocess
import threading
from contextlib import suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

API_VERSIONS, SASL_HANDSHAKE = 18, 17
PASSWORD = "correct horse"


def read_frame(stream):
    head = stream.read(4)
    return head + stream.read(int.from_bytes(head))


def sasl_reply(frame, accepted):
    key, version, correlation = struct.unpack_from(">hhi", frame, 4)
    error = struct.pack(">h", 0 if accepted else 58)
    if key == SASL_HANDSHAKE:
        body = struct.pack(">hih", 0, 1, 5) + b"PLAIN"
    elif version < 2:
        body = error + struct.pack(">hi", -1, 0) + bytes(8 * version)
    else:
        body = b"\0" + error + b"\0\1" + bytes(9)
    return struct.pack(">ii", len(body) + 4, correlation) + body


class Gate(BaseRequestHandler):
    """Lets nothing but a question about versions through before the right password."""

    def handle(self):
        with (
            suppress(OSError, struct.error),
            self.server.tls.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker,
        ):
            if self.authenticate(client, broker):
                self.relay(client, broker)

    def authenticate(self, client, broker):
        requests, replies = client.makefile("rb"), broker.makefile("rb")
        while True:
            frame = read_frame(requests)
            (key,) = struct.unpack_from(">h", frame, 4)
            if key == API_VERSIONS:
                broker.sendall(frame)
                client.sendall(read_frame(replies))
                continue
            accepted = f"\0reader\0{PASSWORD}".encode() in frame
            client.sendall(sasl_reply(frame, accepted))
            if key != SASL_HANDSHAKE:
                return accepted

    def relay(self, client, broker):
        while True:
            for source in [client] if client.pending() else select([client, broker], [], [])[0]:
                if not (data := source.recv(65_536)):
                    return
                (broker if source is client else client).sendall(data)


@pytest.fixture
def gated(pipeline, new_broker):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 1 -subj /CN=gate -out cert.pem"
    make += " -keyout key.pem -passout pass:key-phrase -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), check=True, capture_output=True)
    with ThreadingTCPServer(("127.0.0.1", 0), Gate) as gate, new_broker(gate.server_address[1]) as broker:
        gate.daemon_threads, gate.block_on_close, gate.broker_port = True, False, broker.port
        gate.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="cert.pem")
        gate.tls.load_cert_chain("cert.pem", "key.pem", "key-phrase")
        gate.tls.verify_mode = ssl.CERT_REQUIRED
        threading.Thread(target=gate.serve_forever, daemon=True).start()
        pipeline.set(
            kafka=f"127.0.0.1:{gate.server_address[1]}",
            kafka_ca_file="cert.pem",
            kafka_cert_file="cert.pem",
            kafka_key_file="key.pem",
            kafka_key_password="key-phrase",
            kafka_username="reader",
            kafka_password=PASSWORD,
        )
        yield pipeline
        gate.shutdown()


def test_tls_and_sasl_reach_both_clients_and_no_log(gated, cli, jsonl):
    comments = jsonl({"id": "1", "text": "tea is good"})
    cli("publish", comments)
    worker = gated.start()
    gated.wait_until_committed(1)
    gated.assert_output_tells_of_all()
    assert worker.stop() == 0
    assert PASSWORD not in worker.path.read_text()

    gated.set(kafka_password="wrong horse", kafka_timeout_seconds=1)
    refusal = cli("publish", comments, code=1).output
    assert "SASL" in refusal
    assert "horse" not in refusal
    gated.set(kafka_key_password="wrong")
    assert "kafka_key_password" in cli("publish", comments, code=1).output
