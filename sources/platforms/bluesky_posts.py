"""A Bluesky post, which the API and Jetstream wrap differently round the same record."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Final

from ...core.comments import Comment, storable
from .source import MISSHAPEN, title_of

POST: Final = "app.bsky.feed.post"
POST_URI: Final = re.compile(
    r"at://(did:[a-z]+:[\w.:%-]{0,200}[\w.-])/app\.bsky\.feed\.post/(?!\.\.?$)([\w.:~-]{1,512})", re.ASCII
)


def is_public(post: Mapping[str, Any]) -> bool:
    return not hides((post.get("author") or {}).get("labels"))


def hides(labels: Iterable[Mapping[str, Any]] | None) -> bool:
    """Whether an account with these labels asks not to be shown to those who are not logged in."""
    return any(label.get("val") == "!no-unauthenticated" for label in labels or [])


def posts_above(record: Any) -> list[re.Match[str]]:
    """A reply's parent and root. Anyone can write anything there, and the API would refuse a whole request for it."""
    with suppress(*MISSHAPEN):
        return [post for name in ("parent", "root") if (post := POST_URI.fullmatch(record["reply"][name]["uri"]))]
    return []


def viewed_comment(post: Mapping[str, Any]) -> Comment:
    # `createdAt` is whatever the writer's app declared.
    return record_comment(post["uri"], post["record"], created_at=post.get("indexedAt"), score=post.get("likeCount"))


def record_comment(uri: str, record: Mapping[str, Any], **fields: Any) -> Comment:
    account, _, key = uri.removeprefix("at://").split("/")
    reply, text = record.get("reply"), _with_whole_links(record)
    return Comment(
        platform="bluesky",
        id=uri,
        thread_id=reply["root"]["uri"] if reply else uri,
        parent_id=reply["parent"]["uri"] if reply else None,
        title=None if reply else title_of(text),
        text=text,
        # A handle can change hands, and Jetstream does not give it.
        author=account,
        url=f"https://bsky.app/profile/{account}/post/{key}",
        **fields,
    )


def deletion(uri: str) -> Comment:
    return Comment(platform="bluesky", id=uri, deleted=True)


def removal(uri: str, observed_at: datetime | None = None) -> Comment:
    return Comment(platform="bluesky", id=uri, removed=True, observed_at=observed_at)


def _with_whole_links(record: Mapping[str, Any]) -> str:
    """Apps shorten a link in the text, and keep it whole in a facet whose offsets count UTF-8 bytes."""
    text = storable(record.get("text") or "")
    with suppress(*MISSHAPEN):
        data = text.encode()
        for facet in sorted(record.get("facets") or [], key=lambda facet: -facet["index"]["byteStart"]):
            start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
            link, shown = facet["features"][0].get("uri", ""), data[start:end].decode().rstrip(".…")
            if "." in shown and shown in link:
                data = data[:start] + link.encode() + data[end:]
        return data.decode()
    return text
