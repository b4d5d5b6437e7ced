"""JSON that is not one object a line: an array, indented objects, or an object around an array. Memory stays flat."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from ...core.comments import Unreadable
from ...core.errors import ThreadtoneError
from .jsonl import DECODER, TOO_DEEP
from .nesting import holds_rows
from .rows import MAX_LINE_LENGTH, Row, Table, check_decoded, too_long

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
            raise _TooLongError(self._explain(f"a value is {too_long()}", self._at))
        written, self._at = self._text[self._at : end], end
        return value, written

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
            check_decoded(written)
            if not isinstance(value, dict):
                raise ThreadtoneError('not a JSON object; a row is like {"id": "1", "text": "Love it"}')
        except ThreadtoneError as error:
            yield Unreadable(source, str(error), written)
        else:
            yield Row(source, value, written, is_json=True)


def _values(scanner: Scanner) -> Iterator[tuple[Any, str]]:
    while opening := scanner.peek():
        if opening == "[":
            yield from (scanner.value() for _ in scanner.items("[]"))
            continue
        try:
            yield scanner.value()
        except _TooLongError:
            found = False
            for value in _listed_inside(scanner) if opening == "{" else ():
                found = True
                yield value
            if not found:
                raise


def _listed_inside(scanner: Scanner) -> Iterator[tuple[Any, str]]:
    for key in scanner.members():
        if scanner.peek() == "[" and holds_rows(key):
            yield from (scanner.value() for _ in scanner.items("[]"))
        else:
            scanner.value()
