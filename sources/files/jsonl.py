"""JSON Lines, one object a line, read in flat memory."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final, TypeVar

from ...core.comments import Unreadable
from ...core.errors import ThreadtoneError
from .json_documents import DECODER, TOO_DEEP, document_rows
from .opening import lines_of, open_bytes, pieces_of, whole_line
from .rows import MAX_LINE_LENGTH, Record, Row, Table, check_decoded, too_long

T = TypeVar("T")

_USE_UTF8: Final = "write it as UTF-8"
_WRAPPER: Final = re.compile(r'"\s*:\s*\[\s*\{')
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


def jsonl_rows(pieces: Iterator[str], name: str, advice: str = _USE_UTF8, has_wrappers: bool = False) -> Table:
    """With `has_wrappers`, a line that holds a list of objects may be of any length."""

    def is_wrapper(line: str) -> bool:
        return has_wrappers and len(line) > MAX_LINE_LENGTH and bool(_WRAPPER.search(line))

    for number, line in enumerate(lines_of(pieces, name, is_wrapper), start=1):
        if is_wrapper(line):
            yield from document_rows(whole_line(line, pieces), f"{name}:{number}")
        elif line and not line.isspace():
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
