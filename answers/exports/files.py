"""Choosing a format by a file's name, and writing the file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Final

from ...core.errors import ThreadtoneError
from ...core.whole_files import whole_file
from .csv_files import write_csv
from .rows import Rows, as_json
from .xlsx_files import write_xlsx

Writer = Callable[[IO[bytes], Rows], int]
"""Returns how many cells it had to change."""

# Some readers take these three for the end of a line.
_LINE_ENDS: Final = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}


def writer_for(path: Path, *, raw: bool = False) -> Writer:
    writers: dict[str, Writer] = {".csv": partial(write_csv, raw=raw), ".xlsx": write_xlsx, ".parquet": _write_parquet}
    writers |= dict.fromkeys((".jsonl", ".ndjson"), _write_lines)
    if path.suffix.lower() not in writers:
        raise ThreadtoneError(
            f"Cannot tell the format of {path}. End its name in .csv, .xlsx (for Excel), .jsonl or .parquet."
        )
    return writers[path.suffix.lower()]


def write_file(path: Path, writer: Writer, rows: Rows) -> int:
    try:
        with whole_file(path) as file:
            return writer(file, rows)
    except OSError as error:
        raise ThreadtoneError(
            f"Cannot write {path}: {error.strerror or error}.\n"
            "Check that its folder exists and has room, and that no program has the file open."
        ) from None


def _write_lines(file: IO[bytes], rows: Rows) -> int:
    for row in rows:
        line = as_json(dict(zip(rows.columns, row, strict=True)))
        for end, escaped in _LINE_ENDS.items():
            line = line.replace(end, escaped)
        file.write(f"{line}\n".encode())
    return 0


def _write_parquet(file: IO[bytes], rows: Rows) -> int:
    from pyarrow.parquet import ParquetWriter

    from .arrow import arrow_batches

    batches = arrow_batches(rows)
    with ParquetWriter(file, batches.schema, compression="zstd") as out:
        for batch in batches:
            out.write_batch(batch)
    return 0
