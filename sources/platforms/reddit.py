"""Reddit. PRAW logs in and makes the calls; its objects are not used, since reading one may fetch again."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Final
from urllib.parse import SplitResult
from xml.sax.saxutils import escape

from ...core.batches import batched
from ...core.comments import Comment, comment_from
from ...core.errors import ThreadtoneError
from ...core.settings.sources import SourceSettings
from ..reddit import post_text, reddit_place, reddit_words
from .bridge import session_on, unwrapped
from .source import CutShortError, Query, Source, Thread, on_site, pages, unless_known
from .web import USER_AGENT, NotFoundError, RefusedError, Web

_AT_ONCE: Final = 100
# Reddit ends a search at about 250 posts, counted before hidden ones are taken out.
_MAY_BE_CUT: Final = 200
_THE_AUTHOR: Final = ("deleted", "author")


class Reddit(Source):
    def __init__(self, settings: SourceSettings, web: Web) -> None:
        super().__init__(settings, web)
        if not (settings.reddit_client_id and settings.reddit_client_secret):
            raise ThreadtoneError(
                "Reddit needs an app that it has approved (reddit.com/prefs/apps).\n"
                "Set THREADTONE_REDDIT_CLIENT_ID and THREADTONE_REDDIT_CLIENT_SECRET."
            )
        self._app: dict[str, Any] = {
            "client_id": settings.reddit_client_id.get_secret_value(),
            "client_secret": settings.reddit_client_secret.get_secret_value(),
        }
        self._client = self._new_client()

    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        if on_site(url, "reddit.com"):
            if post := re.search(r"/(?:comments|gallery)/([a-z0-9]+)", url.path):
                return Query(thread=f"t3_{post[1]}")
            community = re.fullmatch(r"/r/([\w+]+)(?:/hot)?/?", url.path)
            return community and Query(community=community[1])
        post = re.fullmatch(r"/([a-z0-9]+)/?", url.path)
        return Query(thread=f"t3_{post[1]}") if post and url.hostname == "redd.it" else None

    def threads(self, query: Query) -> Iterator[str]:
        community = (query.community or "all").strip("/").removeprefix("r/")
        if not re.fullmatch(r"[\w+]+", community):
            raise ThreadtoneError(f"{community} is no subreddit's name. Write it as in reddit/LocalLLaMA.")
        path = f"r/{community}/{'search' if query.search else 'hot'}"
        params: dict[str, Any] = {"q": query.search, "sort": "new", "restrict_sr": "on"} if query.search else {}

        def fetch(after: str | None) -> tuple[list[Any], str | None]:
            listing = self._get(path, **params, limit=_AT_ONCE, after=after)
            return _children(listing), listing and listing["data"].get("after")

        listed = too_new = 0
        for post in (child["data"] for child in pages(fetch)):
            listed, written = listed + 1, datetime.fromtimestamp(post["created_utc"], UTC)
            if query.search and query.since and written < query.since:
                return
            if query.until and written >= query.until:
                too_new += 1
            else:
                yield f"t3_{post['id']}"
        if listed >= _MAY_BE_CUT or (too_new and (too_new == listed or not query.search)):
            passed = f", {too_new:,} of them newer than --until" if too_new else ""
            raise CutShortError(
                f"Reddit ended the list after {listed:,} posts{passed}, and cannot be asked for older ones"
            )

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        thread, records = Thread(), dict[str, Any]()
        with thread.fetching():
            with unless_known(known):
                self._fill(records, id_.removeprefix("t3_"), thread)
            # A deleted comment with no replies leaves the tree, and is `[deleted]` only when asked for by name.
            names = (key if key.startswith("t3_") else f"t1_{key}" for key in known)
            for absent in batched([name for name in names if name not in records], _AT_ONCE):
                found = _children(self._get("api/info", id=",".join(absent)))
                records |= {_name(thing): thing["data"] for thing in found}
        for record in records.values():
            thread.add("reddit", record, _comment)
        return thread

    def _fill(self, records: dict[str, Any], post: str, thread: Thread) -> None:
        waiting = deque(self._page(f"comments/{post}"))
        if not waiting:
            raise NotFoundError(f"Reddit does not show post {post}. Check the address.")
        folded, deeper, asked = list[str](), list[str](), set[str]()
        for requests_left in range(self.settings.collect_thread_requests, -1, -1):
            while waiting:
                thing = waiting.popleft()
                data = thing["data"]
                if thing["kind"] != "more":
                    waiting += _children(data.pop("replies", None))
                    records[_name(thing)] = data
                else:
                    # With no children, it is "continue this thread".
                    new = [key for key in data.get("children") or [data["parent_id"]] if key not in asked]
                    asked.update(new)
                    (folded if data.get("children") else deeper).extend(new)
            if folded and requests_left:
                some, folded = ",".join(folded[:_AT_ONCE]), folded[_AT_ONCE:]
                reply = self._get("api/morechildren", link_id=f"t3_{post}", children=some, api_type="json")
                waiting += reply["json"].get("data", {}).get("things") or [] if reply else []
            elif deeper and requests_left:
                with suppress(NotFoundError):
                    waiting += self._page(f"comments/{post}/_/{deeper.pop().removeprefix('t1_')}")
            else:
                break
        thread.note(len(folded) + len(deeper), "branches not fetched: raise collect_thread_requests")
        if not (folded or deeper):
            counted = records.get(f"t3_{post}", {}).get("num_comments") or 0
            thread.note(counted - (len(records) - 1), "more counted than the API gave")

    def _page(self, path: str) -> list[Any]:
        return [thing for listing in self._get(path, limit=500) or [] for thing in _children(listing)]

    def _new_client(self) -> Any:
        """It logs in at its first request."""
        import praw

        client = praw.Reddit(
            **self._app,
            user_agent=self.settings.reddit_user_agent or f"python:{USER_AGENT.replace('/', ':v')}",
            oauth_url=self.settings.reddit_url,
            reddit_url=self.settings.reddit_login_url,
            check_for_updates=False,
            requestor_kwargs={"session": session_on(self.web)},
        )
        client.read_only = True
        return client

    def _get(self, path: str, *, renewed: bool = False, **params: Any) -> Any:
        from prawcore import PrawcoreException

        try:
            with unwrapped(PrawcoreException, "Reddit"):
                return self._client.request(method="GET", path=path, params=params)
        except RefusedError as error:
            # Reddit may end a token before its time. PRAW would renew it, but the bridge raises before PRAW sees why.
            if error.status == 401 and not renewed:
                self._client = self._new_client()
                return self._get(path, renewed=True, **params)
            if error.status == 302:
                raise NotFoundError(f"Reddit has no {path.rpartition('/')[0]}. Check the spelling.") from None
            raise


def _children(listing: Any) -> list[Any]:
    """`replies` is a listing or an empty string."""
    return (listing and listing["data"].get("children")) or []


def _name(thing: Mapping[str, Any]) -> str:
    return f"{thing['kind']}_{thing['data']['id']}"


def _comment(record: Mapping[str, Any]) -> Comment:
    is_post, edited, taken_by = "selftext" in record, record.get("edited"), record.get("removed_by_category")
    fields = {
        "platform": "reddit",
        "id": record.get("id"),
        "thread_id": record.get("id" if is_post else "link_id"),
        "parent_id": record.get("parent_id"),
        # PRAW asks for raw text, and `reddit_words` expects it escaped, as dumps have it.
        "title": escape(record["title"]) if is_post else None,
        "text": escape((record["selftext"] or "") if is_post else record["body"]),
        "community": record.get("subreddit"),
        "author": record.get("author"),
        "score": record.get("score"),
        "url": record.get("permalink"),
        "created_at": record.get("created_utc"),
        # Old comments say only `true`.
        "edited_at": record.get("created_utc") if edited is True else edited or None,
        # A link has no text for a placeholder to replace.
        "deleted": taken_by in _THE_AUTHOR,
        "removed": taken_by not in (None, *_THE_AUTHOR),
    }
    fields |= reddit_place(fields) | reddit_words(fields)
    return comment_from(fields | {"text": post_text(fields["title"], fields["text"])} if is_post else fields)
