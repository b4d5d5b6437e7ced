"""Rows of cells under a header, as CSV files and sheets hold them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Final, NamedTuple

from ...core.comments import Unreadable
from .columns import count_known
from .options import FileOptions
from .paths import column_key
from .rows import Note, Row, Table

HEADER_WITHIN: Final = 30


class Cells(NamedTuple):
    source: str
    values: Sequence[Any]
    written: str | None = None


def header_rank(values: Sequence[Any], options: FileOptions) -> tuple[int, int]:
    """Higher for a likelier header: by its known names, then by its width. A title of one word is none."""
    names = [str(value) for value in values if not _is_blank(value)]
    return count_known(names, options), len(names)


def find_header(head: Sequence[Sequence[Any]], options: FileOptions) -> int:
    """Which of the first rows is the header. The widest stands in if none has a known name."""
    ranks = [header_rank(values, options) for values in head]
    widths = sorted(width for _, width in ranks if width)
    usual = widths[len(widths) // 2] if widths else 0
    # A title such as "Comments" is a known name too, but it is narrower than the rows below it.
    return max(range(len(head)), key=lambda at: (ranks[at][0] if ranks[at][1] > 1 or usual < 2 else 0, ranks[at][1]))


def grid_rows(grid: Iterator[Cells | Unreadable], options: FileOptions, note: Note) -> Table:
    """Name each row's cells. Empty rows, a title above the header and repeats of the header are passed over."""
    head: list[Cells | Unreadable] = []
    for cells in (filled := _filled(grid)):
        head.append(cells)
        if len(head) == HEADER_WITHIN:
            break
    if not head:
        return
    at = find_header([cells.values if isinstance(cells, Cells) else () for cells in head], options)
    if isinstance(header := head[at], Unreadable):
        yield from (cells for cells in chain(head, filled) if isinstance(cells, Unreadable))
        return
    if at:
        note(f"the header is at {header.source}. What stands above it is not read.")
    names, keys = _names(header.values), _keys(header.values)
    for cells in chain(head[at + 1 :], filled):
        if isinstance(cells, Unreadable):
            yield cells
        elif _repeats(cells.values, keys):
            names = _names(cells.values)
        else:
            yield _row(cells, names)


def _filled(grid: Iterable[Cells | Unreadable]) -> Iterator[Cells | Unreadable]:
    return (cells for cells in grid if isinstance(cells, Unreadable) or not all(map(_is_blank, cells.values)))


def _row(cells: Cells, names: list[str]) -> Row | Unreadable:
    values = cells.values
    # A sheet leaves out the empty cells that end a row, and a separator in a cell moves nothing there.
    if cells.written is None:
        padded = [*values, *[None] * (len(names) - len(values))]
        return Row(cells.source, dict(zip(names, padded, strict=False)))
    row = Row(cells.source, dict(zip(names, values, strict=False)), cells.written)
    if len(values) < len(names) or not all(map(_is_blank, values[len(names) :])):
        return row.unreadable(
            f"the header has {len(names)} cells, and this row {len(values)}; "
            "give each column a cell, and put quotes round any that holds a separator or a line break"
        )
    return row


def _names(values: Sequence[Any]) -> list[str]:
    names = ["" if value is None else str(value).strip() for value in values]
    while names and not names[-1]:
        names.pop()
    unique: dict[str, None] = {}
    for number, name in enumerate(names, start=1):
        unique[f"{name or 'column'} ({number})" if name in unique or not name else name] = None
    return list(unique)


def _keys(values: Sequence[Any]) -> set[str]:
    return {column_key(str(value)) for value in values if not _is_blank(value)}


def _repeats(values: Sequence[Any], keys: set[str]) -> bool:
    """Joined files repeat their header, perhaps in another order. Under a lone column it may be a comment."""
    first = next(value for value in values if not _is_blank(value))
    is_short = isinstance(first, str) and len(first) < 100
    return len(keys) > 1 and is_short and column_key(first) in keys and _keys(values) == keys


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
