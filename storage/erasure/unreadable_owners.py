"""Whose an unreadable row is. It has no fields to ask, so its text is searched, and doubt counts as a match."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Final

# What stands on either side of a whole cell, a JSON value or a part of an address.
_EDGES: Final = r"""\n\r\t"',;:|/={}\[\]"""
_CELL: Final = re.compile(rf"[^{_EDGES}]{{1,150}}")
_ESCAPES: Final = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_OWN_ID: Final = re.compile(r'"(?:id|cid|rpid|comment_?id)"\s*:\s*"?([^",}\s]{1,1000})', re.IGNORECASE)
_TIME: Final = r"(?<![\w.])(?:(1\d{9})(?:\d{3})?(?!\w)|(20\d\d)[-/](\d\d?)[-/](\d\d?))"
_ANY_TIME: Final = re.compile(_TIME)
_CREATED: Final = re.compile(rf'"(?:creat|publish)\w{{0,20}}"\s*:\s*"?{_TIME}', re.IGNORECASE)
# A row that was refused for its encoding still holds the name, as bytes.
_ENCODINGS: Final = ("utf-8", "gb18030", "big5", "shift_jis", "cp1252", "cp1251")


def unescaped(content: str) -> str:
    """`content` with JSON's escapes undone, and so those of the bytes that could not be decoded."""
    return _ESCAPES.sub(_characters, content).replace("\\/", "/").replace('\\"', '"').replace("\0", "")


def holds(content: str, name: str) -> bool:
    """Whether `name` stands in `content` as a whole value, and not as a word of a sentence."""
    for encoding in _ENCODINGS:
        with suppress(UnicodeError):
            spelt = re.escape(name.encode(encoding).decode(errors="surrogateescape"))
            if re.search(rf"(?:^|[{_EDGES}]) ?{spelt} ?(?:$|[{_EDGES}])", content):
                return True
    return False


def cells(content: str) -> set[str]:
    return {cell.strip() for cell in _CELL.findall(content) if cell.isprintable()}


def own_ids(content: str) -> list[str]:
    """What may be the id of the comment that this row is a copy of: its id field, or else its first cell."""
    ids = _OWN_ID.findall(content) or [re.split("[,;\t|]", content[:1_000], maxsplit=1)[0].strip('" ')]
    return [id_ for id_ in ids if id_.isprintable()]


def written_at(content: str) -> datetime | None:
    """The time in a field that is named for creation, or else the latest time in the row."""
    return max(_times(_CREATED, content), default=None) or max(_times(_ANY_TIME, content), default=None)


def _times(pattern: re.Pattern[str], content: str) -> Iterator[datetime]:
    for unix, year, month, day in pattern.findall(content):
        with suppress(ValueError):
            yield (
                datetime.fromtimestamp(int(unix), UTC)
                if unix
                else datetime(int(year), int(month), int(day), tzinfo=UTC)
            )


def _characters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", errors="surrogatepass")
