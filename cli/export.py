"""`threadtone export`: write a view to a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import DbOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import say, warn

if TYPE_CHECKING:
    pass

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="Its ending gives the format: .csv, .jsonl or .parquet.")],
    view: Annotated[str, typer.Option(help="Any documented view, such as subject_days.")] = "opinion_facts",
    subject: Annotated[str | None, typer.Option(help="Only this subject, with its children.")] = None,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    since: Since = None,
    until: Until = None,
    raw: Annotated[bool, typer.Option("--raw", help="CSV for programs: nothing is changed for Excel's sake.")] = False,
    db: DbOption = None,
) -> None:
    """Write the opinions, each with its comment, as CSV, JSON Lines or Parquet."""
    from ..answers.export_files import EXCEL_CELL, EXCEL_ROWS, write_file, writer_for
    from ..answers.exports import Choice, read_rows

    writer = writer_for(file, raw=raw)
    with (
        open_database(settings_from(db=db), create=False) as database,
        read_rows(database, Choice(view, subject, platform, *period_of(database, since, until))) as rows,
    ):
        written = write_file(file, writer, rows)
    say(f"Wrote {written.rows:,} row{'s' * (written.rows != 1)} to {file}.")
    if written.cut:
        warn(f"{written.cut:,} cells are cut to {EXCEL_CELL:,} characters, for Excel. --raw keeps them whole.")
    if written.rows > EXCEL_ROWS and file.suffix.lower() == ".csv" and not raw:
        warn(f"Excel opens only the first {EXCEL_ROWS:,}. Narrow them with --subject or --since.")
