"""The pages that list comments: those behind a number, those that a search finds, and a thread."""

import re
import time
from typing import Any, Final

import numpy as np
from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse
from sqlalchemy import Connection

from ..answers import cards
from ..answers.themes import theme_names
from ..core.errors import ThreadtoneError
from ..storage.comments.trees import find_thread, reading_order
from .facts import NO_TIME, Array
from .filters import Filters
from .rankings import top
from .site import TheFilters, TheSite

PAGE, THREAD_PAGE = 30, 100
SEARCH_SECONDS: Final = 0.1
_SEARCH_BATCH: Final = 10_000
_MOST_WORDS: Final = 20

router = APIRouter()


@router.get("/comments")
def comments(site: TheSite, filters: TheFilters) -> HTMLResponse:
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|(\S+)', filters.q or "")]
    if len(words) > _MOST_WORDS:
        raise ThreadtoneError(f"Search for at most {_MOST_WORDS} words. Put a phrase in double quotes.")
    with site.select(filters) as selection:
        key, pks = selection.key, selection.pks()
        authors, times = selection.authors(pks), selection.facts.comments.time.take(pks)
    with site.db.read() as connection:
        shown, values = _search(connection, filters, pks, words) if words else _newest(filters, pks, times)
        found = cards.load_cards(connection, shown)
        focus = {} if key is None else _focus(connection, filters, key, shown)
        name = cards.subject_names(connection, [key or ""]).get(key or "", filters.subject)
        theme = theme_names(connection, [filters.theme]).get(filters.theme) if filters.theme else None
    values |= {"total": len(pks), "authors": authors, "name": name, "theme": theme, "words": words}
    return site.render("comments.html", filters, **values, cards=found, focus=focus)


def _newest(filters: Filters, pks: Array, times: Array) -> tuple[list[int], dict[str, Any]]:
    end = filters.page * PAGE
    order = top(times[::-1] - NO_TIME + 1, end)[end - PAGE :]
    return pks[::-1][order].tolist(), {"older": {"page": filters.page + 1} if end < len(pks) else None}


def _search(connection: Connection, filters: Filters, pks: Array, words: list[str]) -> tuple[list[int], dict[str, Any]]:
    """Read back from the latest arrival for a fixed time, so that no text index has to be kept, and later erased."""
    waiting = pks[pks < filters.before][::-1] if filters.before else pks[::-1]
    deadline, searched, found = time.monotonic() + SEARCH_SECONDS, 0, list[int]()
    while searched < len(waiting) and (not searched or time.monotonic() < deadline):
        batch = waiting[searched : searched + _SEARCH_BATCH].tolist()
        found += sorted(cards.containing(connection, batch, words), reverse=True)
        searched += len(batch)
    older = found[PAGE - 1] if len(found) > PAGE else int(waiting[searched - 1]) if searched < len(waiting) else None
    return found[:PAGE], {"older": older and {"before": older}, "found": len(found), "searched": searched}


def _focus(connection: Connection, filters: Filters, key: str, pks: list[int]) -> dict[int, set[int]]:
    """For each comment, where the expressions start for which it is listed."""
    return {
        pk: {
            row.expression_start
            for row in rows
            if (row.rival_key if filters.rival else row.subject_key == key and filters.theme in (None, row.theme_pk))
        }
        for pk, rows in cards.filed_opinions(connection, pks).items()
    }


@router.get("/thread")
def thread(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.db.read() as connection:
        try:
            platform, id_ = find_thread(connection, filters.thread or "", filters.on)
        except ThreadtoneError:
            raise HTTPException(
                404, "There is no such thread, or two platforms have it. The Threads page lists them."
            ) from None
        order = reading_order(connection, platform, id_)
        wanted = next((number for number, (_, row) in enumerate(order) if row.id == filters.comment), None)
        page = filters.page if wanted is None else wanted // THREAD_PAGE + 1
        depths = {row.pk: depth for depth, row in order[(page - 1) * THREAD_PAGE : page * THREAD_PAGE]}
        values = {
            "cards": cards.load_cards(connection, list(depths)),
            "title": cards.thread_titles(connection, [id_]).get((platform, id_)),
            "default": cards.default_subject(connection, platform, id_),
        }
    with site.select(filters.model_copy(update={"thread": None})) as selection:
        pks = np.array(list(depths), np.intp)
        passing = set((pks[np.isin(pks, selection.wholes(), kind="table")] if filters.shared() else pks).tolist())
        subjects = sorted(each.name for each in selection.facts.rules.declared.values())
    paging = {"page": page, "pages": -(-len(order) // THREAD_PAGE), "total": len(order), "depths": depths}
    return site.render(
        "thread.html", filters, **values, **paging, platform=platform, id=id_, passing=passing, subjects=subjects
    )
