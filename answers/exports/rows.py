"""Reading a view for export, with the same types from either database."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Final, Literal

from sqlalchemy import Connection, Date, Select, column, inspect, select, table

from ...core.analysis import FLAGS, INTENTS
from ...core.errors import ThreadtoneError
from ...storage.db.database import Database
from ...storage.db.sql import Time
from ...storage.db.subject_tables import MEASURES, mentions
from ...storage.db.views import VIEWS
from ..counting.scope import Scope, scope_from
from ..counting.selection import Selection, selecting
from ..sql import FETCHED_ROWS
from ..subjects import find_subject
from .computed import COMPUTED

Kind = Literal["text", "integer", "real", "flag", "time", "day", "json"]

OPINIONS: Final = "opinion_facts"

as_json = partial(json.dumps, ensure_ascii=False, default=lambda time: time.isoformat())

# SQLite does not know the type of a computed column, and Parquet must be told before the first row.
_COUNTS: Final = (*MEASURES, "score", "mentions", "theme_id", "subject_comments", "subject_authors", "author_key")
_KINDS: Final[dict[str, Kind]] = {
    **dict.fromkeys((*_COUNTS, "undeclared", "unattributed", "votes", "positive_votes", "negative_votes"), "integer"),
    **dict.fromkeys(("audited", "waiting", "found", "counted_comments", "erased"), "integer"),
    **dict.fromkeys(("judging", "comments_before", "comments_after"), "integer"),
    **dict.fromkeys(("net_before", "net_after", "daily_before", "daily_after"), "real"),
    **dict.fromkeys(("low", "high", "comments_low", "comments_high", "counted_net", "net_by_votes"), "real"),
    **dict.fromkeys(("share", "unchecked_share", "chance"), "real"),
    **dict.fromkeys(("net", "net_low", "net_high", "net_by_author", "confidence", "closeness"), "real"),
    **dict.fromkeys(("direct", "declared", "corrected", "asked"), "flag"),
    **dict.fromkeys(("created_at", "hour", "at", "since", "until"), "time"),
    **dict.fromkeys(("extra", "evidence", "topics", "threads"), "json"),
    "day": "day",
}
_OWN_KINDS: Final[dict[str, dict[str, Kind]]] = {
    OPINIONS: dict.fromkeys((*FLAGS, *INTENTS), "real"),
    "comment_facts": dict.fromkeys((*FLAGS, *INTENTS), "real"),
    "attribution": {"declared": "integer"},
    "subject_estimates": {"comments": "real"},
}
_TIMES: Final[dict[str, Any]] = {"created_at": Time, "hour": Time, "day": Date}
_READERS: Final[dict[Kind, Callable[[Any], object]]] = {
    "text": str,
    "integer": int,
    "real": float,
    "flag": bool,
    **dict.fromkeys(("time", "day"), lambda value: value),
    "json": lambda value: json.loads(value) if isinstance(value, str) else value,
}


@dataclass(frozen=True, slots=True)
class Choice:
    view: str = OPINIONS
    subject: str | None = None
    platform: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    search: str | None = None
    saved: str | None = None

    @property
    def scope(self) -> Scope:
        return scope_from(platform=self.platform, since=self.since, until=self.until, q=self.search, saved=self.saved)


@dataclass(slots=True)
class Rows:
    """They can be gone through once."""

    columns: dict[str, Kind]
    _rest: Iterator[Sequence[Any]]
    count: int = 0
    """How many have been read."""

    def __iter__(self) -> Iterator[Sequence[Any]]:
        for row in self._rest:
            self.count += 1
            yield row


@contextmanager
def read_rows(db: Database, choice: Choice) -> Iterator[Rows]:
    """One moment's data, and a few rows at a time in memory."""
    if choice.view in COMPUTED:
        yield _computed(db, choice)
        return
    if choice.view not in VIEWS:
        raise ThreadtoneError(f"There is no view {choice.view}. The views are: {', '.join(VIEWS | COMPUTED)}.")
    with db.snapshot() as connection:
        query = _query(connection, choice)
        with connection.execute(query.execution_options(yield_per=FETCHED_ROWS)) as result:
            columns = {name: _kind(choice.view, name) for name in query.selected_columns.keys()}  # noqa: SIM118
            readers = [_READERS[kind] for kind in columns.values()]
            yield Rows(columns, (_read(readers, row) for row in result))


def _computed(db: Database, choice: Choice) -> Rows:
    names, rows = COMPUTED[choice.view]
    with selecting(db, choice.scope) as selection:
        key = selection.key if choice.subject is None else find_subject(selection.connection, choice.subject)[0]
        return Rows({name: _kind(choice.view, name) for name in names}, iter(list(rows(selection.about(key)))))


def _kind(view: str, name: str) -> Kind:
    if name.endswith(("_pk", "_start", "_end")):
        return "integer"
    return _OWN_KINDS.get(view, {}).get(name) or _KINDS.get(name, "text")


def _read(readers: Sequence[Callable[[Any], object]], row: Sequence[Any]) -> list[object]:
    return [None if value is None else read(value) for read, value in zip(readers, row, strict=True)]


def _query(connection: Connection, choice: Choice) -> Select[*tuple[Any, ...]]:
    names = (each["name"] for each in inspect(connection).get_columns(choice.view))
    view = table(choice.view, *(column(name, _TIMES.get(name)) for name in names))

    def having(flag: str, *names: str) -> Any:
        for name in names:
            if name in view.c:
                return view.c[name]
        raise ThreadtoneError(f"{flag} does not apply to {choice.view}, which has no {' or '.join(names)} column.")

    keys = [view.c[name] for name in ("subject", "comment_pk", "opinion_pk") if name in view.c]
    query = select(view).order_by(*(keys if "comment_pk" in view.c else list(view.c)[:2]))
    if choice.view == OPINIONS:
        texts = table("comments", column("pk"), column("text"))
        query = select(view, texts.c.text).join(texts, texts.c.pk == view.c.comment_pk).order_by(view.c.opinion_pk)
    selection = Selection.of(connection, choice.scope)
    if choice.subject is not None:
        key, name = find_subject(connection, choice.subject)
        if choice.view == OPINIONS:
            query = query.where(view.c.opinion_pk.in_(select(mentions.c.opinion_pk).filter_by(subject_key=key)))
        elif choice.view == "comment_facts":
            query = query.where(view.c.comment_pk.in_(Selection.of(connection).about(key).pks()))
        else:
            query = query.where(having("--subject", "subject") == name)
    if selection.scope.platform:
        having("--platform", "platform")
    if selection.hits:
        having("--search" if choice.search else "--saved", "comment_pk")
    if selection.is_timed:
        having("--since" if choice.since else "--until", "created_at", "hour", "day")
    return query.where(*selection.passing(view))
