"""Which of a comment's copies wins. Merging gives the same row in any order, with any repeats."""

import json
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from operator import attrgetter
from typing import Any, Final

from .comments import Comment

Copy = dict[str, Any]
"""A comment's fields as the database takes them, with `precedence` and `inherited`."""

_FIELDS: Final = tuple(field.name for field in fields(Comment))
_VALUES: Final = attrgetter(*_FIELDS)
# A bare edit or deletion leaves these out, so each comes from the best copy that has it.
_INHERITED: Final = (
    *("thread_id", "parent_id", "created_at", "community", "tag"),
    *("title", "url", "author", "score", "extra"),
)
_ERASED: Final = {"text": "", "title": None, "url": None, "author": None, "score": None, "extra": None}
_DAWN: Final = datetime.min.replace(tzinfo=UTC)
_TICK: Final = timedelta(microseconds=1)


def copy_of(comment: Comment) -> Copy:
    """Rank a copy: a deletion wins, then the latest `edited_at`, then the latest `observed_at`, then a digest."""
    copy = dict(zip(_FIELDS, _VALUES(comment), strict=True))
    if comment.deleted:
        copy |= _ERASED
    # The digest has no key, so it must not let anyone test guesses at the author.
    content = {**copy, "author": None, "extra": comment.extra and json.dumps(copy["extra"], sort_keys=True)}
    stated = "\0".join(f"{name}={value}" for name, value in content.items() if value is not None)
    times = (((time or _DAWN) - _DAWN) // _TICK for time in (comment.edited_at, comment.observed_at))
    copy["precedence"] = b"".join(
        [bytes([comment.deleted]), *(time.to_bytes(8) for time in times), blake2b(stated.encode()).digest()[:8]]
    )
    copy["inherited"] = None
    return copy


def merge(one: Copy, other: Copy) -> Copy:
    """The winning copy, with its gaps filled. `inherited` keeps the precedence of each copy that filled one."""
    merged = dict(max(one, other, key=lambda copy: copy["precedence"]))
    inherited = {}
    for name in _INHERITED:
        if merged["deleted"] and name in _ERASED:
            continue
        offers = [(_precedence_of(name, copy), copy[name]) for copy in (one, other) if copy[name] is not None]
        if offers:
            precedence, merged[name] = max(offers)
            if precedence != merged["precedence"]:
                inherited[name] = precedence.hex()
    merged["inherited"] = inherited or None
    return merged


def same_content(one: Copy, other: Copy) -> bool:
    """Whether two copies differ in nothing but when they were seen."""
    return all(one[name] == other[name] for name in _FIELDS if name != "observed_at")


def _precedence_of(name: str, copy: Copy) -> bytes:
    inherited = copy["inherited"] or {}
    return bytes.fromhex(inherited[name]) if name in inherited else copy["precedence"]
