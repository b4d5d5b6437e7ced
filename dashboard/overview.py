"""The pages that span all subjects: the overview, and the lists of subjects and of threads."""

from typing import Final

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ..answers.cards import commonest_spellings, load_cards, thread_titles
from ..answers.counting.listing import latest_arrivals
from ..answers.counting.movers import movers
from ..answers.counting.rankings import largest_subjects, largest_threads, subject_totals
from ..answers.counting.selection import Selection
from ..answers.counting.totals import count_comments, totals, totals_by_subject
from ..answers.counting.trends import trends
from ..answers.subjects import declared_subjects, ignored_names
from ..core.names import name_key
from ..storage.comments.pending import count_pending
from ..storage.db.subject_tables import UNATTRIBUTED
from .site import TheFilters, TheSite
from .weighing import weighed

SUBJECTS_PAGE, THREADS_PAGE = 40, 50
_TOP, _MOVERS, _FEED = 10, 6, 6
_FAMILY: Final = 20

router = APIRouter()


@router.get("/")
def overview(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters.scope()) as selection:
        limit, offset = filters.window(_MOVERS, "moving")
        periods, moved = movers(selection, offset + limit)
        drawn = trends([selection], filters.step)
        values = {
            "total": totals(selection),
            "trends": drawn,
            "voted": weighed(filters, [selection], drawn),
            "largest": subject_totals(selection, _TOP),
            "unattributed": _unattributed(selection),
            "feed": load_cards(selection.connection, latest_arrivals(selection, _FEED)),
        }
    waiting = count_pending(site.db)
    return site.render(
        "overview.html",
        filters,
        **values,
        periods=periods,
        movers=filters.cut(lambda _: moved, _MOVERS, "moving"),
        waiting=waiting,
    )


@router.get("/subjects")
def subjects(site: TheSite, filters: TheFilters) -> HTMLResponse:
    sought, every = filters.find or "", declared_subjects(site.db)
    declared = [each for each in every if sought.casefold() in each.name.casefold() and filters.page == 1]
    with site.select(filters.scope()) as selection:
        others = largest_subjects(selection, *filters.window(SUBJECTS_PAGE), declared=False, named=sought)
        suggested = dict(list(others.items())[:SUBJECTS_PAGE])
        names = {each.key: each.name for each in declared} | suggested
        spelt = {key: commonest_spellings(selection.connection, key, _FAMILY + 1) for key in names}
        values = {
            "counts": totals_by_subject(selection, list(names)),
            "depths": {each.key: len(selection.rules.lineage(each.key)) - 1 for each in declared},
            "members": {key: {name_key(each): each for each in found[:_FAMILY]} for key, found in spelt.items()},
            "larger": {key for key, found in spelt.items() if len(found) > _FAMILY},
            "judging": count_comments(selection.narrowed(polarity=filters.polarity or "any")),
            "unattributed": _unattributed(selection),
        }
    lists = {"declared": declared, "parents": every, "suggested": suggested, "ignored": ignored_names(site.db)}
    return site.render("subjects.html", filters, **values, **lists, names=names, more=len(others) > SUBJECTS_PAGE)


@router.get("/threads")
def threads(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters.scope()) as selection:
        found = largest_threads(selection, *filters.window(THREADS_PAGE), titled=filters.find or "")
        titles = thread_titles(selection.connection, [id_ for _, id_ in found])
    shown = dict(list(found.items())[:THREADS_PAGE])
    return site.render("threads.html", filters, threads=shown, titles=titles, more=len(found) > THREADS_PAGE)


def _unattributed(selection: Selection) -> int:
    return count_comments(selection.about(UNATTRIBUTED))
