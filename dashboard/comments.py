"""The pages that list comments: those behind a number, those that a search finds, and a thread."""

from collections.abc import Sequence
from typing import Any, Final

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse
from sqlalchemy import Connection, Row

from ..answers import cards
from ..answers.counting.attention import by_votes
from ..answers.counting.listing import newest, selected_among
from ..answers.counting.totals import count_authors, count_comments
from ..answers.themes import theme_names
from ..core.errors import ThreadtoneError
from ..storage.comments.trees import find_thread, reading_order
from ..storage.db.subject_tables import WHOLE
from .filters import Filters
from .site import TheFilters, TheSite

PAGE, THREAD_PAGE = 30, 100
_ANCESTORS: Final = 4

router = APIRouter()


@router.get("/comments")
def comments(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters) as selection:
        connection, key, total = selection.connection, selection.key, count_comments(selection)
        _, offset = filters.window(PAGE)
        shown = (
            (by_votes if filters.weigh else newest)(selection, min(PAGE, total - offset), offset)
            if offset < total
            else []
        )
        values = {
            "authors": count_authors(selection, total),
            "cards": cards.load_cards(connection, shown),
            "focus": {} if key == WHOLE else _focus(connection, filters, key, shown),
            "name": cards.subject_names(connection, [key]).get(key, filters.subject),
            "theme": theme_names(connection, [filters.theme]).get(filters.theme) if filters.theme else None,
            "search": selection.search,
        }
    return site.render("comments.html", filters, **values, total=total, more=offset + PAGE < total)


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
    with site.select(filters.scope()) as selection:
        connection = selection.connection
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
        pks = {row.id: row.pk for _, row in order}
        above = _ancestors(order, (page - 1) * THREAD_PAGE)
        values = {
            "above": cards.load_cards(connection, above[-_ANCESTORS:]),
            "higher": len(above[:-_ANCESTORS]),
            "pks": pks,
            "cards": cards.load_cards(connection, list(depths)),
            "title": cards.thread_titles(connection, [id_]).get((platform, id_)),
            "default": cards.default_subject(connection, platform, id_),
        }
        passing = selected_among(selection, list(depths)) if filters.shared() else set(depths)
        subjects = sorted(each.name for each in selection.rules.declared.values())
    paging = {"page": page, "pages": -(-len(order) // THREAD_PAGE), "total": len(order), "depths": depths}
    return site.render(
        "thread.html", filters, **values, **paging, platform=platform, id=id_, passing=passing, subjects=subjects
    )


def _ancestors(order: Sequence[tuple[int, Row[Any]]], at: int) -> list[int]:
    """The chain that leads to the comment at this place, from its top."""
    chain: dict[int, int] = {depth: row.pk for depth, row in order[:at]}
    return [chain[depth] for depth in range(order[at][0])] if at < len(order) else []
