"""What every route is given: the database, the model, and a way to render a page."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from threading import Semaphore
from typing import Annotated, Any, Final, Protocol

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..answers.counting.scope import Scope
from ..answers.counting.selection import Selection, selecting
from ..answers.counting.totals import places
from ..answers.wording import plural, share, signed, when
from ..core.analysis import ATTITUDES, EMOTIONS, FLAGS, INTENTS, POLARITIES, Analysis, Passage
from ..core.settings.learning import LearningSettings
from ..core.uploads import Choices, Preview, Upload
from ..storage.counts.recount import time_zone
from ..storage.db.database import Database
from ..storage.searches import saved_searches
from . import marking
from .actions import Actions
from .filters import SHARED, Filters, written

Analyze = Callable[[Sequence[Passage]], Sequence[Analysis | Exception]]

AUTHORS_UP_TO = 20_000
"""No page waits for the authors of more comments than this to be counted one by one."""

COUNTING_AT_ONCE = 8
"""The others wait, so that slow pages leave some of the pool's 15 connections to the chores and to quick requests."""

NAVIGATION: Final = {
    "/": "Overview",
    "/subjects": "Subjects",
    "/themes": "Topics",
    "/threads": "Threads",
    "/comments": "Search",
    "/import": "Import",
    "/try": "Try",
    "/review": "Review",
    "/models": "Models",
}


class Importer(Protocol):
    """Reads files and runs the model on them, which the pages cannot do themselves."""

    most_bytes: int
    fault: str | None

    @property
    def is_busy(self) -> bool: ...
    def listed(self) -> list[Upload]: ...
    def receiving(self, name: str) -> AbstractContextManager[Upload]: ...
    def add_sample(self) -> Upload: ...
    def preview(self, token: str, choices: Choices) -> Preview: ...
    def start(self, token: str, choices: Choices) -> None: ...
    def finish(self) -> None: ...
    def discard(self, token: str) -> None: ...


@dataclass
class Site:
    db: Database
    analyze: Analyze
    learning: LearningSettings = field(default_factory=LearningSettings)
    _: KW_ONLY
    actions: Actions = field(default_factory=Actions)
    importer: Importer | None = None
    live_version: Callable[[], str | None] = lambda: None
    label_status: Callable[[], object] = lambda: None
    """Gives what `threadtone labels status` prints."""
    counting: Semaphore = field(default_factory=lambda: Semaphore(COUNTING_AT_ONCE))

    @contextmanager
    def select(self, scope: Scope) -> Iterator[Selection]:
        """Take no second connection inside, as `render` does: many requests at once would wait for each other."""
        with self.counting, selecting(self.db, scope, AUTHORS_UP_TO) as selection:
            yield selection

    def render(self, template: str, filters: Filters | None = None, /, **values: Any) -> HTMLResponse:
        with self.db.read() as connection:
            shared = {"zone": time_zone(connection), "places": partial(places, connection)}
            shared["searches"] = lambda: [each.name for each in saved_searches(connection).values()]
            own = {"project": self.db.project, "address": _address(self.db), "importer": self.importer}
            return page_of(template, filters, **own, **shared, **values)


def _address(db: Database) -> str:
    """It holds in any folder, and shows no password."""
    file = db.address.removeprefix("sqlite:///")
    return db.address if file == db.address else f"sqlite:///{Path(file).absolute()}"


def page_of(template: str, filters: Filters | None = None, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render({"filters": filters or Filters()} | values))


def text_digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_site)]
TheFilters = Annotated[Filters, Query()]


def _moment(time: datetime, zone: Any) -> str:
    local = time.astimezone(zone) if 1 < time.year < 9999 else time
    return f"{local.day} {local:%b %Y, %H:%M}"


def _author(stored: str) -> str:
    """The start of a hash is enough to tell a thread's people apart."""
    return f"Author {stored[:6]}" if re.fullmatch("[0-9a-f]{20}", stored) else stored


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "number": "{:,}".format,
    "signed": signed,
    "share": share,
    "when": when,
    "moment": _moment,
    "author": _author,
    "written": written,
    "shell_word": shlex.quote,
    "toml": partial(json.dumps, ensure_ascii=False),
    "pair": lambda value: (value, value),
    "plural": plural,
}
_TEMPLATES.tests["web_address"] = lambda url: bool(url) and url.lower().startswith(("http://", "https://"))
_TEMPLATES.globals |= {
    "navigation": NAVIGATION,
    "shared_filters": SHARED,
    "marking": marking,
    "labels": {"flags": (*FLAGS, *INTENTS), "polarities": POLARITIES, "emotions": EMOTIONS, "attitudes": ATTITUDES},
}
