import json
import threading
import time
from contextlib import suppress
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from .site import KEY, Reply, Site, iso

DEPTH = 6


class Bluesky(Site):
    """It also plays Jetstream: `emit` adds to `events`, and `drop_after` closes a connection after so many."""

    name = "bluesky"

    def __enter__(self):
        self.events, self.cursors, self.drop_after = [], [], None
        self._feed = serve(self._stream, "127.0.0.1", 0, close_timeout=0.1)
        threading.Thread(target=self._feed.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self._feed.shutdown()

    @property
    def settings(self):
        return {
            "bluesky_url": self.url,
            "bluesky_login_url": self.url,
            "bluesky_jetstream_url": f"ws://127.0.0.1:{self._feed.socket.getsockname()[1]}",
        }

    def account(self, post):
        return f"did:plc:writer{post.number}"

    def id(self, post):
        return f"at://{self.account(post)}/app.bsky.feed.post/{post.number}"

    def address(self, post):
        return f"https://bsky.app/profile/writer{post.number}.test/post/{post.number}"

    def emit(self, post, operation="create", **fields):
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": str(post.number)}
        commit |= {} if operation == "delete" else {"record": self._record(post) | fields}
        self.emit_raw(did=self.account(post), kind="commit", commit=commit)

    def emit_raw(self, **event):
        at = time.time_ns() // 1_000
        self.events.append((at, json.dumps({"time_us": at, **event})))

    def answer(self, request):
        query = request.query
        match request.path[1].rpartition(".")[2]:
            case "getFeed" | "getAuthorFeed":
                posts, cursor = self.listing(query.get("cursor"))
                return {"feed": [{"post": self._view(post)} for post in posts], "cursor": cursor}
            case "searchPosts":
                since = datetime.fromisoformat(query["since"]).timestamp() if "since" in query else 0
                posts, cursor = self.listing(query.get("cursor"), query["q"], since)
                return {"posts": list(map(self._view, posts)), "cursor": cursor}
            case "createSession" if json.loads(request.body) == {"identifier": "cook.test", "password": KEY}:
                return {"accessJwt": f"{KEY}{len(self.requests)}"}
            case "createSession":
                return Reply({"error": "AuthenticationRequired"}, 401)
            case "resolveHandle":
                return {"did": f"did:plc:{query['handle'].removesuffix('.test')}"}
            case "getPostThread" if post := self._find(query["uri"]):
                return {"thread": self._node(post, min(DEPTH, int(query.get("depth", 6)))) | self._above(post)}
            case "getPosts" if not all(uri.rpartition("/")[2].isdecimal() for uri in request.lists["uris"]):
                return Reply({"error": "InvalidRequest"}, 400)
            case "getPosts":
                return {"posts": [self._view(post) for uri in request.lists["uris"] if (post := self._find(uri))]}
            case "getProfiles":
                active = [self._view(post)["author"] for post in self.posts.values() if not post.hidden]
                return {"profiles": [profile for profile in active if profile["did"] in request.lists["actors"]]}
        return Reply({"error": "NotFound", "message": "Post not found"}, 400)

    def _find(self, uri):
        post = self.posts.get(int(uri.rpartition("/")[2]))
        return post if post and not (post.deleted or post.hidden) else None

    def _node(self, post, depth):
        replies = {"replies": [self._node(reply, depth - 1) for reply in post.shown]} if depth else {}
        return {"$type": "app.bsky.feed.defs#threadViewPost", "post": self._view(post), **replies}

    def _above(self, post):
        if not post.parent:
            return {}
        if not self._find(uri := self.id(post.parent)):
            return {"parent": {"$type": "app.bsky.feed.defs#notFoundPost", "uri": uri, "notFound": True}}
        return {"parent": self._node(post.parent, 0) | self._above(post.parent)}

    def _record(self, post):
        record = {"text": post.text, "createdAt": "1999-01-01T00:00:00Z"}
        if post.parent:
            record["reply"] = {"parent": {"uri": self.id(post.parent)}, "root": {"uri": self.id(post.root)}}
        return record

    def _view(self, post):
        return {
            "uri": self.id(post),
            "author": {"did": self.account(post), "labels": [{"val": "!no-unauthenticated"}] * post.private},
            "record": self._record(post),
            "replyCount": post.count,
            "likeCount": post.score,
            "indexedAt": iso(post.time),
        }

    def _stream(self, socket):
        cursor = int(parse_qs(urlsplit(socket.request.path).query)["cursor"][0])
        self.cursors.append(cursor)
        place, sent = 0, 0
        with suppress(ConnectionClosed):
            while not self._closing.wait(0.01):
                for at, message in self.events[place:]:
                    place += 1
                    if at >= cursor:
                        socket.send(message)
                        sent += 1
                    if sent == self.drop_after:
                        socket.close_socket()
                        return
                # Like the real feed, it is never quiet.
                now = time.time_ns() // 1_000
                if place == len(self.events):
                    socket.send(json.dumps({"did": "did:plc:other", "time_us": now, "kind": "identity"}))
