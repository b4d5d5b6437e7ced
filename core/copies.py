"""Which of a comment's copies wins. Merging gives the same row in any order, with any repeats."""

import json
import re
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from operator import attrgetter
from typing import Any, Final

from .comments import Comment

Copy = dict[str, Any]
"""A comment's fields, with `precedence`, `inherited`, and `checked_at` if an outranked copy was observed later."""

ERASED: Final = {"text": "", "title": None, "url": None, "author": None, "score": None, "extra": None}
"""What a deletion makes of the fields that it erases."""
APART: Final = re.compile(r"~[0-9a-f]{20}$")
"""Ends each `apart_id`."""
APART_LENGTH: Final = 21
MARKS: Final = ("thread_id", "author", "created_at")
WIDEST_ZONE: Final = 23 * 3_600
"""From Honolulu to Auckland. A whole day would take the same hour of the next day for a change of zone."""
ZONE_STEP: Final = 900

_FIELDS: Final = tuple(field.name for field in fields(Comment))
_VALUES: Final = attrgetter(*_FIELDS)
# A bare edit or deletion leaves these out, so each comes from the best copy that has it.
_INHERITED: Final = (
    *("thread_id", "parent_id", "created_at", "community", "tag"),
    *("title", "url", "author", "score", "extra"),
)
# The digest has no key, so it must not let anyone test guesses at the author. With a tag or a time in it, a file sent
# twice under other flags would leave a random mixture of both.
_UNRANKED: Final = dict.fromkeys(("author", "tag", "created_at", "removed"))
_TIMES: Final = ("edited_at", "observed_at")
_DAWN: Final = datetime.min.replace(tzinfo=UTC)
_TICK: Final = timedelta(microseconds=1)
# A removal's text is a placeholder, so it ranks below every copy that was shown, even one with no times.
_LOWEST: Final = bytes(25)


def copy_of(comment: Comment) -> Copy:
    """Rank a copy: a deletion wins, then the latest `edited_at`, then the latest `observed_at`, then a digest."""
    copy = dict(zip(_FIELDS, _VALUES(comment), strict=True))
    if comment.deleted:
        copy |= ERASED | {"removed": False}
    content = {**copy, **_UNRANKED, "extra": comment.extra and json.dumps(copy["extra"], sort_keys=True)}
    stated = "\0".join(f"{name}={value}" for name, value in content.items() if value is not None)
    times = ((((copy[name] or _DAWN) - _DAWN) // _TICK).to_bytes(8) for name in _TIMES)
    digest = blake2b(stated.encode()).digest()[:8]
    rank = _LOWEST if copy["removed"] else bytes([comment.deleted]) + b"".join(times)
    return copy | {"precedence": rank + digest, "inherited": None, "checked_at": None}


def merge(one: Copy, other: Copy) -> Copy:
    """The winning copy, with its gaps filled. `inherited` keeps the precedence of each copy that filled one.

    Whether it is removed is up to the copy that was observed last, whichever wins.
    """
    merged = dict(max(one, other, key=lambda copy: copy["precedence"]))
    inherited = {}
    for name in _INHERITED:
        if merged["deleted"] and name in ERASED:
            continue
        offers = [(_precedence_of(name, copy), copy[name]) for copy in (one, other) if copy[name] is not None]
        if offers:
            precedence, merged[name] = max(offers)
            if precedence != merged["precedence"]:
                inherited[name] = precedence.hex()
    merged["inherited"] = inherited or None
    if not merged["deleted"]:
        last, merged["removed"] = max((_last_seen(copy), copy["removed"]) for copy in (one, other))
        merged["checked_at"] = None if last == (merged["observed_at"] or _DAWN) else last
    return merged


def restate(old: Copy, new: Copy) -> Copy:
    """Like `merge`, for an import that the user has just made, which is their latest word.

    Its tag holds. So do its other fields if it is the stored text read again, perhaps in another time zone, and its
    being removed or not if no copy says when it was observed.
    """
    merged = merge(old, new)
    if merged["deleted"]:
        return merged
    if not new["removed"] and _is_read_again(old, new):
        outranked = {"precedence": b"", "inherited": None, "observed_at": new["observed_at"]}
        # A review's headline, which made it a thread of its own, is no title of the thread that it now joins.
        if old["thread_id"] == old["id"] and _differ(old, new, "thread_id"):
            outranked["title"] = None
        again = merge(old | outranked, new)
        merged = merged if all(again[name] == merged[name] for name in _FIELDS) else again
    if _last_seen(merged) == _DAWN:
        merged["removed"] = new["removed"]
    return merged | {"tag": new["tag"] or merged["tag"]}


def is_rival(copy: Copy, winner: Copy) -> bool:
    """Whether `copy` has a text that `winner` displaces with no sign of being an edit of it."""
    if winner["deleted"] or copy["text"] in ("", winner["text"]) or copy["precedence"].startswith(_LOWEST):
        return False
    is_edit = copy["edited_at"] != winner["edited_at"]
    is_elsewhere = _differ(copy, winner, "thread_id") or _differ(copy, winner, "parent_id")
    if is_elsewhere or not (is_edit or _differ(copy, winner, "observed_at")):
        return True
    other_author, other_time = _differ(copy, winner, "author"), _differ(copy, winner, "created_at")
    if is_edit and copy["created_at"] and winner["created_at"]:
        # Beside a stated edit, a new name or a time read more exactly is not enough to make it another comment.
        return (other_author and other_time) or abs(copy["created_at"] - winner["created_at"]) > timedelta(days=1)
    return other_author or other_time


def are_told_apart(one: Copy, other: Copy) -> bool:
    """Whether something besides their texts says that these are two comments."""
    return any(_differ(one, other, name) for name in MARKS)


def apart_id(comment: Comment) -> str:
    """An id for a comment whose own belongs to another. It is made from what tells the two apart."""
    return f"{comment.id[:200]}~{digest_of(comment.thread_id, comment.author, comment.created_at, comment.text)}"


def digest_of(*parts: object) -> str:
    stated = (part.timestamp() if isinstance(part, datetime) else part for part in parts)
    return blake2b("\0".join(map(str, stated)).encode(errors="replace"), digest_size=10).hexdigest()


def stated_by(copy: Copy) -> dict[str, Any]:
    """The fields that the winning copy came with."""
    return {name: copy[name] for name in _FIELDS if copy[name] is not None and name not in (copy["inherited"] or ())}


def same_content(one: Copy, other: Copy) -> bool:
    """Whether two copies differ in nothing but when they were seen."""
    return all(one[name] == other[name] for name in _FIELDS if name != "observed_at")


def is_zone_shift(seconds: float) -> bool:
    """Whether reading a time in another zone would move it by this much."""
    return seconds % ZONE_STEP == 0 and abs(seconds) <= WIDEST_ZONE


def _is_read_again(old: Copy, new: Copy) -> bool:
    is_rezoned = _differ(old, new, "created_at")
    return old["text"] == new["text"] and all(
        old[name] == new[name]
        or (is_rezoned and _differ(old, new, name) and is_zone_shift((old[name] - new[name]).total_seconds()))
        for name in _TIMES
    )


def _differ(one: Copy, other: Copy, name: str) -> bool:
    return one[name] is not None and other[name] is not None and one[name] != other[name]


def _last_seen(copy: Copy) -> datetime:
    return copy["checked_at"] or copy["observed_at"] or _DAWN


def _precedence_of(name: str, copy: Copy) -> bytes:
    inherited = copy["inherited"] or {}
    return bytes.fromhex(inherited[name]) if name in inherited else copy["precedence"]
