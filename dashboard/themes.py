"""The page of topics, and the changes to topics that the pages make."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import HTMLResponse

from ..answers.added_themes import add_theme, remove_theme, undo_themes
from ..answers.counting.rankings import shared_topics
from ..answers.themes import changed_themes, rename_theme, theme_names, theme_states
from ..answers.undoing import Change
from ..core.comments import Text
from .actions import Done
from .site import Site, TheFilters, TheSite

PAGE = 50

Field = Annotated[Text, Body()]
Seen = Annotated[str, Body()]

router = APIRouter(prefix="/themes")


@router.get("")
def themes(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.db.read() as connection:
        commonest = filters.cut(partial(shared_topics, connection), PAGE, "commonest")
        changed = changed_themes(connection)
        states = theme_states(connection, [row.pk for row in (*commonest.rows, *changed)])
    return site.render("themes.html", filters, commonest=commonest, changed=changed, theme_states=states)


@router.post("/add")
def add(site: TheSite, name: Field, keywords: Field = "", examples: Field = "") -> Done:
    add_theme(site.db, name, [keywords], examples.splitlines(), site.analyze, change=(change := Change()))
    return _done(site, change, f"The topic “{name}” is saved, for every subject.")


@router.post("/remove")
def remove(site: TheSite, name: Field, seen: Seen) -> Done:
    remove_theme(site.db, name, seen=seen, change=(change := Change()))
    return _done(site, change, f"The topic “{name}” is removed. Its opinions have the model's topics again.")


@router.post("/rename")
def rename(site: TheSite, theme: Annotated[int, Body()], name: Field, seen: Seen) -> Done:
    with site.db.read() as connection:
        old = theme_names(connection, [theme]).get(theme, "") if 0 < theme < 2**63 else ""
    counted = rename_theme(site.db, theme, name, seen=seen, change=(change := Change()))
    became = f"is joined to “{name}”" if counted != theme else f"is renamed “{name}”"
    return _done(site, change, f"“{old}” {became if name.strip() else 'is as it first was'}, for every subject.")


def _done(site: Site, change: Change, message: str) -> Done:
    return site.actions.done(message, partial(undo_themes, site.db, change))
