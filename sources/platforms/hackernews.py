"""Hacker News. Algolia gives a tree in one call; only Firebase says what is deleted."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Final
from urllib.parse import SplitResult, parse_qs

from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from ...core.markup import html_to_text
from .keywords import whole_word
from .source import CutShortError, Query, Source, Thread, on_site, pages
from .web import NotFoundError

_COMMUNITIES: Final = {"ask": "ask_hn", "show": "show_hn", "new": "story"}
_SEARCHED: Final = ("title", "story_text", "comment_text", "url")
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
        return (str(hit.get("story_id") or hit["objectID"]) for hit in self._hits(query))

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        story = self._story(id_)
        story_id = str(story["id"])
        thread, items = Thread(), {story_id: story}
        with thread.fetching():
            indexed = self._indexed(story_id)
            items |= indexed | items
            # Algolia lags, and a new story is not in it at all.
            waiting = deque(map(str, [] if indexed else story.get("kids") or []))
            waiting += [key for key, item in items.items() if not _text(item)]
            waiting += [key for key in known if key not in items]
            asked = {story_id}
            while waiting and len(asked) <= self.settings.collect_thread_requests:
                if (key := waiting.popleft()) not in asked:
                    asked.add(key)
                    if item := self._item(key):
                        items[key] = item
                        waiting += [str(kid) for kid in item.get("kids") or [] if str(kid) not in items]
            thread.note(len({*waiting} - asked), "not fetched: raise collect_thread_requests")
            thread.note((story.get("descendants") or 0) - (len(items) - 1), "more counted than the API gave")
        for item in items.values():
            if item.get("deleted") or _is_removed(item) or item.get("title") or _text(item):
                thread.add("hackernews", item, lambda item: _comment(item, story_id))
        thread.note(len(items) - len(thread.items), "not shown yet")
        return thread

    def _hits(self, query: Query) -> Iterator[Any]:
        """Algolia gives 1,000 hits for one question, so the next one asks for those that are no newer than the last."""
        by_date = self.newest_first(query)
        address = f"{self.settings.hackernews_url}/{'search_by_date' if by_date else 'search'}"
        params = {
            "tags": _COMMUNITIES.get(str(query.community).lower(), "(story,comment)") if by_date else "front_page"
        }
        if query.search:
            params |= {"query": query.search, "typoTolerance": "false", "queryType": "prefixNone"}
            params["restrictSearchableAttributes"] = ",".join(_SEARCHED)
        since, until = (round(time.timestamp()) if time and by_date else None for time in (query.since, query.until))
        withheld = 0

        def fetch(cursor: tuple[int, int, int | None] | None) -> tuple[list[Any], Any]:
            nonlocal withheld
            page, given, before = cursor or (0, 0, until)
            period = ",".join(f"created_at_i{sign}{time}" for sign, time in ((">=", since), ("<", before)) if time)
            reply = self.web.get(address, params | {"numericFilters": period or None, "page": page, "hitsPerPage": 100})
            hits = [hit for hit in (reply or {}).get("hits") or [] if hit]
            wanted, given = [hit for hit in hits if not _is_stray(hit, query.search or "")], given + len(hits)
            if reply and page + 1 < (reply.get("nbPages") or 0):
                return wanted, (page + 1, given, before)
            rest = ((reply or {}).get("nbHits") or 0) - given
            oldest = by_date and hits and hits[-1].get("created_at_i")
            if rest > 0 and oldest and oldest + 1 != before:
                return wanted, (0, 0, oldest + 1)
            withheld = rest
            return wanted, None

        yield from pages(fetch)
        if withheld > 0:
            raise CutShortError(f"the list ends early: {withheld:,} more hits counted than the API gave")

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


def _is_stray(hit: Mapping[str, Any], search: str) -> bool:
    """Whether a word matched only inside another, or in the author's name, though the API was asked not to."""
    text = " ".join(html_to_text(hit.get(name) or "") for name in _SEARCHED)
    loosely = f"{text} {hit.get('author') or ''}".lower()
    words = re.findall(r"[^\W_]+", re.sub(r"(?<!\S)-\S+", "", search))
    return any(word.lower() in loosely and not whole_word(word).search(text) for word in words)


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
