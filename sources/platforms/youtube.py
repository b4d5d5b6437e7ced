"""YouTube's Data API. It gives no sign of a deletion: a comment that is held for review is absent in the same way."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import repeat
from typing import Any, Final
from urllib.parse import SplitResult, parse_qs, unquote

from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from ...core.settings.sources import SourceSettings
from .source import CutShortError, Query, Source, Thread, on_site, pages
from .web import NotFoundError, RefusedError, Web

_COMMENTS: Final = {"maxResults": 100, "textFormat": "plainText"}
_OUT_OF_QUOTA: Final = ("quotaExceeded", "dailyLimitExceeded")
_SEARCH_UNITS: Final = 100
# A search ends at about 500 videos, and often somewhat before.
_MAY_BE_CUT: Final = 400


class YouTube(Source):
    # A search costs 100 of the day's 10,000 units.
    slowdown = 12

    def __init__(self, settings: SourceSettings, web: Web) -> None:
        super().__init__(settings, web)
        if not settings.youtube_key:
            raise ThreadtoneError("YouTube needs a key for its Data API v3. Set THREADTONE_YOUTUBE_KEY.")
        # In the address, the key would reach the logs of httpx and of any proxy.
        self._headers = {"X-Goog-Api-Key": settings.youtube_key.get_secret_value()}
        self._units = 0.0
        self._reserves: list[float] = []

    def ration(self, threads: int, days: float) -> None:
        """Each video is sure of half an even share. The other half goes to those that need it first."""
        daily = self.settings.youtube_daily_units
        self._units = min(self._units + days * daily, max(days, 0.25) * daily)
        self._reserves = [max(2, self._units / threads / 2) for _ in range(threads)]

    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        if not on_site(url, "youtube.com", "youtu.be"):
            return None
        if channel := re.fullmatch(r"/(?:channel/(UC[\w-]{22})|(@[^/]+))(?:/videos)?/?", unquote(url.path)):
            return Query(community=channel[1] or channel[2])
        page = re.fullmatch(
            r"/([^/]+)/?" if on_site(url, "youtu.be") else r"/(?:shorts|live|embed)/([^/]+)/?", url.path
        )
        video = page[1] if page else parse_qs(url.query).get("v", [""])[0]
        return Query(thread=video) if re.fullmatch(r"[\w-]{11}", video) else None

    def threads(self, query: Query) -> Iterator[str]:
        channel = self._channel(query.community) if query.community else {}
        if query.search:
            since, until = (time and f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in (query.since, query.until))
            params = {"q": query.search, "type": "video", "order": "date", "channelId": channel.get("id")}
            return self._search(publishedAfter=since, publishedBefore=until, **params)
        if channel:
            uploads = channel["contentDetails"]["relatedPlaylists"]["uploads"]
            found = self._listed("playlistItems", part="contentDetails", playlistId=uploads)
            return (video["contentDetails"]["videoId"] for video in found)
        return (video["id"] for video in self._listed("videos", part="id", chart="mostPopular"))

    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        del self._reserves[:1]
        if not (videos := self._get("videos", part="snippet", id=id_).get("items")):
            raise NotFoundError(f"YouTube does not show video {id_}. It is gone, private or misspelt.")
        thread, channel = Thread(), videos[0]["snippet"].get("channelTitle")
        thread.add("youtube", videos[0], _post)
        records: dict[str, Any] = {}
        with thread.fetching():
            try:
                self._fill(records, id_, thread)
            except RefusedError as error:
                if error.reason != "commentsDisabled":
                    raise
                thread.gaps.append("comments are turned off")
        for record in records.values():
            thread.add("youtube", record, lambda record: _comment(record, id_, channel))
        return thread

    def _search(self, **params: Any) -> Iterator[str]:
        count = 0
        for video in self._listed("search", part="id", **params):
            count += 1
            yield video["id"]["videoId"]
        if count >= _MAY_BE_CUT:
            raise CutShortError(f"YouTube ended the search after {count:,} videos: ask for older ones with --until")

    def _budget(self) -> Iterator[None]:
        """One step for each request that a video may have. Its newest page is always fetched."""
        most, share = self.settings.collect_thread_requests, max(1, int(self._units - sum(self._reserves)))
        yield from repeat(None, min(most, share))
        raise CutShortError(
            "cut short: raise collect_thread_requests"
            if most <= share
            else "cut short to spare the quota: lower --limit, or raise youtube_daily_units"
        )

    def _fill(self, records: dict[str, Any], video: str, thread: Thread) -> None:
        budget, missing = self._budget(), 0
        for top in self._listed("commentThreads", budget, part="snippet,replies", videoId=video, **_COMMENTS):
            records[top["id"]] = top["snippet"]["topLevelComment"]
            counted = top["snippet"].get("totalReplyCount") or 0
            replies = (top.get("replies") or {}).get("comments") or []
            before = len(records)
            records.update((reply["id"], reply) for reply in replies)
            if counted > len(replies):
                with suppress(NotFoundError):
                    rest = self._listed("comments", budget, part="snippet", parentId=top["id"], **_COMMENTS)
                    records.update((reply["id"], reply) for reply in rest)
            missing += max(0, counted - (len(records) - before))
        thread.note(missing, "more counted than the API gave")

    def _channel(self, name: str) -> dict[str, Any]:
        named = {"id": name} if re.fullmatch(r"UC[\w-]{22}", name) else {"forHandle": name}
        if not (channels := self._get("channels", part="contentDetails", **named).get("items")):
            raise NotFoundError(f"YouTube has no channel {name}. Give its @handle or its id.")
        return channels[0]

    def _listed(self, path: str, budget: Iterator[None] | None = None, /, **params: Any) -> Iterator[Any]:
        def fetch(token: str | None) -> tuple[list[Any], str | None]:
            if budget:
                next(budget)
            reply = self._get(path, **{"maxResults": 50, **params}, pageToken=token)
            return reply.get("items") or [], reply.get("nextPageToken")

        return pages(fetch)

    def _get(self, path: str, **params: Any) -> dict[str, Any]:
        self._units -= _SEARCH_UNITS if path == "search" else 1
        try:
            return self.web.get(f"{self.settings.youtube_url}/{path}", params, self._headers) or {}
        except RefusedError as error:
            if error.reason in _OUT_OF_QUOTA:
                raise ThreadtoneError("The key's quota is spent. It renews at midnight, Pacific time.") from None
            if error.status == 400:
                raise ThreadtoneError(f"{error} A wrong THREADTONE_YOUTUBE_KEY gives this answer too.") from None
            raise


def _post(video: Mapping[str, Any]) -> Comment:
    snippet = video["snippet"]
    return Comment(
        platform="youtube",
        id=video["id"],
        title=snippet["title"],
        # A description is mostly links and advertising.
        text=snippet["title"],
        community=snippet.get("channelTitle"),
        url=f"https://www.youtube.com/watch?v={video['id']}",
        created_at=snippet.get("publishedAt"),
    )


def _comment(record: Mapping[str, Any], video: str, channel: str | None) -> Comment:
    snippet = record["snippet"]
    published, updated = snippet.get("publishedAt"), snippet.get("updatedAt")
    return Comment(
        platform="youtube",
        id=record["id"],
        thread_id=video,
        parent_id=snippet.get("parentId") or video,
        text=snippet.get("textOriginal") or snippet["textDisplay"],
        community=channel,
        author=snippet.get("authorDisplayName"),
        score=snippet.get("likeCount"),
        url=f"https://www.youtube.com/watch?v={video}&lc={record['id']}",
        created_at=published,
        edited_at=updated if updated != published else None,
    )
