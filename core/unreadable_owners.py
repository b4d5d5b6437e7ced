"""Whose an unreadable row is. It has no fields to ask, so its text is searched, and doubt counts as a match."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Final

from .comments import MAX_ID_BYTES, platform_key

# What stands on either side of a whole cell, a JSON value or a part of an address.
_EDGES: Final = r"""\n\r\t"',;:|/={}\[\]"""
_CELL: Final = re.compile(rf"[^{_EDGES}]{{1,150}}")
_ESCAPES: Final = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_ID_NAME: Final = "id|cid|rpid|comment_?id"
_THREAD_NAME: Final = "(?:thread|link|post|story|submission|conversation|video|note|article)_?id"
_OF_POST: Final = re.compile(r'("(?:[\w. ]{0,40}(?:title|标题)|selftext\w{0,5})"\s*:\s*")[^"\\]*(?:\\.[^"\\]*)*', re.I)
_FIELD: Final = r'"(?:{})"\s*:\s*(?:"([^"]{{1,1000}})"|(\d{{1,30}}))'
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
    spellings = map(re.escape, _in_each_encoding(name))
    return any(re.search(rf"(?:^|[{_EDGES}]) ?{spelt} ?(?:$|[{_EDGES}])", content) for spelt in spellings)


def without_post(content: str, values: Iterable[str]) -> str:
    """`content` with each field emptied that is named as a title, and each cell that has one of these `values`."""
    content = _OF_POST.sub(r"\1", content)
    for value in values:
        escaped = [json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
        forms = {value, value.replace('"', '""'), *escaped, *(each.replace("/", "\\/") for each in escaped)}
        spellings = {as_stored(spelt) for form in forms for spelt in _in_each_encoding(form)}
        for spelt in (re.escape(each) for each in spellings if each in content):
            content = re.sub(rf'(?<="){spelt}(?="(?!\s*:)|\Z)', "", content)
            if not content.startswith("{"):
                content = re.sub(rf"(?<![^,;|\t\n]) ?{spelt} ?(?![^,;|\t\r\n])", "", content)
    return content


def as_stored(content: str) -> str:
    """Escapes, unlike U+FFFD, keep bytes of another encoding recoverable."""
    return content.encode(errors="backslashreplace").replace(b"\0", b"\\u0000").decode()


def cells(content: str) -> set[str]:
    return {cell.strip() for cell in _CELL.findall(content) if cell.isprintable()}


def own_key(content: str, platform: str | None = None, id_: str | None = None) -> tuple[str | None, str | None]:
    """The platform and id of the comment that this row is a copy of, given what its reader could tell.

    The id is otherwise that in its id field, or else its first cell.
    """
    with suppress(ValueError, RecursionError, AttributeError):
        # Nested objects, such as the author, have ids of their own.
        flat = {name: value for name, value in json.loads(content).items() if not isinstance(value, dict | list)}
        content = json.dumps(flat) if _field(_ID_NAME, json.dumps(flat)) else content
    content = unescaped(content)
    platform = _field("platform", content) or platform
    id_ = id_ or _field(_ID_NAME, content) or re.split("[,;\t|]", content[:1_000], maxsplit=1)[0].strip('" ')
    return platform_key(platform) if platform and platform.isprintable() else None, _if_sound(id_)


def place_of(content: str, thread_id: str | None = None) -> str | None:
    """The id of the row's thread, given what its reader could tell, or else that of its parent."""
    content = unescaped(content)
    found = thread_id or _field(_THREAD_NAME, content) or _field("parent(?:_?id)?", content) or ""
    return _if_sound(found.removeprefix("t1_"))


def written_at(content: str) -> datetime | None:
    """The time in a field that is named for creation, or else the latest time in the row."""
    return max(_times(_CREATED, content), default=None) or max(_times(_ANY_TIME, content), default=None)


def _if_sound(id_: str) -> str | None:
    return id_ if id_ and id_.isprintable() and len(id_.encode()) <= MAX_ID_BYTES else None


def _in_each_encoding(words: str) -> Iterator[str]:
    for encoding in _ENCODINGS:
        with suppress(UnicodeError):
            yield words.encode(encoding, "surrogateescape").decode(errors="surrogateescape")


def _field(name: str, content: str) -> str | None:
    found = re.search(_FIELD.format(name), content, re.IGNORECASE)
    return found and (found[1] or found[2]).strip()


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
