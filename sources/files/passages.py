"""Plain texts with their context, as `threadtone predict` reads them."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from ...core.analysis import Passage
from ...core.comments import Text, Unreadable, explain
from ...core.errors import ThreadtoneError
from .jsonl import read_jsonl
from .rows import Record


class _Row(BaseModel):
    id: JsonValue = None
    text: Text
    parent: Text | None = None
    title: Text | None = None


def read_passages(path: Path) -> Iterator[tuple[JsonValue, Passage] | Unreadable]:
    """Each line's id, as it was given, and its passage."""
    return read_jsonl(path, _passage)


def _passage(record: Record) -> tuple[JsonValue, Passage]:
    try:
        row = _Row.model_validate(record)
    except ValidationError as error:
        raise ThreadtoneError(explain(error)) from None
    return row.id, Passage(row.text, row.parent or None, row.title or None)
