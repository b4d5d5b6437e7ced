"""A model whose verdicts the test spells out, and a webhook on loopback."""

import json
import re
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread

import pytest

from threadtone import Analysis, Comment, Opinion, Span


class ScriptedModel:
    """`X is good`, `X is bad`, `X is slow` and, sarcastically, `X is lovely`."""

    version = "scripted"

    def pipe(self, passages):
        for passage in passages:
            opinions = [
                Opinion(
                    Span(*match.span(2), match[2]),
                    "positive" if match[2] in ("good", "lovely") else "negative",
                    "positive" if match[2] == "good" else "negative",
                    about=match[1],
                    confidence=0.75,
                    topic=match[2],
                )
                for match in re.finditer(r"(\S{1,40}) is (good|bad|slow|lovely)", passage.text)
            ]
            yield Analysis(tuple(opinions), subtext=0.25, sarcasm=0.9 if "lovely" in passage.text else 0.1)


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def post(step):
    """`post(time, 3, "Brewlark is bad")` stores that from three new authors, in the seconds before `time`."""
    numbers = count()

    def store(time, authors, text, **fields):
        comments = []
        for second in range(1, authors + 1):
            number, written = next(numbers), time and time - timedelta(seconds=second)
            usual = {"id": f"c{number}", "platform": "forum", "author": f"a{number}", "thread_id": "kettles"}
            comments.append(Comment(**usual | fields, text=text, created_at=written))
        step.process(comments)
        return comments

    return store


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (down := self.path in self.server.down):
            self.server.received.append(body | {"path": self.path})
        self.send_response(500 if down else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    """`hook.received` lists what came to `hook.url`. A path in `hook.down` fails."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.received, server.down, server.url = [], set(), f"json://127.0.0.1:{server.server_port}/hook"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
