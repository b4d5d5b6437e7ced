"""The page of a subject's findings, with links to the comments behind them, and its report as a file."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse

from ..answers.counting.attention import count_mentions, count_votes
from ..answers.counting.reasons import duels_by_topic
from ..answers.counting.totals import totals_by_subject
from ..answers.reports.composing import compose
from ..answers.reports.formats import as_html, file_name
from ..answers.rivalry import FEWEST, rivals_of, shared_rows, topic_grid
from ..answers.subjects import find_subject
from ..answers.turns import explain, find_turns
from ..answers.wants import INTENTS, find_wants, halves_of
from .filters import Filters
from .site import TheFilters, TheSite

_TOPICS, _GROUPS = 15, 8

router = APIRouter()


@router.get("/findings")
def findings(site: TheSite, filters: TheFilters) -> HTMLResponse:
    subject, against = _asked(filters)
    with site.select(filters.scope(subject)) as selection:
        key, name = find_subject(selection.connection, subject)
        names = {key: name} | rivals_of(selection, against)
        grid, halves = topic_grid(selection, list(names)), halves_of(selection)
        values = {
            "turns": [explain(selection, turn) for turn in find_turns(selection)],
            "counts": totals_by_subject(selection, list(names), authors=False),
            "mentions": {each: count_mentions(selection.about(each)) for each in names},
            "votes": {each: count_votes(selection.about(each)) for each in names},
            "duels": {each: duels_by_topic(selection, each) for each in names if each != key},
            "wants": {intent: find_wants(selection, intent, _GROUPS, halves) for intent in INTENTS},
        }
    table = {"grid": grid, "topics": shared_rows(grid, _TOPICS), "fewest": FEWEST}
    return site.render("findings.html", filters, **values, **table, key=key, names=names)


@router.get("/report")
def report(site: TheSite, filters: TheFilters) -> HTMLResponse:
    document = compose(site.db, *_asked(filters), filters)
    saved_as = f"attachment; filename*=UTF-8''{quote(file_name(document.subject))}"
    return HTMLResponse(as_html(document), headers={"Content-Disposition": saved_as})


def _asked(filters: Filters) -> tuple[str, list[str]]:
    if not filters.subject:
        raise HTTPException(404, "This is for one subject. Choose it on the Subjects page.")
    return filters.subject, [filters.versus] if filters.versus else []
