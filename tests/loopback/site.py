"""The forum, the HTTP server, and the faults that it can play."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

KEY = "SECRETkeyOFtheTESTS"
PAGE = 3


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(eq=False)
class Post:
    number: int
    text: str
    parent: "Post | None"
    time: float
    edited: float | None = None
    deleted: bool = False
    removed: bool = False
    """By a moderator, or with its suspended account."""
    hidden: bool = False
    """Left out of its tree, though not deleted."""
    private: bool = False
    """Its author opts out of being shown."""
    arrived: float | None = None
    """When it reached this server from another, if that was later."""
    score: int = 1
    replies: list = field(default_factory=list)

    @property
    def root(self):
        return self.parent.root if self.parent else self

    @property
    def shown(self):
        return [reply for reply in self.replies if not (reply.deleted or reply.hidden)]

    @property
    def placed(self):
        """Where a deleted reply stays in its tree for as long as it has replies."""
        return [reply for reply in self.replies if not reply.hidden and (reply.replies or not reply.deleted)]

    @property
    def count(self):
        return sum(not reply.deleted for reply in self.replies)

    @property
    def total(self):
        return sum((not reply.deleted) + reply.total for reply in self.replies)

    def edit(self, text):
        self.text, self.edited = text, time.time()


def iso(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Site:
    """`faults` are played first, one a request: a Reply, "drop", "cut" or "hang". So is `broken`, for ever.

    `canned` answers each request whose address holds its key.
    """

    def __init__(self):
        self.posts, self.requests, self.faults, self.broken, self.canned = {}, [], deque(), None, {}
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self):
        """Point this platform here, and wait for nothing."""
        settings = {"collect_requests_per_second": "10000", "collect_retry_seconds": "0.005", **self.settings}
        return {f"THREADTONE_{name.upper()}": value for name, value in settings.items()}

    def add(self, text, parent=None, *, age=0):
        post = Post(len(self.posts) + 1, text, parent, int(time.time()) - age)
        self.posts[post.number] = post
        if parent:
            parent.replies.append(post)
        return post

    def listing(self, start, words=None, since=0):
        """A page of the hot list or of a search, and where the next one starts."""
        found = [post for post in self.posts.values() if not (post.parent or post.deleted or post.hidden)]
        if words:
            found = [post for post in found if words in post.text and post.time >= since]
            found.sort(key=lambda post: -post.time)
        return page_of(found, start)


def page_of(found, start):
    start = int(start or 0)
    return found[start : start + PAGE], str(start + PAGE) if start + PAGE < len(found) else None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, url = self.server.site, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        lists = parse_qs(url.query)
        request = SimpleNamespace(
            address=self.path,
            path=list(map(unquote, url.path.strip("/").split("/"))),
            query={name: values[0] for name, values in lists.items()},
            lists=lists,
            body=body,
            headers=self.headers,
            time=time.monotonic(),
        )
        site.requests.append(request)
        canned = [reply for part, reply in site.canned.items() if part in self.path]
        reply = site.faults.popleft() if site.faults else site.broken or (canned[0] if canned else site.answer(request))
        if reply == "hang":
            site._closing.wait(2)
        if reply in ("hang", "drop"):
            return
        self._send(reply if isinstance(reply, Reply) else Reply(reply), cut=reply == "cut")

    do_POST = do_GET

    def _send(self, reply, cut):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(body) + cut, **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
