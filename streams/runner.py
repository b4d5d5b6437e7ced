"""`threadtone worker` as a process: its Faust app, its start, and its end on a signal."""

import asyncio
import logging
import os
import signal
import threading
from contextlib import closing, suppress
from tempfile import TemporaryDirectory
from typing import Any, Final

import faust
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError
from faust.tables import TableManager
from kafka import OffsetAndMetadata
from kafka.errors import CommitFailedError

from ..core.errors import ThreadtoneError
from ..core.logs import log
from .agent import Agent
from .broker import ACL_ADVICE, Broker
from .partitions import survey
from .worker import PASSING_FAULTS, Worker

_SIGNALS: Final = (signal.SIGTERM, signal.SIGINT)


class _NoTables(TableManager):
    async def on_start(self) -> None:
        """As Faust's own, less the second that it sleeps first, for tables to be declared."""
        await self._update_channels()
        await self.recovery.start()


def run_worker(worker: Worker) -> int:
    """Consume until a signal, and return the exit status. A fault at the start raises ThreadtoneError."""
    settings = worker.settings
    for number in _SIGNALS:
        signal.signal(number, _leave)
    with closing(worker), TemporaryDirectory(prefix="threadtone-") as folder:
        worker.broker.ensure_topics(settings.kafka_topic)
        if settings.kafka_start == "latest":
            _start_from_now(worker.broker)
        worker.open()
        worker.monitor.serve(settings.worker_host, settings.worker_port)
        # Not asyncio.run, which would wait for tasks that a dead broker never lets finish.
        return asyncio.new_event_loop().run_until_complete(_consume(worker, folder))


def faust_options(worker: Worker) -> dict[str, Any]:
    settings = worker.settings
    session = settings.kafka_session_seconds
    return {
        "broker": [f"kafka://{server}" for server in worker.broker.servers.split(",")],
        "broker_credentials": _credentials(worker.broker),
        "broker_client_id": "threadtone",
        "broker_session_timeout": session,
        "broker_heartbeat_interval": min(session / 6, 3),
        "broker_rebalance_timeout": max(session, 60),
        "broker_request_timeout": max(session, 60) + settings.kafka_timeout_seconds,
        "broker_commit_interval": 1,
        # New partitions would otherwise go unread for five minutes.
        "consumer_metadata_max_age_ms": int(session * 1000),
        # Where an offset has expired, `latest` would skip the messages that are still there.
        "consumer_auto_offset_reset": "earliest",
        "broker_max_poll_records": worker.batch_size(),
        "stream_buffer_maxsize": max(4_096, 4 * worker.batch_size()),
        # Threads live in SQL, so Faust has no table to recover and needs no topic of its own.
        "TableManager": _NoTables,
        "table_standby_replicas": 0,
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "web_enabled": False,
    }


async def _consume(worker: Worker, folder: str) -> int:
    settings, loop = worker.settings, asyncio.get_running_loop()
    app = faust.App(settings.kafka_group, datadir=folder, loop=loop, **faust_options(worker))
    agent = Agent(app, [settings.kafka_topic], worker)

    async def note_assignment(*sent: Any, **_: Any) -> None:
        log("assigned", partitions=sorted(each.partition for each in sent[1]))

    async def run() -> None:
        await app.start()
        await app.wait_until_stopped()

    app.on_partitions_assigned.connect(note_assignment)
    signalled = asyncio.Event()
    for number in _SIGNALS:
        loop.add_signal_handler(number, signalled.set)
    log("started", topic=settings.kafka_topic, group=settings.kafka_group, model=worker.step.model.version)
    running = asyncio.create_task(run())
    await asyncio.wait([running, asyncio.create_task(signalled.wait())], return_when=asyncio.FIRST_COMPLETED)
    fault = running.exception() if running.done() else None

    log("stopping")
    stopping = asyncio.create_task(app.stop())

    def finish() -> int:
        cause = fault or app.crash_reason
        if isinstance(cause, GroupAuthorizationFailedError | TopicAuthorizationFailedError):
            cause = ThreadtoneError(f"{cause}\n{ACL_ADVICE}")
        if cause and not (signalled.is_set() and isinstance(cause, PASSING_FAULTS)):
            log("crashed", logging.CRITICAL, error=cause)
            return 1
        log("stopped", clean=stopping.done() and not cause)
        return 0

    # The batch in hand may take as long as it needs. A broker that does not answer may not, and Faust blocks the
    # event loop while it waits for one.
    await agent.off_loop(lambda: None)
    deadline = threading.Timer(settings.kafka_timeout_seconds, lambda: os._exit(finish()))
    deadline.start()
    await asyncio.wait([stopping])
    deadline.cancel()
    return finish()


def _leave(*_: object) -> None:
    """Before the first message is taken, there is nothing to finish."""
    raise SystemExit(0)


def _start_from_now(broker: Broker) -> None:
    """Commit the present end if the group is new, or each restart would skip to a later one."""
    group = broker.settings.kafka_group
    with broker.admin() as admin:
        partitions = survey(admin, [broker.settings.kafka_topic], group)
    # A partition that was added since the group began is read from its start.
    if any(each.committed is not None for each in partitions.values()):
        return
    ends = {place: OffsetAndMetadata(each.end, "", -1) for place, each in partitions.items()}
    # The broker refuses if the group is running, in which case its first worker has done this.
    with broker.reader(group) as consumer, suppress(CommitFailedError):
        consumer.commit(ends, timeout_ms=broker.timeout_ms)


def _credentials(broker: Broker) -> faust.SASLCredentials | faust.SSLCredentials | None:
    security = broker.security
    if "sasl_mechanism" in security:
        return faust.SASLCredentials(
            username=security["sasl_plain_username"],
            password=security["sasl_plain_password"],
            mechanism=security["sasl_mechanism"],
            ssl_context=security.get("ssl_context"),
        )
    return faust.SSLCredentials(security["ssl_context"]) if "ssl_context" in security else None
