"""`threadtone collect`: fetch comments from platforms, once or for as long as it runs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.comments import Comment
from ..core.errors import ThreadtoneError
from ..core.times import period_from
from .alerts import report_alerts
from .analysis import analyze_pending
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
from .terminal import console, literal, say, warn

if TYPE_CHECKING:
    from ..core.settings import Settings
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

    for flag, words in (("--search", search), ("--community", community)):
        if words is not None and not words.strip():
            raise ThreadtoneError(f"{flag} is empty. Fill it in, or leave it out for the hot list.")
    start, end = period_from(since, until)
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
    """False if a source failed."""
    from ..pipeline.assembly import step_from
    from ..pipeline.collecting import Collector
    from ..pipeline.destinations import Destination, ToDatabase, ToFile
    from ..pipeline.supervisor import start, supervise
    from ..pipeline.watching import Watch
    from ..sources.platforms import Web

    with ExitStack() as stack:
        web = stack.enter_context(closing(Web(settings)))
        destination: Destination
        if output:
            destination = ToFile(output, web.stopping.set)
        elif settings.collect_publish:
            need_kafka_extra()
            from ..streams.publishing import ToKafka

            destination = ToKafka(settings)
        else:
            database = stack.enter_context(open_database(settings))
            destination = ToDatabase(step_from(database, settings))
        direct = destination if isinstance(destination, ToDatabase) else None
        peers = Counter(request.source for request in requests)
        collectors = [
            Collector(each, settings, web, destination, _report, tag, peers[each.source]) for each in requests
        ]
        if watch:
            database = direct.step.db if direct else stack.enter_context(open_database(settings))
            watches = [Watch(collector, database) for collector in collectors]
        if watch and not once:
            _report(f"Watching {', '.join(request.name for request in requests)}. Ctrl-C stops.", False)
            threads = start([each.run for each in watches])
            return supervise(threads, web.stopping, direct.step if direct else None, settings, report_alerts, warn)
        for thread in start([each.round for each in watches] if watch else [each.collect for each in collectors]):
            thread.join()
        if direct:
            say(f"{direct.tally.new:,} new, {direct.tally.changed:,} changed, {direct.tally.unchanged:,} unchanged.")
            if direct.tally.unreadable:
                say('Unreadable records are kept: threadtone sql "SELECT source, reason FROM unreadable"')
            analyze_pending(direct.step)
    return not any(collector.failed for collector in collectors)


def _report(line: str, failure: bool) -> None:
    """To standard error, since standard output may carry the comments."""
    console(stderr=True).print(literal(line, "red" if failure else ""), soft_wrap=True)
