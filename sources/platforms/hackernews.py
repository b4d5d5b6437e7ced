"""Hacker News. Algolia gives a tree in one call; only Firebase says what is deleted."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Final
from urllib.parse import SplitResult, parse_qs

from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from ...core.markup import html_to_text
from .source import Query, Source, Thread, on_site, pages
from .web import NotFoundError

_COMMUNITIES: Final = {"ask": "ask_hn", "show": "show_hn", "new": "story"}
_REMOVED: Final = ("[dead]", "[flagged]")
_PLACEHOLDERS: Final = ("[delayed]", "[deleted]", *_REMOVED)


class HackerNews(Source):
    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        id_ = parse_qs(url.query).get("id", [""])[0]
        return Query(thread=id_) if on_site(url, "news.ycombinator.com") and id_.isdecimal() else None

    def newest_first(self, query: Query) -> bool:
        return bool(query.search or query.community)

    def threads(self, query: Query) -> Iterator[str]:
        if query.community and query.community.lower() not in _COMMUNITIES:
            raise ThreadtoneError(f"Hacker News has no {query.community}. Name one of: {', '.join(_COMMUNITIES)}.")
        path, params = "search", {"tags": "front_page"}
        if self.newest_first(query):
            path, params = "search_by_date", {"tags": _COMMUNITIES.get(str(query.community).lower(), "(story,comment)")}
            params |= {"query": query.search, "typoTolerance": "false"} if query.search else {}
            bounds = ((">=", query.since), ("<", query.until))
            if period := ",".join(f"created_at_i{sign}{time.timestamp():.0f}" for sign, time in bounds if time):
                params["numericFilters"] = period

        def fetch(page: int | None) -> tuple[list[Any], int | None]:
            paging = {"page": page or 0, "hitsPerPage": 100}
            reply = self.web.get(f"{self.settings.hackernews_url}/{path}", params | paging) or {}
            following = (page or 0) + 1
            return reply.get("hits") or [], following if following < (reply.get("nbPages") or 0) else None

        return (str(hit.get("story_id") or hit["objectID"]) for hit in pages(fetch))

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        story = self._story(id_)
        story_id = str(story["id"])
        items = self._indexed(story_id)
        # Algolia lags, and a new story is not in it at all.
        waiting = deque(map(str, [] if items else story.get("kids") or []))
        waiting += [key for key, item in items.items() if key != story_id and not _text(item)]
        waiting += [key for key in known if key not in items and key != story_id]
        items[story_id], asked = story, {story_id}
        while waiting and len(asked) <= self.settings.collect_thread_requests:
            if (key := waiting.popleft()) not in asked:
                asked.add(key)
                if item := self._item(key):
                    items[key] = item
                    waiting += [str(kid) for kid in item.get("kids") or [] if str(kid) not in items]

        thread = Thread()
        for item in items.values():
            if item.get("deleted") or _is_removed(item) or item.get("title") or _text(item):
                thread.add("hackernews", item, lambda item: _comment(item, story_id))
        thread.note(len(items) - len(thread.items), "not shown yet")
        thread.note((story.get("descendants") or 0) - (len(items) - 1), "more counted than the API gave")
        return thread

    def _story(self, id_: str) -> dict[str, Any]:
        item, passed = self._item(id_), set()
        while item and item.get("parent") and item["parent"] not in passed:
            passed.add(item["parent"])
            item = self._item(item["parent"])
        # Firebase may answer null for an item that exists.
        if not item and (item := self._indexed(id_).get(id_)) and str(item.get("story_id") or id_) != id_:
            item = self._indexed(str(item["story_id"])).get(str(item["story_id"]))
        if not item:
            raise NotFoundError(f"Hacker News has no item {id_}. Check the address.")
        return item

    def _item(self, id_: object) -> dict[str, Any] | None:
        with suppress(NotFoundError):
            return self.web.get(f"{self.settings.hackernews_firebase_url}/item/{id_}.json")
        return None

    def _indexed(self, id_: str) -> dict[str, dict[str, Any]]:
        items, waiting = {}, deque[Any]()
        with suppress(NotFoundError):
            waiting.append(self.web.get(f"{self.settings.hackernews_url}/items/{id_}"))
        while waiting:
            if item := waiting.popleft():
                waiting += item.pop("children", None) or []
                items[str(item["id"])] = item
        return items


def _text(item: Mapping[str, Any]) -> str:
    return "" if _bare_text(item) in _PLACEHOLDERS else item.get("text") or ""


def _is_removed(item: Mapping[str, Any]) -> bool:
    return bool(item.get("dead")) or _bare_text(item) in _REMOVED


def _bare_text(item: Mapping[str, Any]) -> str:
    return str(item.get("text")).removeprefix("<p>").removesuffix("</p>")


def _comment(item: Mapping[str, Any], story_id: str) -> Comment:
    """Read an item in either API's shape."""
    title = html_to_text((item.get("title") or "").replace("<", "&lt;"))
    return Comment(
        platform="hackernews",
        id=item["id"],
        thread_id=story_id,
        parent_id=item.get("parent") or item.get("parent_id"),
        title=title,
        text=f"{title}\n\n{html_to_text(_text(item))}".strip(),
        author=item.get("by") or item.get("author"),
        score=item.get("score", item.get("points")),
        url=f"https://news.ycombinator.com/item?id={item['id']}",
        created_at=item.get("time") or item.get("created_at_i") or item.get("created_at"),
        deleted=bool(item.get("deleted")),
        removed=_is_removed(item),
    )
