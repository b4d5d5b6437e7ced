"""JSON that is not one object a line: an array, indented objects, or an object around an array. Memory stays flat."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Final

from ...core.comments import Unreadable
from ...core.errors import ThreadtoneError
from .rows import MAX_LINE_LENGTH, Row, Table, check_decoded, too_long
from .spool import Spool

DECODER: Final = json.JSONDecoder(strict=False)
TOO_DEEP: Final = "the JSON is nested too deeply, or holds a number too long to read"
_DEEPEST_LARGE: Final = 8
_MOST_HELD: Final = 10 * MAX_LINE_LENGTH
_NOT_SPACE: Final = re.compile(r"[^\s\ufeff]")


class _TooLongError(ThreadtoneError):
    pass


class Scanner:
    """Walks the outer brackets by hand, so that the standard decoder is given one value at a time."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self._pieces, self._name = pieces, name
        self._text, self._at, self._lines_before = "", 0, 0

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._fill():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> tuple[Any, str]:
        """The next value, and how it was written."""
        self.peek()
        if len(self._text) - self._at <= MAX_LINE_LENGTH:
            self._fill()
        try:
            value, end = DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            runs_on = error.msg.startswith("Unterminated") or error.pos - self._at > MAX_LINE_LENGTH
            if not (runs_on and len(self._text) - self._at > MAX_LINE_LENGTH):
                raise ThreadtoneError(self._explain(f"not JSON ({error.msg})", error.pos)) from None
            value, end = None, len(self._text)
        except (RecursionError, ValueError):
            raise ThreadtoneError(self._explain(TOO_DEEP, self._at)) from None
        if end - self._at > MAX_LINE_LENGTH:
            raise self.too_long()
        written, self._at = self._text[self._at : end], end
        return value, written

    def check_decoded(self, written: str) -> None:
        try:
            check_decoded(written)
        except ThreadtoneError as error:
            raise ThreadtoneError(self._explain(str(error), self._at)) from None

    def too_long(self) -> _TooLongError:
        return _TooLongError(self._explain(f"a value is {too_long()}", self._at))

    def items(self, brackets: str) -> Iterator[None]:
        """Stop before each item between these brackets. The caller reads it."""
        self._expect(brackets[0])
        while self.peek() != brackets[1]:
            yield
            if self.peek() != brackets[1]:
                self._expect(",")
        self._at += 1

    def members(self) -> Iterator[str]:
        """Each key of an object. The caller reads its value."""
        for _ in self.items("{}"):
            key = str(self.value()[0])
            self._expect(":")
            yield key

    def _expect(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            fault = f"not JSON (expecting {mark})" if found else "the file is cut short"
            raise ThreadtoneError(self._explain(fault, self._at))
        self._at += 1

    def _fill(self) -> bool:
        parts, size = [], 0
        while size <= MAX_LINE_LENGTH and (piece := next(self._pieces, "")):
            parts.append(piece)
            size += len(piece)
        if parts:
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = "".join([self._text[self._at :], *parts]), 0
        return bool(parts)

    def _explain(self, fault: str, at: int) -> str:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        return f"{self._name}:{line}: {fault}, so the rest of the file is not read.\nMend it there and run this again."


def document_rows(pieces: Iterator[str], name: str) -> Table:
    for number, (value, written) in enumerate(_values(Scanner(pieces, name)), start=1):
        source = f"{name}: item {number}"
        try:
            check_decoded(written or "")
            # Pages that were saved as a list of lists.
            records = value if isinstance(value, list | Spool) and value else [value]
            if not all(isinstance(record, dict) for record in records):
                raise ThreadtoneError('not a JSON object; a row is like {"id": "1", "text": "Love it"}')
        except ThreadtoneError as error:
            yield Unreadable(source, str(error), written or "")
        else:
            yield from (Row(source, record, written if record is value else None, is_json=True) for record in records)


def _values(scanner: Scanner) -> Iterator[tuple[Any, str | None]]:
    while opening := scanner.peek():
        for _ in scanner.items("[]") if opening == "[" else [None]:
            try:
                yield scanner.value()
            except _TooLongError:
                whole: list[Any] = []
                try:
                    _read_large(scanner, whole.append, 0)
                except ThreadtoneError:
                    # The rows before a break in the file are as good as any.
                    yield from ((value, None) for value in whole if _has_spool(value))
                    raise
                yield whole[0], None


def _read_large(scanner: Scanner, put: Callable[[Any], None], depth: int) -> int:
    """Read a value of any size, with its long lists on disk. Returns the characters that it holds in memory."""
    try:
        value, written = scanner.value()
    except _TooLongError:
        if scanner.peek() not in "[{" or depth > _DEEPEST_LARGE:
            raise
    else:
        scanner.check_decoded(written)
        put(value)
        return len(written)
    held = 0
    if scanner.peek() == "[":
        put(items := Spool())
        for _ in scanner.items("[]"):
            # A spool copies what it is given, so an item goes in only once it is whole.
            item: list[Any] = []
            _read_large(scanner, item.append, depth + 1)
            items.append(item[0])
        return held
    members: dict[str, Any] = {}
    put(members)
    for key in scanner.members():
        if (held := held + len(key) + _read_large(scanner, partial(members.__setitem__, key), depth + 1)) > _MOST_HELD:
            raise scanner.too_long()
    return held


def _has_spool(value: object) -> bool:
    return bool(value) if isinstance(value, Spool) else isinstance(value, dict) and any(map(_has_spool, value.values()))
