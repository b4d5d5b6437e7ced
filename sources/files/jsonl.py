"""JSON Lines, one object a line, read in flat memory."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final, TypeVar

from ...core.comments import Unreadable
from ...core.errors import ThreadtoneError
from .opening import lines_of, open_bytes, pieces_of
from .rows import MAX_LINE_LENGTH, Record, Row, Table, check_decoded, too_long

T = TypeVar("T")

DECODER: Final = json.JSONDecoder(strict=False)
TOO_DEEP: Final = "the JSON is nested too deeply, or holds a number too long to read"
_USE_UTF8: Final = "write it as UTF-8"
_START_KEPT: Final = 10_000


def read_jsonl(path: Path, convert: Callable[[Record], T]) -> Iterator[T | Unreadable]:
    """Convert each line of `path`, or of standard input for `-`. `convert` refuses one with ThreadtoneError."""
    with open_bytes(path) as file:
        for row in jsonl_rows(pieces_of(file, "utf-8"), str(path)):
            if isinstance(row, Unreadable):
                yield row
                continue
            try:
                yield convert(row.record)
            except ThreadtoneError as error:
                yield row.unreadable(str(error))


def jsonl_rows(pieces: Iterator[str], name: str, advice: str = _USE_UTF8) -> Table:
    for number, line in enumerate(lines_of(pieces, name), start=1):
        if line and not line.isspace():
            try:
                yield Row(f"{name}:{number}", parse_record(line, advice), line, is_json=True)
            except ThreadtoneError as error:
                content = line[:_START_KEPT] if len(line) > MAX_LINE_LENGTH else line.rstrip("\r\n")
                yield Unreadable(f"{name}:{number}", str(error), content)


def parse_record(line: str, advice: str = _USE_UTF8) -> Record:
    """The JSON object on one line. Bytes that were not UTF-8 arrive as lone surrogates."""
    if len(line) > MAX_LINE_LENGTH:
        raise ThreadtoneError(f"the line is {too_long()}; write one comment a line")
    check_decoded(line, advice)
    try:
        record = DECODER.decode(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise ThreadtoneError(f"not JSON ({error.msg}: column {error.pos + 1}); write one object a line") from None
    except (RecursionError, ValueError):
        raise ThreadtoneError(TOO_DEEP) from None
    if not isinstance(record, dict):
        raise ThreadtoneError("not a JSON object; write one object a line")
    return record
