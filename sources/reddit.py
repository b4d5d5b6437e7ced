"""Reddit's conventions, as its API, the public dumps and people's exports keep them."""

import re
from collections.abc import Mapping
from typing import Any, Final
from xml.sax.saxutils import unescape

from ..core.markup import markdown_to_text

_DELETED: Final = "[deleted]"
_REMOVED: Final = re.compile(r"\[removed\]|\[ Removed by [^\]\n]{1,200}\]")
# At the start of a line, Markdown would take a spoiler for a quote.
_SPOILER: Final = re.compile(r">!([^\n<>]+)!<")
_POST_ADDRESS: Final = re.compile(r"/comments/(\w+)")
_BASE_36: Final = re.compile(r"[0-9a-z]{1,13}")
# RedditExtractoR keeps only the low byte of a curly quote or a dash.
_CUT_PUNCTUATION: Final = re.compile("[\x13\x14\x18\x19\x1c\x1d]")


def reddit_place(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The ids in one spelling. A post's has `t3_`, since a comment may have the same bare id."""
    post = _bare(fields.get("thread_id"))
    place = {"thread_id": post and f"t3_{post}"}
    for name in ("id", "parent_id"):
        value = fields.get(name)
        if isinstance(value, str) and value.startswith(("t1_", "t3_")):
            place[name] = value.removeprefix("t1_")
        elif post and _bare(value) == post and (name == "parent_id" or not fields.get("parent_id")):
            place[name] = place["thread_id"]
    return place


def reddit_words(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The text and the title as a reader sees them, and what Reddit's placeholders mean."""
    body, title, url, author = map(fields.get, ("text", "title", "url", "author"))
    return {
        "text": markdown_to_text(_SPOILER.sub(r"\1", _mended(body))) if isinstance(body, str) else body,
        "title": _mended(title).strip() if isinstance(title, str) else title,
        "deleted": fields.get("deleted") or body == _DELETED,
        "removed": fields.get("removed") or _is_removed(body),
        "author": None if author == _DELETED or _is_removed(author) else author,
        "url": f"https://www.reddit.com{url}" if str(url).startswith("/") else url,
    }


def reddit_url(thread: str | None, id_: str) -> str | None:
    """The address that these ids make, if they are Reddit's own."""
    post = _bare(thread)
    if not post or not _BASE_36.fullmatch(post) or not (id_ == thread or _BASE_36.fullmatch(id_)):
        return None
    return f"https://www.reddit.com/comments/{post}/" + ("" if id_ == thread else f"_/{id_}/")


def post_text(title: object, body: object) -> str:
    """A post's text is its title and then its body."""
    title, body = str(title or "").strip(), str(body or "")
    return body if body.strip() == title else f"{title}\n\n{body}".strip()


def _is_removed(value: object) -> bool:
    return isinstance(value, str) and bool(_REMOVED.fullmatch(value))


def _mended(text: str) -> str:
    return _CUT_PUNCTUATION.sub(lambda cut: chr(0x2000 + ord(cut[0])), unescape(text))


def _bare(name: object) -> str | None:
    if not name:
        return None
    address = _POST_ADDRESS.search(str(name))
    return address[1] if address else str(name).removeprefix("t3_")
