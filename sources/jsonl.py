"""JSON Lines, one object a line, read in flat memory."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final, TextIO, TypeVar

from ..core.comments import Unreadable
from ..core.errors import ThreadtoneError

MAX_LINE_LENGTH: Final = 4_000_000

T = TypeVar("T")
Record = dict[str, Any]

_DECODER = json.JSONDecoder(strict=False)


def read_jsonl(path: Path, convert: Callable[[Record], T]) -> Iterator[T | Unreadable]:
    """Convert each line of `path`, or of standard input for `-`. `convert` refuses one with ThreadtoneError."""
    piped = str(path) == "-"
    try:
        source = sys.stdin.fileno() if piped else path
        with open(source, encoding="utf-8-sig", errors="surrogateescape", closefd=not piped) as file:
            for number, line in enumerate(_lines(file), start=1):
                if line.strip():
                    try:
                        yield convert(parse_record(line))
                    except ThreadtoneError as error:
                        yield Unreadable(f"{path}:{number}", str(error), line.rstrip("\n"))
    except OSError as error:
        raise ThreadtoneError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def parse_record(line: str) -> Record:
    """The JSON object on one line. Bytes that were not UTF-8 arrive as lone surrogates."""
    if len(line) > MAX_LINE_LENGTH:
        raise ThreadtoneError(f"the line is past the limit of {MAX_LINE_LENGTH:,} characters; write one comment a line")
    try:
        line.encode()
        # Files that were joined end to end have a byte-order mark at each seam.
        record = _DECODER.decode(line.removeprefix("\ufeff"))
    except UnicodeEncodeError:
        raise ThreadtoneError("not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise ThreadtoneError(f"not JSON ({error.msg}: column {error.pos + 1}); write one object a line") from None
    except (RecursionError, ValueError):
        raise ThreadtoneError("the JSON is nested too deeply, or holds a number too long to read") from None
    if not isinstance(record, dict):
        raise ThreadtoneError("not a JSON object; write one object a line")
    return record


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        yield line
        while line and not line.endswith("\n"):
            line = file.readline(MAX_LINE_LENGTH)
