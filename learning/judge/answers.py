"""Storing what came back for a request, from a server or from a file. Safe to repeat."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from sqlalchemy import Connection, Row

from ...storage.audits.picks import unanswered
from ...storage.comments.judges_labels import JUDGE, add_judges_label, judges_label
from ...storage.comments.pending import Task, load_tasks
from ...storage.db.database import Database
from ...storage.judging import ledger
from ...storage.judging.names import names_behind
from ...storage.labels.stances import Reading, add_readings, load_readings
from .proposals import store_proposals
from .questions import NO_MODEL, Asked, Listed
from .server import Failure
from .shapes import RefusedError, answer_in, tokens_in
from .verdicts import Verdict, verdict_from

_GONE: Final = "the comment was edited or erased meanwhile"


@dataclass(slots=True)
class Report:
    """What a run came to. The counters count comments."""

    requests: int = 0
    sent: int = 0
    judged: Counter[str] = field(default_factory=Counter)
    """By why they were chosen."""
    copied: int = 0
    """Those that read the same as a judged comment, and were given its labels."""
    known: int = 0
    """Those whose answer was stored before."""
    unjudged: Counter[str] = field(default_factory=Counter)
    """By what went wrong."""
    proposals: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    failure: Failure | None = None
    """The last one."""
    stopped: bool = False
    """Whether failures ended it early."""


def settle(db: Database, request_id: str, reply: Any, report: Report) -> bool:
    """`reply` is a chat completion or a `Failure`. False if nothing in it could be used."""
    with db.write() as connection:
        if not (request := ledger.find_request(connection, request_id)):
            report.unjudged["no such request was written from this database"] += 1
            return False
        asked, entries = Asked.of(request.asked), ledger.entries_of(connection, request_id)
        waiting = [each for each in entries if each.outcome != "judged"]
        report.known += len(entries) - len(waiting)
        if entries and not waiting:
            return True
        # A request for proposals has no comments, and is counted as one.
        size = len(waiting) + (asked.kind == "proposals")
        if isinstance(reply, Failure):
            report.failure = reply
            report.unjudged += Counter({reply.reason: size})
            outcomes = {each.comment_pk: "refused" for each in waiting if reply.rejected}
            ledger.close_request(connection, request_id, outcomes, (0, 0) if reply.billed else None)
            return False
        try:
            if asked.kind == "proposals":
                report.proposals, outcomes = report.proposals + store_proposals(connection, reply, asked), {}
            else:
                report.unjudged += Counter({_GONE: len({*asked.entries} - {each.entry for each in entries})})
                outcomes = _store_answer(connection, reply, asked, waiting, _maker(request.model, reply), report)
        except RefusedError as error:
            report.unjudged += Counter({str(error): size})
            outcomes = {each.comment_pk: "refused" for each in waiting}
        ledger.close_request(connection, request_id, outcomes, tokens := tokens_in(reply))
    report.input_tokens += tokens[0]
    report.output_tokens += tokens[1]
    return not outcomes or "judged" in outcomes.values()


def copy_labels(connection: Connection, original: int, pk: int, why: str) -> None:
    """Give a comment the judge's labels of one that reads the same."""
    [task] = load_tasks(connection, [pk])
    theirs = [each for each in load_readings(connection, [original]) if each.source == JUDGE and not each.outdated]
    if label := judges_label(connection, original):
        add_judges_label(connection, task, *label)
    readings = [Reading(pk, task.passage.text, each.label, JUDGE, each.made_by) for each in theirs]
    _add_readings(connection, readings, [pk] if why == "audit" else [])


def _store_answer(
    connection: Connection, reply: Any, asked: Asked, entries: Sequence[Row[Any]], made_by: str, report: Report
) -> dict[int, str]:
    answer, outcomes = answer_in(reply, asked.entries), {each.comment_pk: "refused" for each in entries}
    tasks = {task.pk: task for task in load_tasks(connection, outcomes)}
    asked = replace(asked, subjects=[*asked.subjects, *map(Listed, names_behind(connection, asked.undeclared))])
    readings: list[Reading] = []
    for each in entries:
        task = tasks[each.comment_pk]
        try:
            verdict = _verdict(answer, each.entry, task, asked)
        except RefusedError as error:
            report.unjudged[str(error)] += 1
            continue
        if verdict.analysis:
            add_judges_label(connection, task, verdict.analysis, made_by)
        readings += (Reading(task.pk, task.passage.text, label, JUDGE, made_by) for label in verdict.stances)
        outcomes[task.pk] = "judged"
        report.judged[each.why] += 1
    _add_readings(connection, readings, [each.comment_pk for each in entries if each.why == "audit"])
    return outcomes


def _add_readings(connection: Connection, readings: Sequence[Reading], drawn: Collection[int]) -> None:
    """A comment in `drawn` was read for its first draw. Its labels on other subjects are no answer to theirs."""
    first = {pick.comment_pk: pick.subject_key for pick in reversed(unanswered(connection))} if drawn else {}
    answers = [each for each in readings if each.comment_pk in drawn and first.get(each.comment_pk) == each.label.key]
    add_readings(connection, answers, asked=True)
    add_readings(connection, readings)


def _verdict(answer: dict[str, Any], entry: str, task: Task, asked: Asked) -> Verdict:
    if entry not in answer:
        raise RefusedError("the answer leaves the comment out")
    return verdict_from(answer[entry], task.passage, asked)


def _maker(asked_for: str, reply: Any) -> str:
    """A file may have been written with no model named."""
    match reply:
        case {"model": str(name)} if asked_for == NO_MODEL and name.isprintable() and name.strip():
            return name[:150]
    return asked_for
