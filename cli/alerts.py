"""`threadtone alerts`: check the rules, or replay them over the stored history."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ThreadtoneError
from .options import DbOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import print_table, say, warn

if TYPE_CHECKING:
    from ..answers.alerts.checking import Alerts, Outcome, Target
    from ..answers.alerts.messages import Message
    from ..core.settings.alerts import AlertRule
    from ..storage.db.database import Database

commands = typer.Typer()
alerts = typer.Typer(help="A message when a subject turns. The rules are in threadtone.toml.", no_args_is_help=True)
commands.add_typer(alerts, name="alerts")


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
        start, end = period_of(database, since, until)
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
        if (quiet_too and outcome.summary) or outcome.fired or outcome.sent:
            say(f"{outcome.rule}: {state}{f', {outcome.sent} sent' * bool(outcome.sent)}. {outcome.summary}")
        for failure in outcome.failures:
            warn(f"{outcome.rule}: {failure} The next check tries again.")


def _replay(
    database: "Database", checker: "Alerts", rule: "AlertRule", start: datetime | None, end: datetime
) -> "Message | None":
    from ..answers.alerts.rules import replay
    from ..answers.subjects import find_subject

    with database.read() as connection:
        for name in filter(None, (rule.subject, rule.subject and rule.rival)):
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
