"""The JSON on the topics. docs/comment.schema.json describes what `comment_message` writes."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from datetime import datetime
from typing import Any, Final

from ..core.comments import Comment
from ..storage.outbox import Change

VERSION: Final = 1

_FIELDS: Final = tuple(field.name for field in fields(Comment))


def comment_message(comment: Comment) -> bytes:
    stated = {name: value for name in _FIELDS if (value := getattr(comment, name)) is not None}
    return _encode(stated)


def analysis_message(change: Change, *, truncated: bool = False) -> bytes:
    """A comment with its current result, or its deletion. A truncated message only names the comment."""
    if truncated:
        body = {name: change.comment[name] for name in ("platform", "id", "deleted")} | {"truncated": True}
    else:
        body = {name: change.comment[name] for name in _FIELDS}
        body |= {"made_by": change.made_by, "analysis": change.analysis and asdict(change.analysis)}
    return _encode({"sequence": change.sequence, **body})


def _encode(body: Mapping[str, Any]) -> bytes:
    message = {"version": VERSION, **body}
    return json.dumps(message, ensure_ascii=False, separators=(",", ":"), default=datetime.isoformat).encode()
