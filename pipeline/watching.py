"""Watching one source. A cursor is saved after its comments are delivered, so a crash repeats and never skips."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Final

from ..core.comments import Comment
from ..sources.platforms import Batch, Thread
from ..storage.cursors import Cursors
from ..storage.db.database import Database
from .collecting import Collector
from .visits import Visit

_LISTED: Final = "listed"
_THREAD: Final = "thread "
# A search index is some minutes behind.
_OVERLAP_SECONDS: Final = 900
_MOST_TO_CATCH_UP: Final = 1_000
_FEED_MEMORY: Final = timedelta(days=30)


class Watch:
    def __init__(self, collector: Collector, db: Database, clock: Callable[[], float] = time.time) -> None:
        self._collector = collector
        self._cursors = Cursors(db, f"{collector.request.name} to {collector.destination.name}")
        self._clock = clock
        self._pause = collector.settings.watch_seconds * collector.request.source.slowdown
        self._visits: dict[str, Visit] = {}
        self._listed: float | None = None
        self._rationed: float | None = None
        self._retry = collector.settings.collect_retry_seconds

    def run(self) -> None:
        """Until the run is stopped. A source that cannot even be made, as for want of a key, ends at once."""
        collector = self._collector
        with collector.reporting():
            _ = collector.source
            while not collector.web.stopping.wait(self.round(forever=True)):
                pass

    def round(self, *, forever: bool = False) -> float:
        """Do what is due, and return the seconds until more is."""
        collector = self._collector
        collector.try_again()
        with collector.reporting():
            if (feed := collector.source.follow(collector.request.query, self._cursors.load)) is None:
                return self._poll()
            self._follow(feed, forever)
        collector.summarize()
        self._retry = min(2 * self._retry, self._pause)
        return self._retry

    def _follow(self, feed: Iterator[Batch], forever: bool) -> None:
        collector, summarized, expired = self._collector, self._clock(), 0.0
        for batch in feed:
            collector.deliver(batch.items)
            self._cursors.save(batch.remember)
            collector.note(None, batch.gaps)
            if collector.web.stopping.is_set() or (batch.caught_up and not forever):
                return
            if batch.caught_up:
                self._retry = collector.settings.collect_retry_seconds
            if (now := self._clock()) - summarized >= min(60, self._pause):
                collector.summarize()
                summarized = now
            if now - expired >= 86_400:
                self._cursors.expire(datetime.now(UTC) - _FEED_MEMORY)
                expired = now

    def _poll(self) -> float:
        if self._listed is None:
            stored = self._cursors.load()
            self._listed = stored.pop(_LISTED, 0)
            self._visits = {key.removeprefix(_THREAD): Visit(**value) for key, value in stored.items()}
        now, collector, threads = self._clock(), self._collector, 0
        if now >= self._listed + self._pause:
            self._list(now, self._listed)
        due = [id_ for id_, visit in sorted(self._visits.items(), key=lambda each: each[1].due) if visit.due <= now]
        # A quota is spread over the day's hours. Whoever shortens the pause below an hour spends it faster.
        passed, self._rationed = now - (self._rationed or now - self._pause), now
        collector.ration(len(due), passed / min(self._pause, 3_600) / 24)
        for id_ in due:
            if id_ in self._visits and self._visits[id_].due <= now and not collector.gives_up():
                threads += self._visit(id_)
        collector.summarize(threads)
        now = self._clock()
        dues = (self._listed + self._pause, *(visit.due for visit in self._visits.values()))
        # What is overdue has failed, and is not to be tried again at once.
        return max(min(dues) - now, self._pause / 4)

    def _list(self, now: float, last: float) -> None:
        collector = self._collector
        query, limit = collector.request.query, collector.settings.collect_limit
        if resumes := bool(last) and collector.source.newest_first(query):
            since = datetime.fromtimestamp(last - _OVERLAP_SECONDS, UTC)
            query, limit = replace(query, since=max(since, query.since or since)), _MOST_TO_CATCH_UP
        ids, whole = collector.listed(query, limit, "`collect --since --until` fetches the rest" if resumes else None)
        holders = {ref: id_ for id_, visit in self._visits.items() for ref in visit.known.values()}
        changes: dict[str, Visit | None] = {}
        for id_ in (id_ if id_ in self._visits else holders.get(id_, id_) for id_ in ids):
            visit = self._visits.get(id_, Visit(now))
            changes[id_] = replace(visit, listed=now, due=min(visit.due, now) if resumes else visit.due)
        self._save(changes, now if whole else last)

    def _visit(self, id_: str) -> bool:
        """Whether the thread had news."""
        collector, visit = self._collector, self._visits[id_]
        with collector.reporting(id_):
            thread = collector.fetch(id_, visit.known)
            holder = id_ if visit.seen else self._holder_of(thread) or id_
            before = replace(self._visits[holder], listed=visit.listed)
            collector.deliver(news := before.news(thread))
            if thread.gaps != before.gaps:
                collector.note(holder, thread.gaps)
            after = before.after(thread, self._clock(), self._pause)
            if thread.failure:
                # What was delivered is remembered, so that its deletion is seen. The rest is tried again soon.
                visit = visit if holder != id_ else replace(after, active=visit.active)
                raise thread.failure
            unvisited = [ref for ref in after.known.values() if ref in self._visits and not self._visits[ref].seen]
            self._save(dict.fromkeys([id_, *unvisited]) | {holder: None if self._is_cold(after) else after})
            return bool(news)
        # A thread that fails for good, such as one that went private, must not be tried for ever.
        self._save(
            {id_: None if self._is_cold(visit, patience=10) else replace(visit, due=self._clock() + self._pause)}
        )
        return False

    def _holder_of(self, thread: Thread) -> str | None:
        """A list may name a reply in a tree that is already watched under another name."""
        ids = {item.id for item in thread.items if isinstance(item, Comment)}
        return next((id_ for id_, visit in self._visits.items() if visit.seen.keys() & ids), None)

    def _is_cold(self, visit: Visit, patience: int = 1) -> bool:
        return self._clock() - max(visit.active, visit.listed) > patience * 86_400 * self._collector.settings.watch_days

    def _save(self, changes: dict[str, Visit | None], listed: float | None = None) -> None:
        entries = {_THREAD + id_: visit and asdict(visit) for id_, visit in changes.items()}
        self._cursors.save({**entries, _LISTED: listed} if listed else entries)
        self._listed = listed or self._listed
        self._visits = {id_: visit for id_, visit in (self._visits | changes).items() if visit}
