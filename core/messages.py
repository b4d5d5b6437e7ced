"""A comment as JSON, on a topic or in a file. docs/comment.schema.json describes it."""

import json
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any, Final

from .comments import Comment

VERSION: Final = 1


FIELDS: Final = tuple(field.name for field in fields(Comment))


def comment_message(comment: Comment) -> bytes:
    stated = {name: value for name in FIELDS if (value := getattr(comment, name)) is not None}
    return versioned(stated)


def versioned(body: Mapping[str, Any]) -> bytes:
    message = {"version": VERSION, **body}
    return json.dumps(message, ensure_ascii=False, separators=(",", ":"), default=datetime.isoformat).encode()
