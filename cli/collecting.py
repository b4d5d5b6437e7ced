"""`threadtone collect`: fetch comments from platforms, once or for as long as it runs."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.comments import Comment
from ..core.errors import ThreadtoneError
from .analysis import analyze_pending, batch_step
from .doctor import need_kafka_extra
from .options import (
    AuthorNamesOption,
    DbOption,
    DeviceOption,
    EncodersOption,
    ModelOption,
    open_database,
    settings_from,
)
from .outputs import report_alerts
from .terminal import console, literal, say, warn

if TYPE_CHECKING:
    from ..core.settings import Settings
    from ..pipeline.batch import BatchStep
    from ..sources.platforms import Query
    from ..sources.platforms.registry import Request

commands = typer.Typer()


@commands.command()
def collect(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help="A post's URL, or hackernews, bluesky, mastodon, reddit or youtube, as in reddit/NAME:WORDS.",
            show_default="the setting `sources`",
        ),
    ] = None,
    search: Annotated[str | None, typer.Option(help="Search for these words, in place of the hot list.")] = None,
    community: Annotated[str | None, typer.Option(help="A subreddit, hashtag, account, feed or channel.")] = None,
    since: Annotated[str | None, typer.Option(help="Comments from this time on: 2026-01-31, or 12h, 7d.")] = None,
    until: Annotated[str | None, typer.Option(help="Comments before this time.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, max=1_000, help="Threads a source.", show_default="30")] = None,
    tag: Annotated[str | None, typer.Option(help="Label the comments, for the views.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep going: new replies, edits and deletions.")] = False,
    once: Annotated[bool, typer.Option("--once", help="One round of --watch, for a scheduler.")] = False,
    output: Annotated[Path | None, typer.Option(help="Append JSON Lines to this file; - prints them.")] = None,
    publish: Annotated[bool | None, typer.Option("--publish", help="Send to Kafka, for the workers.")] = None,
    kafka: Annotated[str | None, typer.Option(help="Send to this broker, as HOST:PORT.")] = None,
    list_only: Annotated[bool, typer.Option("--list", help="Print the sources, one a line, and fetch none.")] = False,
    db: DbOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
    author_names: AuthorNamesOption = None,
) -> None:
    """Fetch threads from platforms and analyse them. Safe to repeat. Exits with 1 if a source failed."""
    from ..sources.platforms.registry import platforms

    if output and (publish or kafka):
        raise ThreadtoneError("Comments go to one place. Leave out either --output, or --publish and --kafka.")
    if (watch or once) and until:
        raise ThreadtoneError("--watch and --once follow what is new, and --until rules that out. Leave out one.")
    Comment(id="checks the tag", tag=tag)
    flags = _query(search, community, since, until)
    shared = {"db": db, "model": model, "device": device, "encoders": encoders, "author_names": author_names}
    settings = settings_from(collect_limit=limit, collect_publish=bool(kafka) or publish, kafka=kafka, **shared)
    named = sources or settings.sources
    if not named and not list_only:
        raise ThreadtoneError(
            f"Name a thread's address or a source: {', '.join(platforms())}.\n"
            'For example: threadtone collect hackernews --search "electric kettle"'
        )
    requests, all_known = _resolve(named, flags)
    if list_only:
        for request in requests:
            say(request.name)
    elif requests:
        all_known &= _run(requests, settings, output, tag, watch=watch or once, once=once)
    raise typer.Exit(0 if all_known else 1)


def _query(search: str | None, community: str | None, since: str | None, until: str | None) -> "Query":
    from ..sources.platforms import Query
    from ..sources.platforms.period import parse_time

    for flag, words in (("--search", search), ("--community", community)):
        if words is not None and not words.strip():
            raise ThreadtoneError(f"{flag} is empty. Fill it in, or leave it out for the hot list.")
    start, end = parse_time("--since", since), parse_time("--until", until)
    if start and end and start >= end:
        raise ThreadtoneError("--since must be earlier than --until. For one day, give the next day as --until.")
    return Query(community=community, search=search, since=start, until=end)


def _resolve(named: Sequence[str], flags: "Query") -> tuple[list["Request"], bool]:
    from ..sources.platforms.registry import resolve

    requests, all_known = {}, True
    for text in named:
        try:
            request = resolve(text, flags)
            requests[request.name] = request
        except ThreadtoneError as error:
            warn(f"{text}: {error}")
            all_known = False
    return list(requests.values()), all_known


def _run(
    requests: Sequence["Request"],
    settings: "Settings",
    output: Path | None,
    tag: str | None,
    *,
    watch: bool,
    once: bool,
) -> bool:
    """Each source runs in a thread of its own, so that one's waiting holds up no other. False if one failed."""
    from ..pipeline.collecting import Collector
    from ..pipeline.destinations import Destination, ToDatabase, ToFile
    from ..pipeline.watching import Watch
    from ..sources.platforms import Web
    from ..streams.rows import ToKafka

    with ExitStack() as stack:
        web = stack.enter_context(closing(Web(settings)))
        destination: Destination
        if output:
            destination = ToFile(output, web.stopping.set)
        elif settings.collect_publish:
            need_kafka_extra()
            destination = ToKafka(settings)
        else:
            database = stack.enter_context(open_database(settings))
            destination = ToDatabase(batch_step(settings, database, promoted=once or not watch))
        direct = destination if isinstance(destination, ToDatabase) else None
        collectors = [Collector(request, settings, web, destination, _report, tag) for request in requests]
        if watch:
            database = direct.step.db if direct else stack.enter_context(open_database(settings))
            watches = [Watch(collector, database) for collector in collectors]
        if watch and not once:
            _report(f"Watching {', '.join(request.name for request in requests)}. Ctrl-C stops.", False)
            threads = _start([each.run for each in watches])
            return _watch(threads, web.stopping, direct.step if direct else None, settings)
        for thread in _start([each.round for each in watches] if watch else [each.collect for each in collectors]):
            thread.join()
        if direct:
            say(f"{direct.tally.new:,} new, {direct.tally.changed:,} changed, {direct.tally.unchanged:,} unchanged.")
            if direct.tally.unreadable:
                say('Unreadable records are kept: threadtone sql "SELECT source, reason FROM unreadable"')
            analyze_pending(direct.step)
    return not any(collector.failed for collector in collectors)


