"""Turning a budget into requests. Each is built from the comments as they are, just before it leaves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice
from operator import itemgetter
from secrets import token_hex
from typing import Final

from sqlalchemy import Connection

from ...core.settings.judge import JudgeSettings
from ...storage.db.database import Database
from ...storage.judging import ledger, wanted
from ...storage.judging.threads import Branch, discussed, load_branches
from ...storage.judging.wanted import Find, Why
from ...storage.labels.splits import threads_of
from .answers import Report, copy_labels
from .brief import subjects_in_use, topics_in_use
from .proposals import PROPOSAL_COST, proposals_question
from .questions import NO_MODEL, Asked, Listed, Question, comments_body, fitting, new_entries

MOST_REFUSALS: Final = 3
ROUTINE_SHARE: Final = 0.8
"""Of the daily budget. The rest is kept for audits and alerts."""
_ROOM_FOR_PROPOSALS: Final = 100
_ROUND: Final = 1_000
_SHRINK: Final = 5
"""After a refusal a comment goes in a request this many times smaller, so that it cannot spoil others' for good."""

USUAL: Final[Mapping[Why, Find]] = {"audit": wanted.drawn, "quote": wanted.quoted, "doubt": wanted.doubted}
EVERYTHING: Final[Mapping[Why, Find]] = {"audit": wanted.drawn, "all": wanted.unjudged}


