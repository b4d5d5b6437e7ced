"""Reddit's own shape, as its API and the public dumps give it."""

import re
from collections.abc import Mapping
from typing import Any
from xml.sax.saxutils import unescape

from ..core.comments import Comment, comment_from
from ..core.markup import markdown_to_text

_GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")
# At the start of a line, Markdown would take a spoiler for a quote.
_SPOILER = re.compile(r">!([^\n<>]+)!<")


def is_reddit(record: Mapping[str, Any]) -> bool:
    return "text" not in record and (
        "selftext" in record or ("body" in record and ("link_id" in record or "subreddit" in record))
    )


def reddit_comment(record: Mapping[str, Any]) -> Comment:
    """Read a comment or a post. A post's id keeps `t3_`, since a comment may have the same bare id."""
    is_post = "selftext" in record
    body = record["selftext" if is_post else "body"]
    edited, permalink = record.get("edited"), record.get("permalink")
    fields = {
        "platform": "reddit",
        "id": record.get("id"),
        "text": markdown_to_text(_SPOILER.sub(r"\1", unescape(body))) if isinstance(body, str) else body,
        "deleted": body in _GONE,
        "community": record.get("subreddit"),
        "author": None if record.get("author") in _GONE else record.get("author"),
        "score": record.get("score"),
        "url": f"https://www.reddit.com{permalink}" if str(permalink).startswith("/") else permalink,
        "created_at": record.get("created_utc"),
        # Old dumps say only `true`.
        "edited_at": record.get("created_utc") if edited is True else edited or None,
        "observed_at": record.get("retrieved_on") or record.get("retrieved_utc"),
    }
    if is_post:
        title = unescape(str(record.get("title") or "")).strip()
        post_id = fields["id"] and f"t3_{str(fields['id']).removeprefix('t3_')}"
        text = f"{title}\n\n{fields['text'] or ''}".strip()
        return comment_from(fields | {"id": post_id, "thread_id": post_id, "title": title, "text": text})
    place = {"id": fields["id"], "parent_id": record.get("parent_id"), "thread_id": record.get("link_id")}
    return comment_from(fields | {name: _bare(value) for name, value in place.items()})


def _bare(name: object) -> object:
    return name.removeprefix("t1_") if isinstance(name, str) else name
