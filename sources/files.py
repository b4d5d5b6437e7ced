"""Comments from a file, in our own shape or Reddit's."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..core.comments import Comment, Unreadable, comment_from
from ..core.errors import ThreadtoneError
from ..core.markup import html_to_text, markdown_to_text
from .file_options import FileOptions
from .jsonl import read_jsonl
from .reddit import is_reddit, reddit_comment

_FORMATS: dict[str, Callable[[str], str]] = {"plain": str, "markdown": markdown_to_text, "html": html_to_text}


def read_comments(path: Path, options: FileOptions | None = None) -> Iterator[Comment | Unreadable]:
    """Each row of `path`, in order. Only a file that cannot be opened raises."""
    return read_jsonl(path, lambda record: reddit_comment(record) if is_reddit(record) else own_comment(record))


def own_comment(record: Mapping[str, Any]) -> Comment:
    """Read our own shape, whose `format` may say that `text` is Markdown or HTML."""
    to_text = _FORMATS.get(str(record.get("format") or "plain").lower())
    if to_text is None:
        raise ThreadtoneError(f"format: should be one of {', '.join(_FORMATS)}")
    text = record.get("text")
    return comment_from({**record, "text": to_text(text) if isinstance(text, str) else text})
