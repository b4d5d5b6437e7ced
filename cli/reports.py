"""`threadtone report`: a subject's report, as a file or by mail."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ThreadtoneError
from .options import DbOption, SavedOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import say, warn

if TYPE_CHECKING:
    from ..answers.reports.blocks import Document
    from ..core.settings import Settings
    from ..storage.db.database import Database

commands = typer.Typer()


@commands.command()
def report(
    subject: Annotated[str, typer.Argument(help="A subject's name, in any of its spellings.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Its ending gives the format: .html or .md.", metavar="FILE", show_default="SUBJECT.html"),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(help="A rival. You can repeat it.", metavar="SUBJECT", show_default="those most compared with it"),
    ] = None,
    since: Since = None,
    until: Until = None,
    saved: SavedOption = None,
    send: Annotated[bool, typer.Option("--send", help="Send it to the addresses in report_urls.")] = False,
    no_summary: Annotated[bool, typer.Option("--no-summary", help="Do not ask the judge for a summary.")] = False,
    db: DbOption = None,
) -> None:
    """Write a report on a subject: its trend and turns, complaints, praise, rivals and what people want."""
    from ..answers.counting.scope import scope_from
    from ..answers.reports.composing import compose
    from ..answers.reports.formats import file_name, format_for, save
    from ..answers.reports.sending import send_report, targets_from

    settings = settings_from(db=db)
    if out:
        format_for(out)
    targets = targets_from(settings) if send else []
    with open_database(settings, create=False) as database:
        start, end = period_of(database, since, until)
        document = compose(database, subject, against or (), scope_from(since=start, until=end, saved=saved))
        if settings.judge_url and not no_summary:
            document = _summed_up(database, settings, document)
    if out or not send:
        save(document, out := out or Path(file_name(document.subject)))
        say(f"Wrote the report on {document.subject} to {out}.")
    failures = [send_report(target, document, file_name(document.subject)) for target in targets]
    for target, failure in zip(targets, failures, strict=True):
        (warn if failure else say)(failure or f"The report on {document.subject} went to {target.name}.")
    if any(failures):
        raise typer.Exit(1)


def _summed_up(database: "Database", settings: "Settings", document: "Document") -> "Document":
    from ..answers.reports.summary import evidence_in, with_summary
    from ..learning.judge.summary import summarize

    headline, findings = evidence_in(document)
    if not findings:
        return document
    try:
        return with_summary(document, summarize(database, settings, headline, findings), settings.judge_model or "")
    except ThreadtoneError as error:
        warn(f"{error}\nThe report goes without a summary.")
        return document
