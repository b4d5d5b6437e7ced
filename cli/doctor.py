"""`threadtone doctor`: try each thing that a worker needs, and say what to mend."""

from collections.abc import Callable
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.analysis import Passage
from ..core.errors import ThreadtoneError
from ..core.extras import need_extra
from .options import DbOption, DeviceOption, EncodersOption, ModelOption, load_live_model, open_database, settings_from
from .terminal import say

if TYPE_CHECKING:
    from ..core.settings import Settings

KafkaOption = Annotated[str | None, typer.Option("--kafka", help="The broker, as HOST:PORT.")]


def need_kafka_extra() -> None:
    need_extra("kafka", "Kafka")


def doctor(
    db: DbOption = None,
    kafka: KafkaOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Check the database, the broker, the device and the model, and say what to mend."""
    settings = settings_from(db=db, kafka=kafka, model=model, device=device, encoders=encoders)
    checks = {"database": _database, "broker": _broker, "device": _device, "model": _model}
    passed = [_report(name, check, settings) for name, check in checks.items()]
    raise typer.Exit(0 if all(passed) else 1)


def _report(name: str, check: Callable[["Settings"], str], settings: "Settings") -> bool:
    try:
        verdict, finding = "ok", check(settings)
    except ThreadtoneError as error:
        verdict, finding = "FAIL", str(error)
    say(f"{verdict:<6}{name:<10}{indent(finding, ' ' * 16).lstrip()}")
    return verdict == "ok"


def _database(settings: "Settings") -> str:
    from sqlalchemy import delete, false
    from sqlalchemy.exc import DBAPIError

    from ..storage.comments.pending import count_pending
    from ..storage.db.tables import pending

    with open_database(settings) as db:
        try:
            with db.write() as connection:
                connection.execute(delete(pending).where(false()))
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise ThreadtoneError(f"Cannot write to {db.name}: {cause}\nUse the role that owns the tables.") from None
        return f"{db.name} takes writes; {count_pending(db):,} to analyse, {count_pending(db, failed=True):,} failed"


def _broker(settings: "Settings") -> str:
    if not settings.kafka:
        return "none is named; only `publish` and `worker` need THREADTONE_KAFKA"
    need_kafka_extra()
    from ..streams.broker import broker_from, retried
    from ..streams.decoding import message_reader
    from ..streams.partitions import survey

    message_reader(settings)
    topics = [*filter(None, (settings.kafka_topic, settings.kafka_output_topic, settings.kafka_dead_letter_topic))]
    with broker_from(settings).admin() as admin:
        existing = retried(admin, admin.list_topics)
        lags = [each.lag for each in survey(admin, [settings.kafka_topic], settings.kafka_group).values()]
    missing = ", ".join(topic for topic in topics if topic not in existing)
    if missing and not settings.kafka_create_topics:
        raise ThreadtoneError(f"{settings.kafka} lacks {missing}.\nHave them created, or set kafka_create_topics.")
    found = f"; {settings.kafka_topic} has {len(lags)} partitions and a lag of {sum(lags):,}" if lags else ""
    return f"{settings.kafka} answers{found}" + (f"; the first worker will create {missing}" if missing else "")


def _device(settings: "Settings") -> str:
    from ..models.runtime.devices import choose_device

    return choose_device(settings.device)


def _model(settings: "Settings") -> str:
    from ..pipeline.isolation import analyze_each

    # The database's own check reports its faults.
    model = load_live_model(settings)
    model.warm_up()
    analyze_each(model, [Passage("This works well.")])
    return f"version {model.version} reads a sentence"
