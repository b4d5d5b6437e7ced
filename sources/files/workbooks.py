"""Excel workbooks, a row at a time."""

import re
import warnings
from collections.abc import Iterator
from copy import copy
from itertools import chain, repeat
from typing import IO, Any, Final
from zipfile import ZipFile

from openpyxl.utils.escape import unescape

from ...core.errors import ThreadtoneError
from .columns import columns_of, layout_for
from .grids import Cells, grid_rows
from .options import FileOptions
from .paths import column_key
from .rows import MAX_LINE_LENGTH, Note, Row, Table, too_long
from .workbook_parts import open_workbook

# A workbook keeps its texts in one table, which has to be loaded whole.
MAX_LOADED_BYTES: Final = 500_000_000
_ROW_START: Final = re.compile(rb"<(?:\w+:)?(?:row|si)[ >]")
_FORMULA: Final = re.compile(rb"<(?:\w+:)?f[ >]")


def workbook_tables(file: IO[bytes], name: str, options: FileOptions, note: Note) -> Iterator[Table]:
    """The sheets that were named, or else each sheet that has a text column."""
    # openpyxl warns of extensions that it does not keep, which a reader never misses.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        has_formulas = _check_sizes(file, name)
        book = open_workbook(file)
    except ThreadtoneError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise _damaged(name, error) from None

    passed_over: list[Table] = []
    titles = _chosen([sheet.title for sheet in book.worksheets], name, options)
    any_read = False
    for title in titles:
        table = grid_rows(_cells(book[title], has_formulas, f"{name}[{title}]"), options, note)
        if isinstance(first := next(table, None), Row):
            table = chain([first], table)
            if options.sheets or len(titles) == 1 or layout_for(first, options).has_text:
                any_read = True
                yield table
            else:
                passed_over.append(table)
                note(f"the sheet {title} is not read, as it has no text column. Its columns are: {columns_of(first)}.")
    if not any_read:
        # It is refused as any other table is.
        yield from passed_over[:1]


def _chosen(titles: list[str], name: str, options: FileOptions) -> list[str]:
    by_key = {column_key(title): title for title in titles}
    for title in options.sheets:
        if column_key(title) not in by_key:
            raise ThreadtoneError(f"{name} has no sheet {title}. Give --sheet one of: {', '.join(titles)}.")
    return [title if title in titles else by_key[column_key(title)] for title in options.sheets] or titles


def _cells(sheet: Any, has_formulas: bool, name: str) -> Iterator[Cells]:
    try:
        rows = zip(_rows(sheet), _rows(_as_typed(sheet)) if has_formulas else repeat(None), strict=False)
        for number, (values, typed) in enumerate(rows, start=1):
            # A script that writes the comment "=)" makes a formula, which has no value.
            if typed:
                values = [text if value is None else value for value, text in zip(values, typed, strict=True)]
            yield Cells(f"{name}:{number}", [unescape(value) if isinstance(value, str) else value for value in values])
    except Exception as error:
        raise _damaged(name, error) from None


def _as_typed(sheet: Any) -> Any:
    """The same sheet, giving each formula and not its value. It shares the workbook's texts."""
    typed = copy(sheet)
    typed.parent = copy(sheet.parent)
    typed.parent._data_only = False
    return typed


def _rows(sheet: Any) -> Iterator[Any]:
    # Some programs declare too small a sheet, and the rest would be dropped.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _check_sizes(file: IO[bytes], name: str) -> bool:
    """Refuse what is too large to load, before it is loaded. Return whether any cell may be a formula."""
    has_formulas = False
    with ZipFile(file) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise ThreadtoneError(f"{name} is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx.")
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts if "/worksheets/sheet" not in part.filename) > MAX_LOADED_BYTES:
            raise ThreadtoneError(f"The texts of {name} are past the limit of {MAX_LOADED_BYTES:,} bytes. Use CSV.")
        for part in parts:
            if "/worksheets/" in part.filename or "sharedstrings" in part.filename.lower():
                with archive.open(part) as stream:
                    while chunk := stream.read(MAX_LINE_LENGTH):
                        if len(chunk) == MAX_LINE_LENGTH and not _ROW_START.search(chunk):
                            raise ThreadtoneError(f"A row of {name} is {too_long()}. Shorten it, or use CSV.")
                        has_formulas = has_formulas or bool(_FORMULA.search(chunk))
    return has_formulas


def _damaged(name: str, error: Exception) -> ThreadtoneError:
    return ThreadtoneError(f"{name} is not a sound xlsx workbook ({error}). Open it and save it again, or use CSV.")
