"""Printing, such that users' text never acts as an escape code or as Rich markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..storage.db.database import Database

# Control characters but tab and newline, the marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def console(*, stderr: bool = False) -> Console:
    """Into a pipe, lines are not wrapped."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=100_000 if piped else None)


def literal(text: str, style: str = "") -> Text:
    """`text`, safe to print, with every offset where it was."""
    return Text(_UNSAFE.sub("\ufffd", text.replace("\r\n", " \n")), style=style)


def say(message: str) -> None:
    console().print(literal(message), soft_wrap=True)


def warn(message: str) -> None:
    console(stderr=True).print(literal(message, "red"), soft_wrap=True)


def print_json(value: object) -> None:
    """One line of JSON in UTF-8, whatever the locale."""
    line = json.dumps(value, ensure_ascii=False, default=_plain)
    sys.stdout.buffer.write(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n")


def print_table(columns: Iterable[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(columns):
        numeric = any(isinstance(row[index], int | float | Decimal) for row in rows)
        table.add_column(literal(column), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(literal("" if value is None else str(_plain(value))) for value in row))
    console().print(table)


def print_headed(heading: str, columns: Iterable[str], rows: Sequence[Sequence[object]]) -> bool:
    """Print nothing if there are no rows, and say whether there were any."""
    if rows:
        say(heading)
        print_table(columns, rows)
    return bool(rows)


def print_query(database: "Database", heading: str, query: str, **parameters: object) -> bool:
    from sqlalchemy import text

    with database.read() as connection:
        result = connection.execute(text(query), parameters)
        return print_headed(heading, result.keys(), result.all())


def progress_bar() -> "Progress":
    """A bar on standard error, shown only in a terminal."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    return Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    return value.hex() if isinstance(value, bytes) else str(value)
