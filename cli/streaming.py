"""The commands of the Kafka pipeline."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ThreadtoneError
from .doctor import KafkaOption, doctor, need_kafka_extra
from .files import Sources, reads_files, reported
from .options import AuthorNamesOption, DbOption, DeviceOption, EncodersOption, ModelOption, settings_from
from .terminal import print_json, say, warn

if TYPE_CHECKING:
    from ..core.settings import Settings

commands = typer.Typer()
dead_letters = typer.Typer(
    no_args_is_help=True, callback=need_kafka_extra, help="List and replay the messages that could not be read."
)
commands.add_typer(dead_letters, name="dead-letters")
commands.command()(doctor)

TopicOption = Annotated[
    str | None, typer.Option("--topic", help="The topic of comments.", show_default="threadtone.comments")
]
GroupOption = Annotated[
    str | None, typer.Option("--group", help="The workers' consumer group.", show_default="threadtone")
]


@commands.command()
@reads_files
def publish(sources: Sources, kafka: KafkaOption = None, topic: TopicOption = None) -> None:
    """Send comments to Kafka, and wait until each is confirmed. Safe to repeat."""
    need_kafka_extra()
    from ..streams import publishing

    if not sources:
        raise ThreadtoneError("Name a file of comments, or try `threadtone publish --sample`.")
    settings = settings_from(kafka=kafka, kafka_topic=topic)
    refused: list[str] = []
    rows = (row for name, items in sources.items() for row in reported(name, items, refused))
    published, unreadable = publishing.publish(settings, rows)
    say(f"{published:,} published to {settings.kafka_topic}, {unreadable:,} unreadable.")
    if unreadable:
        say('A worker will keep the unreadable rows: threadtone sql "SELECT * FROM unreadable"')
    raise typer.Exit(1 if refused else 0)


@commands.command()
def worker(
    kafka: KafkaOption = None,
    topic: TopicOption = None,
    group: GroupOption = None,
    start: Annotated[
        str | None, typer.Option(help="Where a new group starts: earliest or latest.", show_default="earliest")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="Serve /healthz and /metrics here.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(help="Their port.", show_default="8066, or a free one")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what the next messages would become, and commit nothing.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many messages --dry-run prints.")] = 20,
    db: DbOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
    author_names: AuthorNamesOption = None,
) -> None:
    """Consume comments from Kafka, store them and analyse them. Start more to go faster."""
    need_kafka_extra()
    settings = settings_from(
        kafka=kafka,
        kafka_topic=topic,
        kafka_group=group,
        kafka_start=start,
        worker_host=host,
        worker_port=port,
        db=db,
        model=model,
        device=device,
        encoders=encoders,
        author_names=author_names,
    )
    if dry_run:
        _print_preview(settings, limit)
        return
    from ..core.logs import log_as_json
    from ..streams.assembly import make_worker
    from ..streams.runner import run_worker

    log_as_json()
    raise typer.Exit(run_worker(make_worker(settings)))


def _print_preview(settings: "Settings", limit: int) -> None:
    from ..streams.preview import preview

    shown = 0
    for row in islice(preview(settings), limit):
        print_json(row)
        shown += 1
    if not shown:
        warn(f"No message of {settings.kafka_topic} waits for {settings.kafka_group}. Another --group sees all.")


@dead_letters.command("list")
def list_letters(
    replayed_too: Annotated[bool, typer.Option("--all", help="List those that were replayed too.")] = False,
    kafka: KafkaOption = None,
    group: GroupOption = None,
) -> None:
    """Print each dead letter with its reason, as JSON Lines."""
    from ..streams.broker import broker_from
    from ..streams.dead_letters import waiting_letters

    for letter in waiting_letters(
        broker_from(settings_from(kafka=kafka, kafka_group=group)), replayed_too=replayed_too
    ):
        message = letter.value.decode(errors="backslashreplace")
        print_json(
            {"source": letter.source, "reason": letter.reason, "replayable": bool(letter.topic), "message": message}
        )


@dead_letters.command("replay")
def replay_letters(kafka: KafkaOption = None, group: GroupOption = None) -> None:
    """Send the dead letters back to their topic, once the mapping or the decoder is mended."""
    from ..streams.broker import broker_from
    from ..streams.dead_letters import replay

    sent, left = replay(broker_from(settings_from(kafka=kafka, kafka_group=group)))
    say(f"{sent:,} replayed.")
    if left:
        warn(f"{left:,} came from files or are too large: publish them anew. `dead-letters list --all` shows them.")
