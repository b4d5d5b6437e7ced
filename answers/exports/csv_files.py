"""CSV that a program can read exactly, and in which a spreadsheet finds nothing to run.

Nothing is added to a cell or cut from it. The sign that would start a formula is swapped for one that looks like it,
so that every offset holds.
"""

import codecs
import csv
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import IO, Any, Final

from .rows import Kind, Rows, as_json
from .xlsx_files import fitted

_SIGN: Final = "[-+@－＋＠]"
# A function's call, a link to a program, or a cell of another workbook. Without one, `- too slow` can do nothing.
# A word that follows another and has a space before its bracket is prose.
_ACTS: Final = r"(?:\w[(（]|(?<![\w\s])\s*+\w++\s+[(（]|\||!\$?\w)"
_SUM: Final = r"[\d.]+[+*/^][-+*/^\d.]+\Z"
_FORMULA: Final = re.compile(
    rf"\A\s*(?:[=＝]|{_SIGN}(?={_SUM}|(?s:.*?){_ACTS}))"
    # Where the list separator is a semicolon, Excel ignores our quotes and starts a cell here.
    rf'|(?<=[;\t\r\n])[ "]*[=＝]|(?<=[;\r\n])[ "]*{_SIGN}(?=[^;\r\n]*?{_ACTS})'
)
_LOOKALIKES: Final = str.maketrans("=＝+＋-－@＠", "꞊꞊˖˖‐‐﹫﹫")
_NEEDED_TO_ACT: Final = "=＝(（|!"
_WITHOUT_ACTS: Final = str.maketrans(_NEEDED_TO_ACT, "꞊꞊❨❨ǀǃ")
_AS_ESCAPES: Final = {ord(sign): f"\\u{ord(sign):04x}" for sign in _NEEDED_TO_ACT}


def write_csv(file: IO[bytes], rows: Rows, *, raw: bool) -> int:
    """Returns how many cells were changed, which under `raw` is none."""

    def time(value: datetime) -> str:
        """Excel takes a time with a zone for text."""
        return value.isoformat() if raw else value.replace(tzinfo=None).isoformat(" ", "seconds")

    special: dict[Kind, Callable[[Any], str]] = {"time": time, "json": as_json if raw else _inert_json}
    writers = [special.get(kind, str) for kind in rows.columns.values()]
    texts = [] if raw else [name for name, kind in rows.columns.items() if kind == "text"]
    spans = [name for name in texts if {"text", f"{name}_start"} <= rows.columns.keys()]
    # Without the byte-order mark, Excel reads UTF-8 in the system's code page.
    out = csv.writer(codecs.getwriter("utf-8" if raw else "utf-8-sig")(file))
    out.writerow(rows.columns)
    changed = 0
    for row in rows:
        cells = {
            name: "" if value is None else write(value)
            for name, write, value in zip(rows.columns, writers, row, strict=True)
        }
        if swapped := {name: safe for name in texts if (safe := _inert(cells[name])) != cells[name]}:
            safe_cells = _with_spans_agreeing(cells | swapped, spans)
            changed += sum(safe_cells[name] != cells[name] for name in texts)
            cells = safe_cells
        out.writerow(cells.values())
    return changed


def _inert(text: str) -> str:
    text = _FORMULA.sub(lambda start: start[0].translate(_LOOKALIKES), text)
    # Excel spills the rest of a long cell into new cells, which may start anywhere.
    head = fitted(text)
    return head + text[len(head) :].translate(_WITHOUT_ACTS)


def _inert_json(value: object) -> str:
    """JSON has another way to write any character, so its value stays exact."""
    text = as_json(value)
    return text if _inert(text) == text else text.translate(_AS_ESCAPES)


def _with_spans_agreeing(cells: dict[str, str], spans: Sequence[str]) -> dict[str, str]:
    """A sign that is swapped in a span or in the text is swapped in both, so `text[start:end]` is still the span."""
    places = {name: slice(int(cells[f"{name}_start"]), int(cells[f"{name}_end"])) for name in spans if cells[name]}
    for place in places.values():
        text = cells["text"]
        cells["text"] = text[: place.start] + _inert(text[place]) + text[place.stop :]
    return cells | {name: cells["text"][place] for name, place in places.items()}
