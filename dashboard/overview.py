"""The pages that span all subjects: the overview, and the lists of subjects and of threads."""

from typing import Final

import numpy as np
from fastapi import APIRouter
from fastapi.responses import HTMLResponse, PlainTextResponse

from ..answers.cards import commonest_spellings, load_cards, subject_names, thread_titles
from ..answers.subjects import declared_subjects, ignored_names
from ..core.names import name_key
from ..storage.comments.pending import count_pending
from ..storage.db.subject_tables import UNATTRIBUTED
from . import rankings
from .site import TheFilters, TheSite
from .trends import trend

_TOP, _MOVERS, _FEED = 10, 6, 6
_SUGGESTED: Final = 40
_THREADS: Final = 50

router = APIRouter()


@router.get("/")
def overview(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters) as selection:
        comments, pks = selection.facts.comments, selection.wholes()
        signs, judging = comments.sign.take(pks), comments.judging.take(pks)
        subjects = rankings.Subjects(selection)
        largest = subjects.counts([*subjects.largest(_TOP), UNATTRIBUTED])
        times, movers = subjects.movers(_MOVERS)
        values = {
            "total": selection.count(pks, signs),
            "judging": int(np.count_nonzero(judging)),
            "subtext": int(np.count_nonzero(comments.subtext.take(pks))),
            "sarcastic": int(np.count_nonzero(comments.sarcastic.take(pks))),
            "unattributed": largest.pop(UNATTRIBUTED).comments,
            "trend": trend(selection, pks, signs, judging),
            "version": selection.facts.version,
            "periods": list(map(selection.local, times)),
        }
    with site.db.read() as connection:
        names = subject_names(connection, [*largest, *(mover.key for mover in movers)])
        feed = load_cards(connection, pks[-_FEED:][::-1].tolist())
    waiting = count_pending(site.db)
    return site.render(
        "overview.html", filters, **values, largest=largest, movers=movers, names=names, feed=feed, waiting=waiting
    )


@router.get("/subjects")
def subjects(site: TheSite, filters: TheFilters) -> HTMLResponse:
    declared = declared_subjects(site.db)
    with site.select(filters) as selection:
        ranked = rankings.Subjects(selection)
        suggested = ranked.largest(_SUGGESTED, declared=False)
        counts = ranked.counts([*(subject.key for subject in declared), *suggested, UNATTRIBUTED])
        judging = int(np.count_nonzero(selection.facts.comments.judging.take(selection.wholes())))
        depths = {subject.key: len(selection.facts.rules.lineage(subject.key)) - 1 for subject in declared}
    with site.db.read() as connection:
        names = subject_names(connection, counts)
        members = {key: {name_key(each): each for each in commonest_spellings(connection, key)} for key in names}
    values = {"declared": declared, "depths": depths, "suggested": suggested, "counts": counts, "names": names}
    values |= {"members": members, "ignored": ignored_names(site.db)}
    return site.render("subjects.html", filters, **values, judging=judging, unattributed=counts[UNATTRIBUTED].comments)


@router.get("/threads")
def threads(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters) as selection:
        pks = selection.wholes()
        largest = rankings.threads(selection, pks, selection.facts.comments.sign.take(pks), _THREADS)
    with site.db.read() as connection:
        titles = thread_titles(connection, [id_ for _, id_ in largest])
    return site.render("threads.html", filters, threads=largest, titles=titles)


@router.get("/version")
def version(site: TheSite) -> PlainTextResponse:
    """A number that changes whenever a page might."""
    return PlainTextResponse(str(site.facts.refresh()))
