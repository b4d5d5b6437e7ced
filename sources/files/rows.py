"""A row as a file holds it, before its columns are understood."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Final

from ...core.comments import Comment, Unreadable
from ...core.errors import ThreadtoneError

MAX_LINE_LENGTH: Final = 4_000_000
ENCODING_ADVICE: Final = "name the file's true encoding with --encoding, such as gb18030, cp1252 or utf-16"
AFRESH: Final = ", and use a new database, since this one would store the rows twice"

Record = dict[str, Any]
Note = Callable[[str], None]
"""Tells the user of something that was decided for them."""


@dataclass(slots=True)
class Row:
    source: str
    record: Record
    written: str | None = None
    """The row's own text, where the format has one."""
    is_json: bool = False
    outer: "Row | None" = None
    """The row in whose list of replies this one stood."""
    comment: Comment | None = None
    """What it became, for those replies."""
    wrapper: "Row | None" = None
    """The object or the post around its list."""
    nested: Record | None = None
    """The record as it was, if it has been made flat."""
    has_rows: bool = False
    """Whether `written` holds other rows too, whose words must not be kept with this one's."""

    def unreadable(self, reason: str) -> Unreadable:
        if self.written is not None and not self.has_rows:
            return Unreadable(self.source, reason, self.written.rstrip("\r\n"))
        return Unreadable(self.source, reason, json.dumps(self.record, ensure_ascii=False, default=str))


Table = Iterator[Row | Unreadable]
"""A file's rows, or one sheet's."""


def check_decoded(text: str, advice: str = ENCODING_ADVICE) -> None:
    """Bytes that did not fit the encoding arrive as lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ThreadtoneError(f"not UTF-8, or not in the encoding named; {advice}") from None


def too_long() -> str:
    return f"past the limit of {MAX_LINE_LENGTH:,} characters a row"
