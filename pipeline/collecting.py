"""Collecting from one source: list its threads, fetch each, and deliver it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Final

from pydantic import SecretStr

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..core.settings.sources import SourceSettings
from ..sources.platforms import CutShortError, NotFoundError, Query, Source, Thread, Web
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
    peers: int = 1
    """How many of the run's sources are on this platform, and so share its quota."""
    failed: bool = False
    _cut: str | None = None
    _too_new: int = 0
    _failures_in_a_row: int = 0
    _delivered: Counter[str] = field(default_factory=Counter)

    @cached_property
    def source(self) -> Source:
        return self.request.source(self.settings, self.web)

    def collect(self) -> None:
        """Fetch everything once. It keeps no cursor, so a retry fetches it all again."""
        covered, threads, query = set[str](), 0, self.request.query
        ids = self.listed(query, self.settings.collect_limit, "raise --limit" if query.since else None)[0]
        # A source that cannot be made, as for want of a key, is reported where it is used.
        with suppress(Exception):
            self.ration(len(ids), 1)
        for id_ in ids:
            if id_ in covered or self.gives_up():
                continue
            with self.reporting(id_):
                thread = self.fetch(id_, {})
                self.deliver(thread.items)
                self.note(id_, thread.gaps)
                threads += bool(thread.items)
                if thread.failure:
                    raise thread.failure
                refs = (thread.refs.get(item.id, item.id) for item in thread.items if isinstance(item, Comment))
                covered |= {ref.partition("#")[0] for ref in refs}
        if self._too_new and not query.thread:
            late = f"{_counted(self._too_new, 'thread')} of the list began after --until"
            self.note(None, [f"{late}: only a search can be asked for a period"])
        self.summarize(threads, always=not self.failed)

    def listed(self, query: Query, limit: int, remedy: str | None = None) -> tuple[list[str], bool]:
        """Distinct ids of threads, and whether the listing ended without a failure. What came before one is kept.

        With `remedy`, all since `query.since` are wanted, and to stop at `limit` is reported.
        """
        if query.thread:
            return [query.thread], True
        ids: dict[str, None] = {}
        with self.reporting():
            cut = None
            try:
                for hits, id_ in enumerate(self.source.threads(query), 1):
                    ids[id_] = None
                    if hits == _MOST_HITS:
                        raise CutShortError(f"only the first {hits:,} hits are taken")
                    if len(ids) == limit:
                        if remedy and self.source.newest_first(query):
                            raise CutShortError(f"only the newest {_counted(limit, 'thread')} taken: {remedy}")
                        break
            except CutShortError as error:
                cut = str(error)
            # A watch would repeat it at each look. A cut that came after some threads has lost others each time.
            if cut and (ids or cut != self._cut):
                self.note(None, [cut])
            self._cut = cut
            return list(ids), True
        return list(ids), False

    def ration(self, threads: int, days: float) -> None:
        self.source.ration(threads, days / self.peers)

    def fetch(self, id_: str, known: Mapping[str, str]) -> Thread:
        """The part of a thread that lies in the period asked for. Deliver it, and then raise its `failure`."""
        now, query = datetime.now(UTC), self.request.query
        try:
            thread = self.source.thread(id_, known)
            if thread.failure and not thread.items:
                raise thread.failure
        except NotFoundError as error:
            # A list may name a thread that has just gone. An address that the user gave should exist.
            if query.thread and not known:
                raise
            return Thread(gaps=[str(error)])
        times = [item.created_at for item in thread.items if isinstance(item, Comment) and item.created_at]
        self._too_new += bool(query.until and times and min(times) >= query.until)
        items = [replace(i, observed_at=now) if isinstance(i, Comment) else i for i in within(thread.items, query)]
        gaps = ["only what came before the failure is kept"] * bool(thread.failure)
        return replace(thread, items=items, gaps=[*thread.gaps, *gaps])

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
