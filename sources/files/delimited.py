"""CSV and its kin. A stray quote costs one line, and never swallows the rows below it."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Final

from ...core.comments import Unreadable
from ...core.errors import ThreadtoneError
from .grids import HEADER_WITHIN, Cells, find_header, grid_rows, header_rank
from .opening import lines_of
from .options import FileOptions
from .rows import ENCODING_ADVICE, MAX_LINE_LENGTH, Note, Table, check_decoded, too_long

_SEPARATORS: Final = ",;\t|"
# In a file of one column, a comma is part of the text.
_NO_SEPARATOR: Final = "\x1f"
_START_KEPT: Final = 10_000
_BAD_QUOTES: Final = 'a quote is not closed, or stands inside a quoted cell; write a quote in a cell as ""'


def delimited_rows(head: Sequence[str], pieces: Iterator[str], name: str, options: FileOptions, note: Note) -> Table:
    """`pieces` is the whole file, and `head` is its start."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    lines = [line[:_START_KEPT].removeprefix("\ufeff") for line in head if line.strip(' \r\n"' + _SEPARATORS)]
    separator, header = _separator(lines[:HEADER_WITHIN], options)
    try:
        check_decoded(header)
    except ThreadtoneError:
        raise ThreadtoneError(f"{name} is not {options.encoding.upper()}: {ENCODING_ADVICE}.") from None
    spaced = separator != "\t" and header.count(f"{separator} ") == header.count(separator) > 0
    return grid_rows(_cells(_Lines(lines_of(pieces, name)), name, separator, spaced), options, note)


def _separator(lines: Sequence[str], options: FileOptions) -> tuple[str, str]:
    """The separator that gives the best header, and that header's line."""
    if not lines:
        return ",", ""
    tried = []
    for separator in _SEPARATORS:
        rows = [next(csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=True)) for line in lines]
        at = find_header(rows, options)
        known, width = header_rank(rows[at], options)
        tried.append(((known if width > 1 else 0, width), separator if len(rows[at]) > 1 else _NO_SEPARATOR, lines[at]))
    (known, _), separator, header = max(tried, key=lambda trial: trial[0])
    if not known and header_rank([lines[0].strip('"\r\n')], options)[0]:
        return _NO_SEPARATOR, lines[0]
    return separator, header


class _Lines:
    """Feeds the csv module, and remembers the lines of the row that it is reading."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self._given_back_to = self._size = 0
        self.number = 1
        self.row: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.row.append(line)
        self._size += len(line)
        if self._size > MAX_LINE_LENGTH:
            raise csv.Error
        return line

    def next_row(self) -> None:
        self.number += len(self.row)
        self.row, self._size = [], 0

    def keep_first_line(self) -> None:
        """Have the row's other lines read again. None is given back twice, which would take quadratic time."""
        if self.number + len(self.row) > self._given_back_to and self.number < self._given_back_to - 1:
            return
        self._given_back_to = max(self._given_back_to, self.number + len(self.row))
        self._again.extendleft(reversed(self.row[1:]))
        del self.row[1:]


def _cells(lines: _Lines, name: str, separator: str, spaced: bool) -> Iterator[Cells | Unreadable]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    while True:
        lines.next_row()
        source = f"{name}:{lines.number}"
        try:
            values: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            lines.keep_first_line()
            values = None
        written = "".join(lines.row)
        try:
            if len(written) > MAX_LINE_LENGTH:
                written = written[:_START_KEPT]
                raise ThreadtoneError(f"the row is {too_long()}; shorten it")
            check_decoded(written)
            if values is None:
                # TSV is often written with no quoting at all.
                if separator not in ("\t", _NO_SEPARATOR) or len(lines.row) > 1:
                    raise ThreadtoneError(_BAD_QUOTES)
                values = written.rstrip("\r\n").split(separator)
            yield Cells(source, values, written)
        except ThreadtoneError as error:
            yield Unreadable(source, str(error), written.rstrip("\r\n"))
