"""Sending requests to a server, several at a time, and storing each answer as it comes."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Final

from ...storage.db.database import Database
from ...storage.judging import ledger
from .answers import Report, settle
from .questions import Question
from .server import Failure

Judge = Callable[[dict[str, Any]], Any]
"""From a request's body to a chat completion, or a `Failure`."""

_FAILURES_TO_STOP: Final = 4
"""In a row. The next request would only be paid for and lost as well."""


def ask(db: Database, judge: Judge, questions: Iterator[Question], at_once: int, report: Report) -> None:
    """A kill loses only the answers that are on their way."""
    replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    flying: set[str] = set()
    failures, renewed, beat = 0, time.monotonic(), ledger.HOLD.total_seconds() / 5

    def send(question: Question) -> None:
        reply = Failure("the client failed", billed=True, lasting=True)
        try:
            reply = judge(question.body)
        finally:
            replies.put((question.id, reply))

    while True:
        while len(flying) < at_once and not (report.stopped or db.stopping.is_set()):
            if (question := next(questions, None)) is None:
                break
            flying.add(question.id)
            # A pool's threads would keep the process from ending for as long as the server takes.
            Thread(target=send, args=(question,), daemon=True).start()
        if not flying:
            return
        with suppress(Empty):
            id_, reply = replies.get(timeout=beat)
            flying.remove(id_)
            failures = 0 if settle(db, id_, reply, report) else failures + 1
            report.stopped |= failures >= _FAILURES_TO_STOP or (isinstance(reply, Failure) and reply.lasting)
        if flying and time.monotonic() - renewed >= beat:
            with db.write() as connection:
                ledger.renew(connection, flying)
            renewed = time.monotonic()


def outwait_the_dead(db: Database) -> None:
    """Return once each request that is out has been answered, been renewed by its process, or lapsed."""
    with db.read() as connection:
        unproven = ledger.live_holds(connection)
    while unproven:
        time.sleep(0.2)
        with db.read() as connection:
            unproven &= ledger.live_holds(connection)
