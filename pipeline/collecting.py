"""Collecting from one source: list its threads, fetch each, and deliver it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Final

from pydantic import SecretStr

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..core.settings.sources import SourceSettings
from ..sources.platforms import NotFoundError, Query, Source, Thread, Web
from ..sources.platforms.period import within
from ..sources.platforms.registry import Request
from .destinations import Destination

GIVE_UP_AFTER: Final = 3
"""When this many threads fail in a row, the fault is the platform's, and the rest would only wait in vain."""
# Many hits of a search may be in one thread, so `limit` alone would not end a listing.
_MOST_HITS: Final = 5_000


@dataclass
class Collector:
    """One source's part in a run. It reports its own failures, so that they stop no other source."""

    request: Request
    settings: SourceSettings
    web: Web
    destination: Destination
    report: Callable[[str, bool], None]
    """Takes a line for the user, and whether it is a failure."""
    tag: str | None = None
    failed: bool = False
    _failures_in_a_row: int = 0
    _delivered: Counter[str] = field(default_factory=Counter)

    @cached_property
    def source(self) -> Source:
        return self.request.source(self.settings, self.web)

    def collect(self) -> None:
        """Fetch everything once. It keeps no cursor, so a retry fetches it all again."""
        covered, threads = set[str](), 0
        for id_ in self.listed(self.request.query, self.settings.collect_limit)[0]:
            if id_ in covered or self.gives_up():
                continue
            with self.reporting(id_):
                thread = self.fetch(id_, {})
                self.deliver(thread.items)
                self.note(id_, thread.gaps)
                refs = (thread.refs.get(item.id, item.id) for item in thread.items if isinstance(item, Comment))
                covered |= {ref.partition("#")[0] for ref in refs}
                threads += bool(thread.items)
        self.summarize(threads, always=not self.failed)

    def listed(self, query: Query, limit: int) -> tuple[list[str], bool]:
        """Distinct ids of threads, and whether the listing ended well. What came before a failure is kept."""
        if query.thread:
            return [query.thread], True
        ids: dict[str, None] = {}
        with self.reporting():
            for _, id_ in zip(range(_MOST_HITS), self.source.threads(query), strict=False):
                ids[id_] = None
                if len(ids) == limit:
                    break
            return list(ids), True
        return list(ids), False

    def fetch(self, id_: str, known: Mapping[str, str]) -> Thread:
        """The part of a thread that lies in the period asked for."""
        now = datetime.now(UTC)
        try:
            thread = self.source.thread(id_, known)
        except NotFoundError as error:
            # A list may name a thread that has just gone. An address that the user gave should exist.
            if self.request.query.thread and not known:
                raise
            return Thread(gaps=[str(error)])
        items = within(thread.items, self.request.query)
        return replace(thread, items=[replace(i, observed_at=now) if isinstance(i, Comment) else i for i in items])

    def deliver(self, items: Sequence[Comment | Unreadable]) -> None:
        if not items:
            return
        if self.tag:
            items = [replace(item, tag=self.tag) if isinstance(item, Comment) else item for item in items]
        self.destination.deliver(items)
        self._delivered.update(map(_kind, items))

    @contextmanager
    def reporting(self, thread: str | None = None) -> Iterator[None]:
        """Report whatever goes wrong inside, and carry on."""
        try:
            yield
        except Exception as error:
            self._failures_in_a_row += 1
            if not self.web.stopping.is_set():
                self.failed = True
                # Another library's message may quote a key.
                foreign = f"{type(error).__name__}: the reply was not of the usual shape, or the source has a bug."
                self._say(thread, str(error) if isinstance(error, ThreadtoneError) else foreign, failure=True)
        else:
            self._failures_in_a_row = 0

    def gives_up(self) -> bool:
        if self._failures_in_a_row == GIVE_UP_AFTER:
            self._failures_in_a_row += 1
            self._say(None, f"{GIVE_UP_AFTER} failures in a row, so its other threads are not tried now.")
        return self._failures_in_a_row >= GIVE_UP_AFTER or self.web.stopping.is_set()

    def try_again(self) -> None:
        self._failures_in_a_row = 0

    def note(self, thread: str | None, gaps: Sequence[str]) -> None:
        if gaps:
            self._say(thread, f"incomplete: {'; '.join(gaps)}")

    def summarize(self, threads: int | None = None, *, always: bool = False) -> None:
        """Report what was delivered since the last summary."""
        if always or self._delivered:
            line = _counted(self._delivered.pop("comment", 0), "comment")
            line += f" in {_counted(threads, 'thread')}" if threads else ""
            others = (f", {count:,} {kind}" for kind, count in sorted(self._delivered.items()))
            self._say(None, "".join([line, *others, "."]))
        self._delivered.clear()

    def _say(self, thread: str | None, message: str, *, failure: bool = False) -> None:
        place = f", thread {thread}" if thread and not self.request.query.thread else ""
        line = f"{self.request.name}{place}: {message}"
        for _, value in self.settings:
            if isinstance(value, SecretStr) and value.get_secret_value():
                line = line.replace(value.get_secret_value(), "***")
        self.report(line, failure)


def _kind(item: Comment | Unreadable) -> str:
    if isinstance(item, Unreadable):
        return "unreadable"
    return "deleted" if item.deleted else "removed" if item.removed else "comment"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
