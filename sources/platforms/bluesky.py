"""Bluesky, through its public API. The `atproto` package would add a second HTTP policy for a few plain calls."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, Final
from urllib.parse import SplitResult

from ...core.batches import batched
from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from .bluesky_posts import POST, deletion, is_public, posts_above, removal, viewed_comment
from .jetstream import Jetstream
from .source import Batch, CutShortError, Query, Recall, Source, Thread, on_site, pages, unless_known
from .web import NotFoundError, RefusedError

_HOT: Final = "at://did:plc:z72i7hdynmk6r22z27h6tvur/app.bsky.feed.generator/whats-hot"
# The API allows 1,000 levels, whose JSON is too deep for Python to read. Further calls fetch the rest.
_LEVELS: Final = 100
_AT_ONCE: Final = 25


class Bluesky(Source):
    _token: str | None = None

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
        thread, posts, gone = Thread(), dict[str, Any](), list[Comment]()
        with thread.fetching():
            with unless_known(known):
                self._fill(posts, id_, thread)
            absent = [uri for uri in known if uri not in posts]
            posts |= self.posts(absent)
            gone = self._gone([uri for uri in absent if uri not in posts])
        for post in filter(is_public, posts.values()):
            thread.add("bluesky", post, viewed_comment)
        thread.note(len(posts) - len(thread.items), "left out: their authors hide from logged-out readers")
        thread.items += [removal(uri) for uri in known if uri in posts and not is_public(posts[uri])]
        thread.items += gone
        return thread

    def follow(self, query: Query, recall: Recall) -> Iterator[Batch] | None:
        if not query.search or query.community:
            return None
        return Jetstream(self.settings, query, recall, self.posts, self.profiles).batches()

    def posts(self, uris: Collection[str]) -> dict[str, Any]:
        """Those of these posts that Bluesky shows."""
        replies = (self._call("app.bsky.feed.getPosts", uris=some) for some in batched(uris, _AT_ONCE))
        return {post["uri"]: post for reply in replies for post in reply.get("posts") or []}

    def profiles(self, accounts: Collection[str]) -> dict[str, Any]:
        """Those of these accounts that Bluesky shows."""
        replies = (self._call("app.bsky.actor.getProfiles", actors=some) for some in batched(accounts, _AT_ONCE))
        return {profile["did"]: profile for reply in replies for profile in reply.get("profiles") or []}

    def _gone(self, unshown: list[str]) -> list[Comment]:
        """A paused or suspended account's posts are not shown either, and may come back."""
        active = self.profiles(sorted({uri.split("/")[2] for uri in unshown}))
        return [deletion(uri) if uri.split("/")[2] in active else removal(uri) for uri in unshown]

    def _search(self, query: Query, author: str | None) -> Iterator[str]:
        since, until = (time and f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in (query.since, query.until))
        params = {"q": query.search, "sort": "latest", "author": author, "since": since, "until": until}
        try:
            yield from (post["uri"] for post in self._listed("searchPosts", "posts", params))
        except RefusedError as error:
            if error.status not in (401, 403) or self.settings.bluesky_handle:
                raise
            raise ThreadtoneError(
                "Bluesky refused the search, or its next page, as it often does without a login.\n"
                "Set THREADTONE_BLUESKY_HANDLE and THREADTONE_BLUESKY_APP_PASSWORD, or add --watch --since 24h to find "
                "the words in its live feed."
            ) from None

    def _top(self, uri: str, posts: dict[str, Any]) -> dict[str, Any]:
        """The highest post above `uri` that can be reached, with its replies."""
        account, _, path = uri.removeprefix("at://").partition("/")
        node = self._node(f"at://{self._did(account)}/{path}", posts)
        for _ in range(self.settings.collect_thread_requests):
            top = node
            while "post" in (top.get("parent") or {}):
                top = top["parent"]
            if top is node:
                break
            node = self._node(top["post"]["uri"], posts)
        return node

    def _fill(self, posts: dict[str, Any], uri: str, thread: Thread) -> None:
        top = self._top(uri, posts)
        waiting, requests = deque([top]), 0
        if (record := top["post"].get("record", {})).get("reply"):
            thread.gaps.append("a parent is deleted or hidden")
            for root in posts_above(record)[-1:]:
                with suppress(NotFoundError):
                    waiting.append(self._node(root[0], posts))
        shown: dict[str, int] = {}
        while waiting:
            node = waiting.popleft()
            if (post := node["post"])["uri"] in shown:
                continue
            # At the last level that the server gives, a node has a count and no list.
            if post.get("replyCount") and "replies" not in node and requests < self.settings.collect_thread_requests:
                requests += 1
                with suppress(NotFoundError):
                    node = self._node(post["uri"], posts)
            waiting += (replies := _replies(node))
            shown[post["uri"]] = len(replies)
        missing = sum(max(0, (posts[uri].get("replyCount") or 0) - count) for uri, count in shown.items())
        thread.note(missing, "more counted than the API gave")

    def _node(self, uri: str, posts: dict[str, Any]) -> dict[str, Any]:
        """Each post of the reply is added to `posts` at once, since the next request may fail."""
        node = self._call("app.bsky.feed.getPostThread", uri=uri, depth=_LEVELS, parentHeight=_LEVELS).get("thread")
        if not node or "post" not in node:
            raise NotFoundError(f"Bluesky does not show {uri}. It is gone, blocked or misspelt.")
        above, below = node, deque([node])
        while "post" in (above := above.get("parent") or {}):
            posts.setdefault(above["post"]["uri"], above["post"])
        while below:
            each = below.popleft()
            posts[each["post"]["uri"]] = each["post"]
            below += _replies(each)
        return node

    def _did(self, account: str) -> str:
        if account.startswith("did:"):
            return account
        return self._call("com.atproto.identity.resolveHandle", handle=account)["did"]

    def _listed(self, method: str, key: str, params: Mapping[str, Any]) -> Iterator[Any]:
        call = self._call_logged_in if method == "searchPosts" and self.settings.bluesky_handle else self._call
        withheld, given = 0, 0

        def fetch(cursor: str | None) -> tuple[list[Any], str | None]:
            nonlocal withheld, given
            reply = call(f"app.bsky.feed.{method}", **params, limit=100, cursor=cursor)
            given += len(records := reply.get(key) or [])
            withheld = (reply.get("hitsTotal") or 0) - given
            return records, reply.get("cursor")

        yield from pages(fetch)
        if withheld > 0:
            raise CutShortError(f"the list ends early: {withheld:,} more hits counted than the API gave")

    def _call(self, method: str, **params: Any) -> dict[str, Any]:
        return self.web.get(f"{self.settings.bluesky_url}/xrpc/{method}", params) or {}

    def _call_logged_in(self, method: str, **params: Any) -> dict[str, Any]:
        """The account's own server passes the call on. Its tokens last for a few hours."""
        address, is_new = f"{self.settings.bluesky_login_url}/xrpc/{method}", not self._token
        self._token = self._token or self._log_in()
        try:
            return self.web.get(address, params, {"Authorization": f"Bearer {self._token}"}) or {}
        except RefusedError as error:
            if is_new or not (error.status == 401 or error.reason in ("ExpiredToken", "InvalidToken")):
                raise
        self._token = None
        return self._call_logged_in(method, **params)

    def _log_in(self) -> str:
        settings, password = self.settings, self.settings.bluesky_app_password
        address = f"{settings.bluesky_login_url}/xrpc/com.atproto.server.createSession"
        login = {
            "identifier": str(settings.bluesky_handle).lstrip("@"),
            "password": password and password.get_secret_value(),
        }
        try:
            return str(self.web.send("POST", address, json=login).json()["accessJwt"])
        except RefusedError as error:
            raise ThreadtoneError(
                f"Bluesky refused the login ({error.reason or error.status}). Check THREADTONE_BLUESKY_HANDLE, "
                "THREADTONE_BLUESKY_APP_PASSWORD and, for an account on another server, THREADTONE_BLUESKY_LOGIN_URL."
            ) from None


def _replies(node: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [reply for reply in node.get("replies") or [] if reply and "post" in reply]
