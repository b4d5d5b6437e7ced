"""The page of a subject's findings, with links to the comments behind them, and its report as a file."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse

from ..answers.cards import load_cards, thread_titles
from ..answers.counting.attention import by_votes, count_mentions, count_votes, most_voted_threads, votes_by_topic
from ..answers.counting.rankings import largest_subjects, thread_totals
from ..answers.counting.reasons import duels_by_topic
from ..answers.counting.selection import Selection
from ..answers.counting.totals import totals_by_subject
from ..answers.reports.composing import compose
from ..answers.reports.formats import as_html, file_name
from ..answers.rivalry import FEWEST, rivals_of, shared_rows, topic_grid
from ..answers.subjects import find_subject
from ..answers.turns import explain, find_turns
from ..answers.wants import INTENTS, find_wants, halves_of
from .filters import Filters
from .site import TheFilters, TheSite

TOPICS, GROUPS, THREADS = 15, 8, 5
_VOTED, _CHOICES = 3, 20

router = APIRouter()


@router.get("/findings")
def findings(site: TheSite, filters: TheFilters) -> HTMLResponse:
    subject, against = _asked(filters)
    with site.select(filters.scope(subject)) as selection:
        key, name = find_subject(selection.connection, subject)
        names = {key: name} | rivals_of(selection, against)
        grid, halves = topic_grid(selection, list(names)), halves_of(selection)
        votes = {each: votes_by_topic(selection.about(each)) for each in names} if filters.weigh else {}
        threads = filters.cut(lambda size: list(most_voted_threads(selection, size).items()), THREADS, "voted")
        values = {
            "turns": [explain(selection, turn) for turn in find_turns(selection)],
            "counts": totals_by_subject(selection, list(names), authors=False),
            "mentions": {each: count_mentions(selection.about(each)) for each in names},
            "votes": {each: count_votes(selection.about(each)) for each in names},
            "duels": {each: duels_by_topic(selection, each) for each in names if each != key},
            "wants": {
                each: find_wants(selection, each, halves, GROUPS, filters.window(GROUPS, each)[1]) for each in INTENTS
            },
            "thread_counts": thread_totals(selection, dict(threads.rows)),
            "titles": thread_titles(selection.connection, [id_ for (_, id_), _ in threads.rows]),
            "voted": load_cards(selection.connection, by_votes(selection, _VOTED) if threads.rows else []),
            "others": [
                name
                for each, name in largest_subjects(Selection.of(selection.connection), _CHOICES).items()
                if each != key
            ],
        }
    topics = filters.cut(lambda size: list(shared_rows(grid, size, votes).items()), TOPICS, "topics")
    table = {"grid": grid, "topics": topics, "topic_votes": votes, "fewest": FEWEST}
    return site.render("findings.html", filters, **values, **table, threads=threads, key=key, names=names)


@router.get("/report")
def report(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.counting:
        document = compose(site.db, *_asked(filters), filters)
    saved_as = f"attachment; filename*=UTF-8''{quote(file_name(document.subject))}"
    return HTMLResponse(as_html(document), headers={"Content-Disposition": saved_as})


def _asked(filters: Filters) -> tuple[str, list[str]]:
    if not filters.subject:
        raise HTTPException(404, "This is for one subject. Choose it on the Subjects page.")
    return filters.subject, [filters.versus] if filters.versus else []
