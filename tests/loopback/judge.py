"""A scripted judge, with OpenAI's chat API."""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIDES = {"+": "positive", "-": "negative", "0": "neutral"}


def completion(answer, **choice):
    message = {"role": "assistant", "content": answer if isinstance(answer, str | None) else json.dumps(answer)}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return {"model": "served", "choices": [{"finish_reason": "stop", "message": message} | choice], "usage": usage}


def asked_in(body):
    """The text of each comment that a request asks about, by its id."""
    threads = json.loads(body["messages"][1]["content"]).get("threads", ())
    return {each["id"]: each["text"] for thread in threads for each in thread["comments"] if "id" in each}


def stances_in(text):
    """`[Brewlark - price]` is against Brewlark, for its price."""
    return [
        {"subject": name, "stance": SIDES[side], "praised": [], "blamed": []}
        | {"praised" if side == "+" else "blamed": topics.split()}
        for name, side, topics in re.findall(r"\[(\w+) ([-+0])([^]]*)]", text)
    ]


class Judge(ThreadingHTTPServer):
    """`faults` are played first, one a request: (status, body, headers), "hang", or a function of the usual answer."""

    KEY = "sk-SECRETofTHEtests"
    completion, asked_in = staticmethod(completion), staticmethod(asked_in)

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.headers, self.faults, self.read = [], [], deque(), stances_in
        self.proposals = {"names": [], "topics": []}
        self.released, self.hanging = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        """All that it was asked about, in order."""
        return [text for body in self.requests for text in asked_in(body).values()]

    def answer(self, body):
        return {id_: self.read(text) for id_, text in asked_in(body).items()} or self.proposals


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        judge, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        judge.requests.append(body)
        judge.headers.append(self.headers)
        fault = judge.faults.popleft() if judge.faults else completion
        if fault == "hang":
            judge.hanging.set()
            judge.released.wait(60)
            fault = completion
        status, reply, headers = fault if isinstance(fault, tuple) else (200, fault(judge.answer(body)), {})
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
