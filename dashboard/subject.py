"""A subject's page."""

from functools import partial
from itertools import chain, islice
from typing import Any, Final

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse

from ..answers import cards
from ..answers.counting import rankings
from ..answers.counting.attention import topics_by_votes
from ..answers.counting.selection import Selection
from ..answers.counting.totals import count_intents, totals, totals_by_subject
from ..answers.counting.trends import trends
from ..answers.quotes import quotes_on
from ..answers.subjects import subject_state
from ..answers.themes import theme_states
from ..answers.turns import find_turns
from ..core.analysis import Polarity
from .audits import audit_of
from .filters import Filters
from .site import TheFilters, TheSite
from .weighing import weighed

SPELLINGS_PAGE = 60
_THEMES, _RIVALS, _THREADS, _CHOICES = 10, 6, 6, 20
_SIDES: Final[tuple[Polarity, ...]] = ("positive", "negative")

router = APIRouter()


@router.get("/subject")
def subject(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters.scope(filters.subject)) as selection:
        connection, key, rules = selection.connection, selection.key, selection.rules
        versus = rules.key_of(filters.versus) if filters.versus else None
        names = cards.subject_names(connection, [*rules.lineage(key), *filter(None, [versus])])
        if key not in names:
            raise HTTPException(404, f"No opinion is about {filters.subject or 'that'}. The Subjects page lists them.")
        compared = [versus] if versus and versus in names else []
        rivals = filters.cut(partial(rankings.rivals, selection), _RIVALS, "rivals")
        found = rankings.largest_threads(selection, *filters.window(_THREADS, "threads"))
        threads = dict(islice(found.items(), _THREADS))
        children = {each.key: each.name for each in rules.declared.values() if each.parent == key}
        related = {each.key: each.name for each in rivals.rows} | children | {each: names[each] for each in compared}
        others = rankings.largest_subjects(Selection.of(connection), _CHOICES) | related
        spellings = cards.commonest_spellings(connection, key, *filters.window(SPELLINGS_PAGE, "spellings"))
        charted = [selection, *map(selection.about, compared)]
        drawn = trends(charted, filters.step)
        values = {
            "total": totals(selection),
            "intents": count_intents(selection),
            "trends": drawn,
            "voted": weighed(filters, charted, drawn),
            "turns": [] if filters.weigh else find_turns(selection),
            "counts": totals_by_subject(selection, list(related)),
            "titles": cards.thread_titles(connection, [id_ for _, id_ in threads]),
            **_topics(selection, filters),
            **audit_of(selection),
        }
    return site.render(
        "subject.html",
        filters,
        **values,
        key=key,
        names=names | others,
        others=[name for each, name in others.items() if each != key],
        rivals=rivals,
        children=children,
        threads=threads,
        more_threads=len(found) > _THREADS,
        spellings=spellings[:SPELLINGS_PAGE],
        more=len(spellings) > SPELLINGS_PAGE,
        versus=versus if compared else None,
        declared=rules.declared.get(key),
        state=subject_state(rules, key),
        parents=sorted(each.name for each in rules.declared.values()),
    )


def _topics(selection: Selection, filters: Filters) -> dict[str, Any]:
    def ranked(meant: Polarity, size: int) -> list[tuple[rankings.Topic, int]]:
        if filters.weigh:
            return topics_by_votes(selection, meant, size)
        return [(each, each.comments) for each in rankings.topics(selection, meant, size)]

    cuts = {meant: filters.cut(partial(ranked, meant), _THEMES, meant) for meant in _SIDES}
    quotes = {
        (each.pk, meant): list(islice(quotes_on(selection, meant, each.pk), 2 if place < 3 else 1))
        for meant, cut in cuts.items()
        for place, (each, _) in enumerate(cut.rows)
    }
    quoted = cards.load_cards(selection.connection, [each.comment_pk for each in chain(*quotes.values())])
    states = theme_states(selection.connection, [pk for pk, _ in quotes])
    shown = {"quotes": quotes, "quoted": {card.pk: card for card in quoted}, "theme_states": states}
    return {"cuts": cuts, **shown}
