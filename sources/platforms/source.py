"""What a platform's client is asked, and what it answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Final
from urllib.parse import SplitResult

from ...core.comments import Comment, Unreadable
from ...core.errors import ThreadtoneError
from ...core.settings.sources import SourceSettings
from .web import NotFoundError, Web

MISSHAPEN: Final = (AttributeError, LookupError, TypeError, ValueError)
"""What reading JSON of an unexpected shape raises."""
_TITLE_LENGTH: Final = 120
_MOST_EMPTY_PAGES: Final = 20

Recall = Callable[[Collection[str]], dict[str, Any]]
"""Looks up what earlier batches asked to be remembered. An unknown key is left out."""


class CutShortError(ThreadtoneError):
    """The platform gives no more of a list, though there may be more. It is reported, and is no failure."""


@dataclass(frozen=True, slots=True)
class Query:
    """With no `community`, `search` or `thread`, it asks for the hot list."""

    community: str | None = None
    search: str | None = None
    thread: str | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(slots=True)
class Thread:
    """One fetch of a post and its replies. A comment that is absent from it is not thereby deleted."""

    items: list[Comment | Unreadable] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """For the user: each way in which this is less than the whole tree."""
    refs: dict[str, str] = field(default_factory=dict)
    """By a comment's id, what the API calls it, where the two differ. A `#` may add what else is worth remembering."""
    failure: Exception | None = None
    """What ended the fetch early. It is reported once the items are delivered."""

    @contextmanager
    def fetching(self) -> Iterator[None]:
        """Whatever goes wrong inside ends the block and is noted, so that what it fetched until then can be kept."""
        try:
            yield
        except CutShortError as error:
            self.gaps.append(str(error))
        except Exception as error:
            self.failure = error

    def add(self, platform: str, record: object, convert: Callable[[Any], Comment]) -> None:
        self.items.append(converted(platform, record, convert))

    def note(self, count: int, what: str) -> None:
        if count > 0:
            self.gaps.append(f"{count:,} {what}")


@dataclass(frozen=True, slots=True)
class Batch:
    """A stretch of a live feed. `remember` is stored only once `items` are delivered."""

    items: list[Comment | Unreadable]
    remember: dict[str, Any]
    caught_up: bool = False
    gaps: tuple[str, ...] = ()


class Source(ABC):
    """A platform. Name a subclass in the entry-point group `threadtone.sources`."""

    slowdown: ClassVar[float] = 1
    """How many times less often than others it is to be watched."""

    def __init__(self, settings: SourceSettings, web: Web) -> None:
        self.settings = settings
        self.web = web

    @classmethod
    def query_for(cls, url: SplitResult) -> Query | None:
        """What a page's address asks for, if it is this platform's."""
        return None

    @abstractmethod
    def threads(self, query: Query) -> Iterable[str]:
        """Ids for `thread`, best or newest first. Fetch pages lazily: the caller stops when it has enough.

        Raise CutShortError after the last id, if the platform ended the list early.
        """

    @abstractmethod
    def thread(self, id_: str, known: Mapping[str, str]) -> Thread:
        """The whole tree that holds `id_`, or NotFoundError.

        `known` gives the ref of each comment that an earlier visit found. Ask the platform about those that are
        absent now, and add a deleted copy of each that its author deleted, and a removed copy of each that is hidden.
        """

    def ration(self, threads: int, days: float) -> None:  # noqa: B027
        """So many threads are about to be fetched, for which this much of a day's quota is added, if there is one."""

    def newest_first(self, query: Query) -> bool:
        """Whether `threads` runs back in time to `query.since`, so that a watch can resume where it stopped."""
        return bool(query.search)

    def follow(self, query: Query, recall: Recall) -> Iterator[Batch] | None:
        """A live feed to watch in place of `threads`. It yields every few seconds, if only an empty batch."""
        return None


def converted(platform: str, record: object, convert: Callable[[Any], Comment]) -> Comment | Unreadable:
    """One odd record must not cost the rest of its thread."""
    try:
        return convert(record)
    except ThreadtoneError as error:
        reason = str(error)
    except MISSHAPEN as error:
        reason = f"not in the platform's usual shape ({type(error).__name__}: {error})"
    uri = record.get("uri") if isinstance(record, Mapping) else None
    content = json.dumps(record, ensure_ascii=False, default=str)
    return Unreadable(platform, reason, content, platform, str(uri) if uri else None)


def pages(fetch: Callable[[Any], tuple[list[Any], Any]]) -> Iterator[Any]:
    """Each record of a paged list. `fetch` takes a cursor, None at first, and gives a page and the next cursor."""
    cursor, used, empty = None, set(), 0
    while True:
        records, cursor = fetch(cursor)
        yield from filter(None, records)
        if not cursor or (cursor in used and not records):
            return
        if cursor in used:
            raise CutShortError("the list ends early: the platform led back to a page that it had given")
        # A page is empty amid a list when all of its records were filtered out.
        if (empty := 0 if records else empty + 1) == _MOST_EMPTY_PAGES:
            raise CutShortError(f"the list ends early: {empty} pages in a row had nothing for it")
        used.add(cursor)


def unless_known(known: Mapping[str, str]) -> AbstractContextManager[object]:
    """A thread that has gone since an earlier visit is no error, since its comments are then asked about by name."""
    return suppress(NotFoundError) if known else nullcontext()


def title_of(text: str) -> str:
    """A stand-in for the title, on platforms whose posts have none."""
    line = text.strip().partition("\n")[0]
    return line if len(line) <= _TITLE_LENGTH else f"{line[: _TITLE_LENGTH - 1]}…"


def on_site(url: SplitResult, *sites: str) -> bool:
    return f".{url.hostname}".endswith(tuple(f".{site}" for site in sites))
