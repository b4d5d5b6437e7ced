"""What every route is given: the database, the facts in memory, the model, and a way to render a page."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Final

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.analysis import ATTITUDES, EMOTIONS, FLAGS, INTENTS, POLARITIES, Analysis, Passage
from ..core.settings.learning import LearningSettings
from ..storage.db.database import Database
from . import marking
from .facts import Facts
from .filters import SHARED, Filters, written
from .selection import Selection

Analyze = Callable[[Sequence[Passage]], Sequence[Analysis | Exception]]

NAVIGATION: Final = {
    "/": "Overview",
    "/subjects": "Subjects",
    "/themes": "Topics",
    "/threads": "Threads",
    "/comments": "Search",
    "/try": "Try",
    "/review": "Review",
    "/models": "Models",
}


class Site:
    def __init__(self, db: Database, analyze: Analyze, learning: LearningSettings | None = None) -> None:
        self.db, self.analyze, self.facts = db, analyze, Facts(db)
        self.learning = learning or LearningSettings()

    @contextmanager
    def select(self, filters: Filters) -> Iterator[Selection]:
        """Other requests wait meanwhile, so leave slow queries until after."""
        with self.facts.current() as facts:
            yield Selection(facts, filters)

    def render(self, template: str, filters: Filters | None = None, /, **values: Any) -> HTMLResponse:
        places = self.facts.places.values[1:]
        choices = {
            name: sorted({p[n] for p in places if p[n]}) for n, name in enumerate(("platform", "community", "tag"))
        }
        shared = {
            "filters": filters or Filters(),
            "choices": choices,
            "zone": self.facts.zone,
            "version": self.facts.version,
        }
        return HTMLResponse(_TEMPLATES.get_template(template).render(shared | values))


def text_digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_site)]
TheFilters = Annotated[Filters, Query()]


def _signed(net: float | None) -> str:
    return "–" if net is None else f"{round(net * 100):+}".replace("-", "−").replace("+0", "0")


def _moment(time: datetime, zone: Any) -> str:
    local = time.astimezone(zone) if 1 < time.year < 9999 else time
    return f"{local.day} {local:%b %Y, %H:%M}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "number": "{:,}".format,
    "signed": _signed,
    "share": lambda part, whole: f"{part / whole:.0%}" if whole else "–",
    "moment": _moment,
    "written": written,
    "pair": lambda value: (value, value),
    "plural": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
}
_TEMPLATES.tests["web_address"] = lambda url: bool(url) and url.lower().startswith(("http://", "https://"))
_TEMPLATES.globals |= {
    "navigation": NAVIGATION,
    "shared_filters": SHARED,
    "marking": marking,
    "labels": {"flags": (*FLAGS, *INTENTS), "polarities": POLARITIES, "emotions": EMOTIONS, "attitudes": ATTITUDES},
}
