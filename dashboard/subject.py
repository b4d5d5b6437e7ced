"""A subject's page, and the changes to subjects that the pages make."""

from dataclasses import replace
from itertools import chain, islice
from typing import Annotated, Any, Final

from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from ..answers import cards
from ..answers.counting import rankings
from ..answers.counting.selection import Selection
from ..answers.counting.totals import count_intents, totals, totals_by_subject
from ..answers.counting.trends import trends
from ..answers.quotes import quotes_on
from ..answers.subjects import declared_subjects, remove_subject, save_subject, set_default_subject, subject_state
from ..answers.themes import theme_states
from ..answers.turns import find_turns
from ..core.analysis import Polarity
from ..core.comments import Text
from ..core.subjects import Subject
from .audits import audit_of
from .site import TheFilters, TheSite

SPELLINGS_PAGE = 60
_THEMES, _RIVALS, _THREADS, _CHOICES = 10, 6, 6, 20
_SIDES: Final[tuple[Polarity, ...]] = ("positive", "negative")

Field = Annotated[Text, Body(embed=True)]
Seen = Annotated[str, Body(embed=True)]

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
        rivals, threads = rankings.rivals(selection, _RIVALS), rankings.largest_threads(selection, _THREADS)
        children = {each.key: each.name for each in rules.declared.values() if each.parent == key}
        related = {each.key: each.name for each in rivals} | children | {each: names[each] for each in compared}
        others = rankings.largest_subjects(Selection.of(connection), _CHOICES) | related
        spellings = cards.commonest_spellings(connection, key, *filters.window(SPELLINGS_PAGE))
        values = {
            "total": totals(selection),
            "intents": count_intents(selection),
            "trends": trends([selection, *map(selection.about, compared)], filters.step),
            "turns": find_turns(selection),
            "counts": totals_by_subject(selection, list(related)),
            "titles": cards.thread_titles(connection, [id_ for _, id_ in threads]),
            **_topics(selection),
            **audit_of(selection),
        }
    return site.render(
        "subject.html",
        filters,
        **values,
        key=key,
        names=names | others,
        others=[each for each in others if each != key],
        rivals=rivals,
        children=children,
        threads=threads,
        spellings=spellings[:SPELLINGS_PAGE],
        more=len(spellings) > SPELLINGS_PAGE,
        versus=versus if compared else None,
        declared=rules.declared.get(key),
        state=subject_state(rules, key),
        parents=sorted(each.name for each in rules.declared.values()),
    )


def _topics(selection: Selection) -> dict[str, Any]:
    themes = {meant: rankings.topics(selection, meant, _THEMES) for meant in _SIDES}
    quotes = {
        (each.pk, meant): list(islice(quotes_on(selection, meant, each.pk), 2 if place < 3 else 1))
        for meant, ranked in themes.items()
        for place, each in enumerate(ranked)
    }
    quoted = cards.load_cards(selection.connection, [each.comment_pk for each in chain(*quotes.values())])
    states = theme_states(selection.connection, [pk for pk, _ in quotes])
    return {"themes": themes, "quotes": quotes, "quoted": {card.pk: card for card in quoted}, "theme_states": states}


class Declaration(BaseModel):
    """Patterns come one to a line. They replace those of the state `seen`, or else join those that the subject has."""

    name: Text
    patterns: Text = ""
    exclusions: Text = ""
    parent: Text = ""
    seen: str | None = None


@router.post("/subjects/save", status_code=204)
def save(site: TheSite, form: Declaration) -> None:
    patterns, exclusions = tuple(form.patterns.splitlines()), tuple(form.exclusions.splitlines())
    new = Subject(form.name, patterns, exclusions, form.parent.strip() or None)
    name = next((each.name for each in declared_subjects(site.db) if each.key == new.key), new.name)
    save_subject(site.db, replace(new, name=name), adding=form.seen is None, seen=form.seen)


@router.post("/subjects/remove", status_code=204)
def remove(site: TheSite, name: Field, seen: Seen) -> None:
    remove_subject(site.db, name, seen=seen)


@router.post("/subjects/default", status_code=204)
def default(site: TheSite, platform: Field, thread: Field, name: Field, seen: Seen) -> None:
    set_default_subject(site.db, thread, name.strip(), platform, seen=seen)
