"""The page of topics, and the changes to topics that the pages make."""

from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import HTMLResponse

from ..answers.added_themes import add_theme, remove_theme
from ..answers.counting.rankings import shared_topics
from ..answers.themes import changed_themes, rename_theme, theme_states
from ..core.comments import Text
from .site import TheFilters, TheSite

Field = Annotated[Text, Body()]
Seen = Annotated[str, Body()]

router = APIRouter(prefix="/themes")


@router.get("")
def themes(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.db.read() as connection:
        commonest, changed = shared_topics(connection), changed_themes(connection)
        states = theme_states(connection, [*(row.pk for row in commonest), *(row.pk for row in changed)])
    return site.render("themes.html", filters, commonest=commonest, changed=changed, theme_states=states)


@router.post("/add", status_code=204)
def add(site: TheSite, name: Field, keywords: Field = "", examples: Field = "") -> None:
    add_theme(site.db, name, [keywords], examples.splitlines(), site.analyze)


@router.post("/remove", status_code=204)
def remove(site: TheSite, name: Field, seen: Seen) -> None:
    remove_theme(site.db, name, seen=seen)


@router.post("/rename", status_code=204)
def rename(site: TheSite, theme: Annotated[int, Body()], name: Field, seen: Seen) -> None:
    rename_theme(site.db, theme, name, seen=seen)
