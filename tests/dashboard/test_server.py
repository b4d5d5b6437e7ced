import json
import re
import signal
import subprocess
import sys

import httpx
import pytest

from threadtone.dashboard.analyzing import MAX_TEXTS
from threadtone.dashboard.guard import MAX_REQUEST_BYTES

from fake import POISON

on_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


@on_sqlite
def test_a_batch_is_analysed_in_order_and_nothing_is_stored(client, model, rows):
    texts = [{"id": 7, "text": "👩 tea is good", "parent": "Well?"}, POISON, "", "\ud83d is odd"]
    body = json.dumps({"texts": texts})
    first, failed, empty, odd = client.post(
        "/api/analyze", content=body, headers={"Content-Type": "application/json"}
    ).json()["results"]
    assert (first["id"], first["opinions"][0]["target"]) == (7, {"start": 2, "end": 5, "text": "tea"})
    assert ("poisoned" in failed["error"], empty["opinions"], odd["opinions"][0]["about"]) == (True, [], "\ufffd")
    assert (model.seen[0].parent, rows("SELECT * FROM comments")) == ("Well?", [])


@on_sqlite
def test_a_body_in_the_wrong_shape_is_explained(client):
    for body, message in (("{", "Send a JSON"), ("[]", "Send a JSON"), ('{"texts": [{}]}', "text"), ("[" * 99_999, "")):
        response = client.post("/api/analyze", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422)
        assert message in response.json()["error"]


@on_sqlite
def test_requests_past_a_limit_get_413(client):
    large = b" " * (MAX_REQUEST_BYTES + 1)
    for body in ({"json": {"texts": ["x"] * (MAX_TEXTS + 1)}}, {"content": large}, {"content": iter([large])}):
        assert client.post("/api/analyze", **body).status_code == 413


@on_sqlite
def test_other_names_and_other_sites_are_refused(client, rows):
    def declare(**headers):
        return client.post("/subjects/save", json={"name": "Tea"}, headers=headers).status_code

    assert [declare(Host=host) for host in ("other.test", "127.0.0.1.other.test", "[")] == [400] * 3
    assert [declare(Origin=origin) for origin in ("http://other.test", "null", "http://127.0.0.1:1")] == [403] * 3
    assert rows("SELECT name FROM subjects") == []
    assert declare(Host="localhost:9", Origin="http://localhost:9") == 200


@on_sqlite
def test_a_password_guards_every_route(serve):
    client = serve(password="sésame", names=["mood.test"])
    for path in ("/", "/static/page.js", "/threads"):
        assert [client.get(path, auth=auth).status_code for auth in (None, ("a", "b"), ("a", "sésame"))] == [
            401,
            401,
            200,
        ]
    assert client.get("/", headers={"Authorization": "Basic a"}).status_code == 401
    assert client.get("/", auth=("", "sésame"), headers={"Host": "mood.test"}).status_code == 200


def test_no_other_address_is_served_without_a_password(cli):
    assert "THREADTONE_DASHBOARD_PASSWORD" in cli("dashboard", "--host", "0.0.0.0", code=1).stderr


def test_a_port_in_use_is_explained(cli, closed_port):
    assert "Choose another" in cli("dashboard", "--port", closed_port, code=1).stderr


def test_the_command_serves_until_it_is_interrupted(root):
    command = [sys.executable, root / "tests" / "fake.py", "dashboard", "--port", "0"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            answer = httpx.post(f"{address}api/analyze", json={"texts": ["tea is good"]}, trust_env=False, timeout=60)
        finally:
            server.send_signal(signal.SIGINT)
        assert answer.json()["results"][0]["opinions"][0]["about"] == "tea"
        assert (server.communicate(timeout=30)[1], server.returncode) == ("", 0)
