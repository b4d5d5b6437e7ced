"""`threadtone judge`: a large language model reads the comments where that counts most."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from ..core.errors import ThreadtoneError
from .options import DbOption, open_database, settings_from
from .terminal import print_json, say, warn

if TYPE_CHECKING:
    from ..learning.judge.answers import Report
    from ..learning.judge.spending import Spending
    from ..storage.db.database import Database

_BUDGET: Final = 300
_FAULTS_SHOWN: Final = 20
_WHY: Final = {"audit": "drawn for audits", "alert": "for alerts", "quote": "quoted", "doubt": "in doubt"}

commands = typer.Typer()


@commands.command()
def judge(
    budget: Annotated[
        int | None,
        typer.Option(min=1, help="The most comments to send.", show_default=f"{_BUDGET}, or no limit with --all"),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Judge every comment, on the declared subjects.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Ask for opinions, spans, flags and intents too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the requests, and send nothing.")] = False,
    write_requests: Annotated[Path | None, typer.Option(help="Write the requests for a Batch API.")] = None,
    read_answers: Annotated[Path | None, typer.Option(help="Store the answers that a Batch API gave.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Also ask for comments that were refused, or whose file is unanswered.")
    ] = False,
    proposals: Annotated[
        bool, typer.Option("--proposals", help="Print the judge's proposals for names and topics, and send nothing.")
    ] = False,
    db: DbOption = None,
) -> None:
    """Have a large language model label the comments that matter most. It fails if none could be judged."""
    from ..learning.judge.server import check_configured
    from ..learning.judge.spending import Spending

    given = (read_answers, proposals, write_requests, dry_run, budget, everything, full, again)
    if (read_answers or proposals) and sum(map(bool, given)) > 1:
        raise ThreadtoneError("--read-answers and --proposals take no other option but --db. Run each by itself.")
    if dry_run and (write_requests or again):
        raise ThreadtoneError("--dry-run changes nothing, so it cannot go with --write-requests or --again.")
    settings = settings_from(db=db)
    if not (dry_run or write_requests or read_answers or proposals):
        check_configured(settings)
    with open_database(settings, create=False) as database:
        if read_answers:
            _read(database, read_answers)
        elif proposals:
            _print_proposals(database)
        else:
            budget = budget or (sys.maxsize if everything else _BUDGET)
            spending = Spending(database, settings, "file" if write_requests else "command", budget, full, dry_run)
            _spend(spending, write_requests, everything=everything, again=again)


def _spend(spending: "Spending", file: Path | None, *, everything: bool, again: bool) -> None:
    from contextlib import closing

    from ..learning.judge import asking, files
    from ..learning.judge.server import Server
    from ..learning.judge.spending import EVERYTHING
    from ..storage.counts.recount import finish_recount, load_rules
    from ..storage.judging.ledger import start_afresh

    database, settings, report = spending.db, spending.settings, spending.report
    with database.read() as connection:
        if everything and not load_rules(connection).declared:
            raise ThreadtoneError("--all judges the declared subjects. Declare one: threadtone subjects add NAME")
    if again:
        with database.write() as connection:
            start_afresh(connection)
    questions = spending.questions(EVERYTHING) if everything else spending.usual()
    if spending.dry:
        for question in questions:
            print_json(files.request_line(question))
        warn(f"{report.sent:,} comments would be sent in {report.requests:,} requests.")
        return
    finish_recount(database)
    asking.outwait_the_dead(database)
    if file:
        files.write_requests(database, file, questions)
        if report.requests:
            say(f"{report.sent:,} comments in {report.requests:,} requests written to {file}.")
            if not settings.judge_model:
                warn("They name no real model. A hosted service needs THREADTONE_JUDGE_MODEL set, and --again.")
    else:
        with closing(Server(settings)) as server:
            asking.ask(database, server, questions, settings.judge_concurrency, report)
    if not (report.requests or report.copied or spending.awaited or spending.given_up):
        say("No comment needs the judge.")
    _tell_of_those_left_out(spending)
    if report.copied or (report.requests and not file):
        _finish(report)
    elif spending.given_up and not report.requests:
        raise typer.Exit(1)


def _read(database: "Database", path: Path) -> None:
    from ..core.comments import Unreadable
    from ..learning.judge.answers import Report, settle
    from ..learning.judge.files import reply_from
    from ..sources.files.jsonl import read_jsonl

    report, faults = Report(), 0
    for line in read_jsonl(path, reply_from):
        if not isinstance(line, Unreadable):
            report.requests += 1
            settle(database, *line, report)
        elif (faults := faults + 1) <= _FAULTS_SHOWN:
            warn(f"{line.source}: {line.reason}")
    if faults > _FAULTS_SHOWN:
        warn(f"{faults:,} lines could not be read.")
    _finish(report)


def _print_proposals(database: "Database") -> None:
    from ..storage.judging.proposals import open_proposals

    with database.read() as connection:
        joins, renamings = open_proposals(connection)
    for name, into in joins:
        say(f"threadtone subjects join -- {_quoted(name)} {_quoted(into)}")
    for id_, name, better in renamings:
        say(f"threadtone themes rename -- {id_} {_quoted(better)}  # now {_quoted(name)}")
    if not (joins or renamings):
        say("The judge has no open proposal.")


def _quoted(name: str) -> str:
    return shlex.quote(" ".join(name.split()))


def _tell_of_those_left_out(spending: "Spending") -> None:
    from ..learning.judge.spending import MOST_REFUSALS

    if spending.awaited:
        say(f"{len(spending.awaited):,} comments were left out, as another run or a file has asked for them.")
    if spending.given_up:
        say(f"{len(spending.given_up):,} comments were left out after {MOST_REFUSALS} refused answers each.")
    if spending.awaited or spending.given_up:
        say("--again asks for those of files and those refused once more.")


def _finish(report: "Report") -> None:
    judged = report.judged.total()
    whys = ", ".join(f"{report.judged[why]:,} {words}" for why, words in _WHY.items() if report.judged[why])
    say(f"{judged:,} comments judged in {report.requests:,} requests{whys and ': '}{whys}.")
    if report.copied:
        say(f"{report.copied:,} more read the same as judged ones, and took their labels.")
    if report.known:
        say(f"{report.known:,} had their answers already.")
    if report.proposals:
        say("The judge has proposals for names and topics. `threadtone judge --proposals` prints them.")
    say(f"Tokens: {report.input_tokens:,} in, {report.output_tokens:,} out.")
    for reason, number in report.unjudged.most_common():
        warn(f"{number:,} not judged: {reason}.")
    if report.failure and report.failure.detail:
        warn(f"The server said: {report.failure.detail}")
    if report.stopped:
        warn("The run stopped early. The next one goes on from here.")
    if not (judged or report.known) and (report.unjudged or not (report.requests or report.copied)):
        raise typer.Exit(1)
