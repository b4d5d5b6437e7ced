"""Writing rows as CSV, JSON Lines or Parquet. A file appears whole or not at all."""

import csv
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Final

from ..core.errors import ThreadtoneError
from .exports import Kind, Rows

EXCEL_ROWS: Final = 1_048_575
EXCEL_CELL: Final = 32_000
"""Excel spills what is past 32,767 UTF-16 units into new rows."""

# A formula, or digits that Excel would show as 5.2412E+15 or strip of their zeros.
_NOT_TEXT: Final = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]|(?:[0-9]{12,}|0[0-9]+|[0-9]+[eE][0-9]+)\Z")
# Where the list separator is a semicolon, Excel ignores our quotes and starts a cell here.
_INNER_FORMULA: Final = re.compile(r"""(?<=[;\t\r\n])(?=[ "]{0,9}(?:=|[+\-@][^\s;]{0,40}[(|]))""")

_json = partial(json.dumps, ensure_ascii=False, default=lambda time: time.isoformat())


@dataclass(slots=True)
class Written:
    rows: int = 0
    cut: int = 0
    """Cells that were too long for Excel."""


Writer = Callable[[Path, Rows, Written], None]


def writer_for(path: Path, *, raw: bool = False) -> Writer:
    lines, plain_csv = _write_lines, partial(_write_csv, raw=raw)
    writers: dict[str, Writer] = {".csv": plain_csv, ".jsonl": lines, ".ndjson": lines, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise ThreadtoneError(
            f"Cannot tell the format of {path}. End its name in .csv (for Excel), .jsonl or .parquet."
        )
    return writers[path.suffix.lower()]


def write_file(path: Path, writer: Writer, rows: Rows) -> Written:
    written, real = Written(), path.resolve()
    unfinished = real.with_name(f".threadtone-{os.getpid()}.part")
    try:
        try:
            unfinished.touch()
            if real.is_file():
                unfinished.chmod(real.stat().st_mode)
            writer(unfinished, rows, written)
            unfinished.replace(real)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise ThreadtoneError(
            f"Cannot write {path}: {error.strerror or error}.\n"
            "Check that its folder exists and has room, and that no program has the file open."
        ) from None
    return written


def _write_csv(path: Path, rows: Rows, written: Written, *, raw: bool) -> None:
    def text(value: str) -> str:
        if raw:
            return value
        value = "'" * bool(_NOT_TEXT.match(value)) + _INNER_FORMULA.sub("'", value)
        if len(value) > EXCEL_CELL // 2 and len(units := value.encode("utf-16-le")) > 2 * EXCEL_CELL:
            written.cut += 1
            return units[: 2 * EXCEL_CELL].decode("utf-16-le", errors="ignore") + "…"
        return value

    def time(value: datetime) -> str:
        """Excel takes a time with a zone for text."""
        return value.isoformat() if raw else value.replace(tzinfo=None).isoformat(" ", "seconds")

    special: dict[Kind, Callable[[Any], str]] = {"text": text, "time": time, "json": lambda value: text(_json(value))}
    cells = [special.get(kind, str) for kind in rows.columns.values()]
    # Without the byte-order mark, Excel reads UTF-8 in the system's code page.
    with path.open("w", encoding="utf-8" if raw else "utf-8-sig", newline="") as file:
        out = csv.writer(file)
        out.writerow(rows.columns)
        for batch in rows.batches:
            for row in batch:
                out.writerow(["" if value is None else cell(value) for cell, value in zip(cells, row, strict=True)])
            written.rows += len(batch)


def _write_lines(path: Path, rows: Rows, written: Written) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for batch in rows.batches:
            lines = "".join(f"{_json(dict(zip(rows.columns, row, strict=True)))}\n" for row in batch)
            # Some readers take these three for the end of a line.
            file.write(lines.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029"))
            written.rows += len(batch)


def _write_parquet(path: Path, rows: Rows, written: Written) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    types = {"integer": pyarrow.int64(), "real": pyarrow.float64(), "flag": pyarrow.bool_()}
    types |= {"time": pyarrow.timestamp("us", "UTC"), "day": pyarrow.date32()}
    schema = pyarrow.schema([(name, types.get(kind, pyarrow.string())) for name, kind in rows.columns.items()])
    with path.open("wb") as file, ParquetWriter(file, schema, compression="zstd") as out:
        for batch in rows.batches:
            columns = [
                [None if value is None else _json(value) for value in values] if kind == "json" else values
                for kind, values in zip(rows.columns.values(), zip(*batch, strict=True), strict=True)
            ]
            out.write_batch(pyarrow.record_batch(columns, schema=schema))
            written.rows += len(batch)
