"""What a worker does with a batch of messages, and between batches. It all runs on one thread, off the event loop."""

import logging
import math
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from typing import Final, Protocol

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..core.logs import log
from ..core.settings import Settings
from ..pipeline.assembly import step_from
from ..pipeline.batch import BatchStep, Tally
from ..pipeline.chores import Chore, Chores
from ..pipeline.pace import Pace, load_of
from ..storage.comments.outbox import Change, drain_outbox, start_output
from ..storage.db.database import DatabaseUnavailableError
from ..storage.opening import database_from
from .broker import Broker, BrokerError
from .dead_letters import DeadLetter, deliver_cutting_letters, is_letter, letter_in, letter_record
from .decoding import MappingError, MessageReader
from .messages import analysis_message
from .monitor import Monitor
from .partitions import survey
from .producer import Record, Sender

PASSING_FAULTS: Final = (DatabaseUnavailableError, BrokerError)
_OUTPUT_BATCH: Final = 1_000
_OUTPUT_PAUSE_SECONDS: Final = 5


class Message(Protocol):
    """A record as either client gives it."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] | None
    timestamp: float | None


class Worker:
    """Nothing is connected or loaded until `open`."""

    step: BatchStep

    def __init__(self, settings: Settings, broker: Broker, read: MessageReader) -> None:
        self.settings, self.broker = settings, broker
        self.monitor = Monitor(settings.worker_stall_seconds)
        self._read, self._pace = read, Pace()
        self.chores, self._after_batch = Chores(), Chores()
        self._opened: ExitStack | None = None
        self._output_due = -math.inf

    def after_each_batch(self, chore: Chore) -> None:
        """Call `chore(step)` once each batch is in the database. Its exception is logged, and stops nothing."""
        self._after_batch.every(0, chore)

    def every(self, seconds: float, chore: Chore) -> None:
        """Call `chore(step)` before the first batch, then this often, busy or idle, but never during a batch."""
        self.chores.every(seconds, chore)

    def batch_size(self) -> int:
        """The load that the next batch should have, which is its number of messages if they are short."""
        return self.settings.worker_batch_size or self._pace.size

    def open(self) -> None:
        """Connect, and load the model, so that a fault shows before any message is taken. Safe to repeat."""
        if self._opened:
            return
        settings = self.settings
        with ExitStack() as stack:
            db = stack.enter_context(database_from(settings))
            self.broker.ensure_topics(settings.kafka_output_topic, settings.kafka_dead_letter_topic)
            if settings.kafka_output_topic:
                with self.broker.admin() as admin:
                    partitions = survey(admin, [settings.kafka_output_topic]).values()
                # An older release marked every result, even with no Kafka. Only a topic in use is owed those.
                start_output(db, keep_marks=any(each.end for each in partitions))
            self._sender = stack.enter_context(closing(Sender(self.broker)))
            self.step = step_from(db, settings)
            self.chores.run_due(self.step)
            self.step.warm_up()
            self._show_model()
            self._opened = stack.pop_all()
        self.monitor.note_progress()

    def close(self) -> None:
        self.monitor.close()
        if self._opened:
            self._opened.close()
            self._opened = None

    def process(self, messages: Sequence[Message]) -> None:
        """When this returns, the messages may be acknowledged. After one of `PASSING_FAULTS`, repeat the call."""
        started = time.monotonic()
        self.monitor.in_batch = True
        outcomes = [read_message(self._read, message) for message in messages]
        letters = [outcome for outcome in outcomes if isinstance(outcome, DeadLetter)]
        comments = [outcome for outcome in outcomes if isinstance(outcome, Comment)]
        tally = self.step.process([*comments, *map(_unreadable, letters)], live=True)
        if topic := self.settings.kafka_dead_letter_topic:
            # A file's row has no topic to go back to, and `publish` has sent its letter.
            deliver_cutting_letters(self._sender, (letter_record(topic, each) for each in letters if each.topic))
        for letter in letters:
            # The reason may quote the message.
            log("dead letter", logging.WARNING, source=letter.source)
        seconds = time.monotonic() - started
        self._count(messages, tally, seconds)
        # Messages that need no model say nothing of its pace.
        self._pace.note(load_in(messages) * tally.analyzed / max(len(messages), 1), seconds)
        self._after_batch.run_due(self.step)
        self._between_batches()

    def tick(self) -> bool:
        """Do one slice of the work in the background, and whatever else is due. True if more waits."""
        return self.chores.run_slice(self.step) | self._between_batches()

    def _between_batches(self) -> bool:
        """True if more output waits. What cannot be sent now keeps its mark."""
        self.chores.run_due(self.step)
        self._show_model()
        if not self.settings.kafka_output_topic or time.monotonic() < self._output_due:
            return False
        size = max(_OUTPUT_BATCH, 4 * self.batch_size())
        try:
            return drain_outbox(self.step.db, self._send_changes, size)
        except PASSING_FAULTS as error:
            log("output delayed", logging.WARNING, error=error)
            self._output_due = time.monotonic() + _OUTPUT_PAUSE_SECONDS
            return False

    def _send_changes(self, changes: Sequence[Change]) -> None:
        topic = str(self.settings.kafka_output_topic)
        records = [Record(topic, _key(change), analysis_message(change)) for change in changes]
        too_large = set(self._sender.deliver(records))
        if self._sender.deliver(
            Record(topic, record.key, analysis_message(change, truncated=True))
            for record, change in zip(records, changes, strict=True)
            if record in too_large
        ):
            raise BrokerError(f"The topic {topic} refuses even a comment's id. Raise its max.message.bytes.")
        self.monitor.output.inc(len(changes))

    def count_results(self, tally: Tally) -> None:
        self.monitor.analyzed.inc(tally.analyzed)
        self.monitor.failed.inc(tally.failed)

    def _show_model(self) -> None:
        self.monitor.model.info({"version": self.step.model.version})

    def _count(self, messages: Sequence[Message], tally: Tally, seconds: float) -> None:
        monitor, now = self.monitor, time.time()
        outcomes = {name: getattr(tally, name) for name in ("new", "changed", "unchanged", "unreadable")}
        filtered = len(messages) - sum(outcomes.values())
        for outcome, count in (outcomes | {"filtered": filtered}).items():
            monitor.messages.labels(outcome).inc(count)
        self.count_results(tally)
        monitor.dead_letters.inc(tally.unreadable)
        monitor.batch_size.observe(len(messages))
        monitor.batch_seconds.observe(seconds)
        for message in messages:
            if message.timestamp and message.timestamp > 0:
                monitor.latency.observe(max(now - message.timestamp, 0))
        monitor.in_batch = False
        monitor.note_progress()
        log("batch", messages=len(messages), **asdict(tally), filtered=filtered, seconds=round(seconds, 3))


def load_in(messages: Iterable[Message]) -> float:
    """By their bytes, since a batch is made before the user's own code decodes it."""
    return load_of(len(message.value or b"") for message in messages)


def read_message(read: MessageReader, message: Message) -> Comment | DeadLetter | None:
    if is_letter(message):
        return letter_in(message)
    try:
        return read(message.value)
    except ThreadtoneError as error:
        headers = tuple(message.headers or ())
        letter = DeadLetter(place_of(message), str(error), message.value or b"", message.key, headers, message.topic)
        if not isinstance(error, MappingError):
            return letter
        return replace(letter, platform=error.platform, id=error.id, thread_id=error.thread_id, of_post=error.of_post)


def place_of(message: Message) -> str:
    return f"{message.topic}:{message.partition}:{message.offset}"


def _unreadable(letter: DeadLetter) -> Unreadable:
    content = letter.value.decode(errors="surrogateescape")
    return Unreadable(
        letter.source, letter.reason, content, letter.platform, letter.id, letter.thread_id, letter.of_post
    )


def _key(change: Change) -> bytes:
    """Not the thread, which may become known later: all of a comment's messages must share a partition."""
    return f"{change.comment['platform']}/{change.comment['id']}".encode()