@dataclass(slots=True)
class Spending:
    """One run. Any number may work on one database at once."""

    db: Database
    settings: JudgeSettings
    way: ledger.Way
    budget: int
    """In the background, it is that of all processes together for the day."""
    full: bool = False
    dry: bool = False
    """Record nothing."""
    also: Sequence[str] = ()
    """The keys of subjects to ask about, beside those in use."""
    report: Report = field(default_factory=Report)
    awaited: set[int] = field(default_factory=set)
    """The comments that it wanted, and left to a request that is still out."""
    given_up: set[int] = field(default_factory=set)
    _spent: int = 0
    """On proposals."""
    _tried: set[int] = field(default_factory=set)
    _digests: set[str] = field(default_factory=set)

    @property
    def model(self) -> str:
        return self.settings.judge_model or NO_MODEL

    def usual(self) -> Iterator[Question]:
        """Audits, quotes, proposals, and then the doubts, of which a large feed has no end."""
        yield from self.questions({why: USUAL[why] for why in USUAL if why != "doubt"})
        yield from self._proposals()
        yield from self.questions({"doubt": USUAL["doubt"]})

    def questions(self, finders: Mapping[Why, Find]) -> Iterator[Question]:
        """Each is in the ledger before it is yielded. No comment comes twice."""
        for why, find in finders.items():
            while True:
                with self.db.read() as connection:
                    if (left := self.left(connection, why)) <= 0:
                        break
                    subjects, refusals = subjects_in_use(connection, self.also), ledger.refusals(connection, self.model)
                    found = find(connection, subjects, self.full) if subjects or self.full else []
                    free = self._free(found, ledger.held_comments(connection), refusals)
                    threads = threads_of(connection, chosen := list(islice(free, min(left, _ROUND))))
                if not threads:
                    break
                self._tried |= threads.keys()
                # Neighbours share their context. But whatever part of a draw gets answered must be a random one.
                places = {pk: number if why == "audit" else 0 for number, pk in enumerate(chosen)}
                ordered = sorted((refusals.get(pk, 0), places[pk], thread, pk) for pk, thread in threads.items())
                for refused, group in groupby(ordered, itemgetter(0)):
                    size = max(1, self.settings.judge_batch // _SHRINK**refused)
                    yield from self._packed([pk for *_, pk in group], size, why, subjects)

    def left(self, connection: Connection, why: Why) -> int:
        """How many more comments may be sent for this reason."""
        if self.way != "background":
            return self.budget - self.report.sent - self._spent
        now = datetime.now(UTC)
        spent = ledger.spent_since(connection, now.replace(hour=0, minute=0, second=0, microsecond=0), self.way)
        # Hour by hour, or the night's comments would take all, and the day's get nothing.
        routine = math.ceil(ROUTINE_SHARE * self.budget * (now.hour + 1) / 24)
        return (self.budget if why in ("audit", "alert") else routine) - spent

    def _proposals(self) -> Iterator[Question]:
        """Once a day at most."""

        def is_due(connection: Connection) -> bool:
            if self.budget < _ROOM_FOR_PROPOSALS or self.left(connection, "doubt") < PROPOSAL_COST:
                return False
            return "proposals" not in ledger.kinds_since(connection, datetime.now(UTC) - timedelta(days=1))

        with self.db.read() as connection:
            if not (found := is_due(connection) and proposals_question(connection, self.settings)):
                return
        id_, (asked, body) = _new_id(), found
        if not self.dry:
            with self.db.write() as connection:
                if not is_due(connection):
                    return
                ledger.record_request(connection, id_, self.model, self.way, asked.stored(), PROPOSAL_COST)
        self.report.requests += 1
        self._spent += PROPOSAL_COST
        yield Question(id_, body)

    def _free(self, pks: Sequence[int], held: set[int], refusals: Mapping[int, int]) -> Iterator[int]:
        for pk in (pk for pk in pks if pk not in self._tried):
            if pk in held:
                self.awaited.add(pk)
            elif refusals.get(pk, 0) >= MOST_REFUSALS:
                self.given_up.add(pk)
            else:
                yield pk

    def _packed(self, queue: list[int], size: int, why: Why, subjects: Mapping[str, Listed]) -> Iterator[Question]:
        while queue:
            with self.db.read() if self.dry else self.db.write() as connection:
                if (room := min(size, self.left(connection, why))) <= 0:
                    return
                id_, entries = self._take(connection, queue, room, why, subjects)
            if entries:
                with self.db.read() as connection:
                    topics = topics_in_use(connection, subjects.values())
                    common = discussed(connection, {branch.thread for branch in entries.values()}, subjects)
                self.report.requests += 1
                self.report.sent += len(entries)
                yield Question(id_, comments_body(self.settings, entries, subjects, topics, common, full=self.full))

    def _take(
        self, connection: Connection, queue: list[int], room: int, why: Why, subjects: Mapping[str, Listed]
    ) -> tuple[str, dict[str, Branch]]:
        """Take one request's comments off `queue`, and record it. Return its id, and the comments by theirs."""
        loaded = load_branches(connection, queue[:room])
        branches = list(fitting([loaded[pk] for pk in queue[:room] if pk in loaded]))
        del queue[: queue.index(branches[-1].pk) + 1 if branches else room]
        wish = Asked.about("full" if self.full else "stances", subjects.values())
        new = [branch for branch in branches if not self._is_paid_for(connection, branch, why, wish)]
        distinct = {branch.digest: branch for branch in reversed(new)}
        if self.dry:
            distinct = {digest: distinct[digest] for digest in distinct if digest not in self._digests}
            self._digests |= distinct.keys()
        id_, names = _new_id(), dict(zip(distinct, new_entries(len(distinct)), strict=True))
        if names and not self.dry:
            asked = replace(wish, entries=list(names.values()))
            ledger.record_request(connection, id_, self.model, self.way, asked.stored(), len(names))
            for branch in new:
                ledger.record_entry(connection, id_, names[branch.digest], branch, why)
        return id_, {names[each.digest]: each for each in new if distinct.get(each.digest) is each}

    def _is_paid_for(self, connection: Connection, branch: Branch, why: Why, wish: Asked) -> bool:
        """If a comment that reads the same was asked about, this one takes its answer, now or when that comes."""
        same = [row for row in ledger.alike(connection, branch.digest) if Asked.of(row.asked).covers(wish)]
        if same and not self.dry and all(row.comment_pk != branch.pk for row in same):
            if judged := next((row for row in same if row.outcome), None):
                copy_labels(connection, judged.comment_pk, branch.pk, why)
                self.report.copied += 1
            else:
                ledger.record_entry(connection, same[0].request_id, same[0].entry, branch, why)
        return bool(same)


def _new_id() -> str:
    return f"threadtone-{token_hex(10)}"
