"""The commands that take results out: exports and alerts."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ThreadtoneError
from .options import DbOption, open_database, settings_from
from .terminal import print_table, say, warn

if TYPE_CHECKING:
    from ..answers.alerts.checking import Alerts, Outcome, Target
    from ..answers.alerts.messages import Message
    from ..core.settings.alerts import AlertRule
    from ..storage.db.database import Database

commands = typer.Typer()
alerts = typer.Typer(help="A message when a subject turns. The rules are in threadtone.toml.", no_args_is_help=True)
commands.add_typer(alerts, name="alerts")

Since = Annotated[str | None, typer.Option(help="From this date or time on.", metavar="DATE")]
Until = Annotated[str | None, typer.Option(help="Before this date or time.", metavar="DATE")]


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
        read_rows(database, Choice(view, subject, platform, *_period(database, since, until))) as rows,
    ):
        written = write_file(file, writer, rows)
    say(f"Wrote {written.rows:,} row{'s' * (written.rows != 1)} to {file}.")
    if written.cut:
        warn(f"{written.cut:,} cells are cut to {EXCEL_CELL:,} characters, for Excel. --raw keeps them whole.")
    if written.rows > EXCEL_ROWS and file.suffix.lower() == ".csv" and not raw:
        warn(f"Excel opens only the first {EXCEL_ROWS:,}. Narrow them with --subject or --since.")


@alerts.command()
def check(db: DbOption = None) -> None:
    """Check every rule once, and send what is due. For cron or Airflow; it fails if a message cannot be sent."""
    from ..pipeline.assembly import alerts_from

    settings = settings_from(db=db)
    if not settings.alerts:
        say("There is no rule to check. Rules go under [[alerts]] in threadtone.toml, in the working folder.")
        return
    checker = alerts_from(settings)
    with open_database(settings, create=False) as database:
        outcomes = checker.check(database)
    report_alerts(outcomes, quiet_too=True)
    if any(outcome.failures for outcome in outcomes):
        raise typer.Exit(1)


@alerts.command("test")
def replay_rules(
    name: Annotated[str | None, typer.Argument(help="A rule's name.", show_default="every rule")] = None,
    since: Since = None,
    until: Until = None,
    send: Annotated[bool, typer.Option("--send", help="Also send each rule's last message, marked as a test.")] = False,
    db: DbOption = None,
) -> None:
    """Replay rules over the stored history, and show when they would have fired. No alert is recorded."""
    from ..pipeline.assembly import alerts_from

    settings = settings_from(db=db)
    rules = [rule for rule in settings.alerts if name in (None, rule.name)]
    if not rules:
        known = ", ".join(rule.name for rule in settings.alerts)
        raise ThreadtoneError(
            f"No rule is called {name}. The rules are: {known}."
            if known
            else 'There is no rule. Add one to threadtone.toml:\n\n[[alerts]]\nname = "Qwen turns"\nsubject = "Qwen"'
        )
    checker, all_sent = alerts_from(settings), True
    with open_database(settings, create=False) as database:
        start, end = _period(database, since, until)
        for rule in rules:
            message = _replay(database, checker, rule, start, end or datetime.now(UTC))
            if send:
                all_sent &= _send_test(rule, message, list(checker.targets[rule.name].values()))
    if not all_sent:
        raise typer.Exit(1)


def report_alerts(outcomes: Iterable["Outcome"], *, quiet_too: bool = False) -> None:
    for outcome in outcomes:
        lasting = outcome.episode and f"going on since {_minute(outcome.episode.started_at)} UTC"
        state = "FIRED" if outcome.fired else lasting or "quiet"
        if quiet_too or outcome.fired or outcome.sent:
            say(f"{outcome.rule}: {state}{f', {outcome.sent} sent' * bool(outcome.sent)}. {outcome.summary}")
        for failure in outcome.failures:
            warn(f"{outcome.rule}: {failure} The next check tries again.")


def _replay(
    database: "Database", checker: "Alerts", rule: "AlertRule", start: datetime | None, end: datetime
) -> "Message | None":
    from ..answers.alerts.rules import replay
    from ..answers.subjects import find_subject

    with database.read() as connection:
        for name in filter(None, (rule.subject, rule.rival)):
            try:
                find_subject(connection, name)
            except ThreadtoneError as error:
                # It may be a slip, or the eve of a launch.
                warn(f"{rule.name}: {error}")
        episodes = replay(connection, rule, start, end)
    say(f"{rule.name} would have fired {'once' if len(episodes) == 1 else f'{len(episodes):,} times'}.")
    if not episodes:
        return None
    rows = [(_minute(each.started_at), _minute(each.raised_at), each.summary) for each in episodes]
    print_table(("from (UTC)", "to", "why"), rows)
    message = checker.message(database, rule, episodes[-1])
    say(f"\nThe last message:\n\n{message.title}\n{message.body}\n")
    return message


def _send_test(rule: "AlertRule", message: "Message | None", targets: Sequence["Target"]) -> bool:
    from ..answers.alerts.messages import as_test

    if not targets:
        raise ThreadtoneError(f"{rule.name} has nowhere to go. Set alert_urls, or THREADTONE_ALERT_URLS.")
    failures = [target.send(as_test(rule, message)) for target in targets]
    for target, failure in zip(targets, failures, strict=True):
        (warn if failure else say)(failure or f"A test went to {target.name}.")
    return not any(failures)


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def _period(database: "Database", since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    from ..storage.counts.recount import time_zone

    with database.read() as connection:
        zone = time_zone(connection)
    start, end = _time("--since", since, zone), _time("--until", until, zone)
    if start and end and start >= end:
        raise ThreadtoneError("--until must be later than --since. For one day, give the next as --until.")
    return start, end


def _time(flag: str, written: str | None, zone: tzinfo) -> datetime | None:
    """In `zone`, so that its date is the day that the views count it in."""
    if written is None:
        return None
    try:
        time = datetime.fromisoformat(written)
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise ThreadtoneError(f"{flag} {written!r} is no date. Write 2026-03-02 or 2026-03-02T09:00+08:00.") from None
