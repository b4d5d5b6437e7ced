"""Bluesky, through its public API. The `atproto` package would add a second HTTP policy for six plain calls."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, Final
from urllib.parse import SplitResult

from ...core.batches import batched
from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from .bluesky_posts import POST, deletion, is_public, removal, viewed_comment
from .jetstream import Jetstream
from .source import Batch, Query, Recall, Source, Thread, on_site, pages
from .web import NotFoundError, RefusedError

_HOT: Final = "at://did:plc:z72i7hdynmk6r22z27h6tvur/app.bsky.feed.generator/whats-hot"
# The API allows 1,000 levels, whose JSON is too deep for Python to read. Further calls fetch the rest.
_LEVELS: Final = 100
_AT_ONCE: Final = 25


class Bluesky(Source):
    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        page = re.fullmatch(r"/profile/([^/]+)(?:/(post|feed)/([^/]+))?/?", url.path)
        if not page or not on_site(url, "bsky.app"):
            return None
        if page[2] == "post":
            return Query(thread=f"at://{page[1]}/{POST}/{page[3]}")
        return Query(community=f"{page[1]}/feed/{page[3]}" if page[2] else page[1])

    def threads(self, query: Query) -> Iterator[str]:
        account, _, feed = (query.community or "").removeprefix("@").partition("/feed/")
        if query.search:
            if feed:
                raise ThreadtoneError("Bluesky cannot search a feed. Leave out the feed or the search.")
            return self._search(query, account or None)
        if feed:
            method, params = "getFeed", {"feed": f"at://{self._did(account)}/app.bsky.feed.generator/{feed}"}
        else:
            method, params = ("getAuthorFeed", {"actor": account}) if account else ("getFeed", {"feed": _HOT})
        return (entry["post"]["uri"] for entry in self._listed(method, "feed", params))

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        thread, posts = Thread(), dict[str, Any]()
        try:
            posts = self._tree(self._top(id_), thread)
        except NotFoundError:
            if not known:
                raise
        absent = [uri for uri in known if uri not in posts]
        posts |= self.posts(absent)
        for post in filter(is_public, posts.values()):
            thread.add("bluesky", post, viewed_comment)
        thread.note(len(posts) - len(thread.items), "left out: their authors hide from logged-out readers")
        thread.items += [removal(uri) for uri in known if uri in posts and not is_public(posts[uri])]
        thread.items += self._gone([uri for uri in absent if uri not in posts])
        return thread

    def follow(self, query: Query, recall: Recall) -> Iterator[Batch] | None:
        if not query.search or query.community:
            return None
        return Jetstream(self.settings, query, recall, self.posts).batches()

    def posts(self, uris: Collection[str]) -> dict[str, Any]:
        """Those of these posts that Bluesky shows."""
        replies = (self._call("app.bsky.feed.getPosts", uris=some) for some in batched(uris, _AT_ONCE))
        return {post["uri"]: post for reply in replies for post in reply.get("posts") or []}

    def _gone(self, unshown: list[str]) -> list[Comment]:
        """A paused or suspended account's posts are not shown either, and may come back."""
        accounts = sorted({uri.split("/")[2] for uri in unshown})
        replies = (self._call("app.bsky.actor.getProfiles", actors=some) for some in batched(accounts, _AT_ONCE))
        active = {profile["did"] for reply in replies for profile in reply.get("profiles") or []}
        return [deletion(uri) if uri.split("/")[2] in active else removal(uri) for uri in unshown]

    def _search(self, query: Query, author: str | None) -> Iterator[str]:
        since, until = (time and f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in (query.since, query.until))
        params = {"q": query.search, "sort": "latest", "author": author, "since": since, "until": until}
        try:
            yield from (post["uri"] for post in self._listed("searchPosts", "posts", params))
        except RefusedError as error:
            if error.status not in (401, 403):
                raise
            raise ThreadtoneError(
                "Bluesky refused the search, or its next page, as it often does without a login.\n"
                "Add --watch --since 24h to find the words in its live feed."
            ) from None

    def _top(self, uri: str) -> dict[str, Any]:
        """The highest post above `uri` that can be reached, with its replies."""
        account, _, path = uri.removeprefix("at://").partition("/")
        node = self._node(f"at://{self._did(account)}/{path}")
        for _ in range(self.settings.collect_thread_requests):
            top = node
            while "post" in (top.get("parent") or {}):
                top = top["parent"]
            if top is node:
                break
            node = self._node(top["post"]["uri"])
        return node

    def _tree(self, top: dict[str, Any], thread: Thread) -> dict[str, Any]:
        posts: dict[str, Any] = {}
        waiting, requests = deque([top]), 0
        if reply := top["post"].get("record", {}).get("reply"):
            thread.gaps.append("a parent is deleted or hidden")
            with suppress(NotFoundError):
                waiting.append(self._node(reply["root"]["uri"]))
        shown = Counter[str]()
        while waiting:
            node = waiting.popleft()
            if not (post := node.get("post")) or post["uri"] in posts:
                continue
            posts[post["uri"]] = post
            # At the last level that the server gives, a node has a count and no list.
            if post.get("replyCount") and "replies" not in node and requests < self.settings.collect_thread_requests:
                requests += 1
                with suppress(NotFoundError):
                    node = self._node(post["uri"])
            replies = [reply for reply in node.get("replies") or [] if reply and "post" in reply]
            shown[post["uri"]] = len(replies)
            waiting += replies
        missing = sum(max(0, (post.get("replyCount") or 0) - shown[uri]) for uri, post in posts.items())
        thread.note(missing, "more counted than the API gave")
        return posts

    def _node(self, uri: str) -> dict[str, Any]:
        node = self._call("app.bsky.feed.getPostThread", uri=uri, depth=_LEVELS, parentHeight=_LEVELS).get("thread")
        if not node or "post" not in node:
            raise NotFoundError(f"Bluesky does not show {uri}. It is gone, blocked or misspelt.")
        return node

    def _did(self, account: str) -> str:
        if account.startswith("did:"):
            return account
        return self._call("com.atproto.identity.resolveHandle", handle=account)["did"]

    def _listed(self, method: str, key: str, params: Mapping[str, Any]) -> Iterator[Any]:
        def fetch(cursor: str | None) -> tuple[list[Any], str | None]:
            reply = self._call(f"app.bsky.feed.{method}", **params, limit=100, cursor=cursor)
            return reply.get(key) or [], reply.get("cursor")

        return pages(fetch)

    def _call(self, method: str, **params: Any) -> dict[str, Any]:
        return self.web.get(f"{self.settings.bluesky_url}/xrpc/{method}", params) or {}
