"""`threadtone export`: write a view to a file."""

from pathlib import Path
from typing import Annotated

import typer

from .options import DbOption, SavedOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import say, warn

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="Its ending gives the format: .csv, .xlsx, .jsonl or .parquet.")],
    view: Annotated[str, typer.Option(help="Any documented view, such as subject_days.")] = "opinion_facts",
    subject: Annotated[str | None, typer.Option(help="Only this subject, with its children.")] = None,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    since: Since = None,
    until: Until = None,
    search: Annotated[str | None, typer.Option(help="Only comments with these words.", metavar="WORDS")] = None,
    saved: SavedOption = None,
    raw: Annotated[bool, typer.Option("--raw", help="CSV for programs only: formulas are left as they are.")] = False,
    db: DbOption = None,
) -> None:
    """Write the opinions, each with its comment, as CSV, an Excel workbook, JSON Lines or Parquet."""
    from ..answers.exports.files import write_file, writer_for
    from ..answers.exports.rows import Choice, read_rows
    from ..answers.exports.xlsx_files import CELL_LENGTH

    writer = writer_for(file, raw=raw)
    with open_database(settings_from(db=db), create=False) as database:
        choice = Choice(view, subject, platform, *period_of(database, since, until), search, saved)
        with read_rows(database, choice) as rows:
            changed = write_file(file, writer, rows)
    say(f"Wrote {rows.count:,} row{'s' * (rows.count != 1)} to {file}.")
    cells = f"{changed:,} cell{'s' * (changed != 1)}"
    if file.suffix.lower() == ".csv" and not raw:
        say("For Excel, export to .xlsx: in a CSV file it rounds long ids.")
        if changed:
            warn(f"In {cells}, a sign that could start a formula is swapped for a look-alike. --raw leaves it.")
    elif changed:
        warn(f"The text of {cells} is cut at Excel's limit of {CELL_LENGTH:,} characters. Other formats keep it whole.")