def _start(jobs: Sequence[Callable[[], object]]) -> list[Thread]:
    threads = [Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    return threads


def _watch(threads: Sequence[Thread], stopping: Event, step: "BatchStep | None", settings: "Settings") -> bool:
    """Analyse what the sources store and check the alerts, until a signal. False if no source is left."""
    from ..pipeline.assembly import alerts_from
    from ..pipeline.rollout import Rollout
    from ..storage.db.database import DatabaseUnavailableError

    rollout, alerts = Rollout(settings), alerts_from(settings)
    with _signals() as received:
        while not received and any(thread.is_alive() for thread in threads):
            try:
                if step:
                    # After each batch too, since a busy feed may never let the queue run dry.
                    for _ in chain(rollout.catch_up(step), [None]):
                        if received:
                            break
                        report_alerts(alerts.check_if_due(step.db))
                stopping.wait(0.5)
            except DatabaseUnavailableError as error:
                warn(str(error))
                stopping.wait(5)
    stopping.set()
    # A source that is still waiting for a reply has saved no cursor for it.
    for thread in threads:
        thread.join(3 / len(threads))
    return bool(received)


@contextmanager
def _signals() -> Iterator[list[int]]:
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _report(line: str, failure: bool) -> None:
    """To standard error, since standard output may carry the comments."""
    console(stderr=True).print(literal(line, "red" if failure else ""), soft_wrap=True)
