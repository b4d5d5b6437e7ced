"""A subject's page, and the changes to subjects that the pages make."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Final

import numpy as np
from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from sqlalchemy import Connection

from ..answers import cards
from ..answers.subjects import declared_subjects, remove_subject, save_subject, set_default_subject, subject_state
from ..answers.themes import theme_names, theme_states
from ..core.analysis import INTENTS
from ..core.comments import Text
from ..core.intervals import net_interval
from ..core.subjects import Subject
from . import rankings
from .audits import audit_of, part_of
from .marking import excerpt
from .selection import Selection
from .site import TheFilters, TheSite
from .trends import trend

_THEMES, _RIVALS, _THREADS, _CHOICES = 10, 6, 6, 20
_QUOTE: Final = 120

Field = Annotated[Text, Body(embed=True)]
Seen = Annotated[str, Body(embed=True)]

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Quote:
    card: cards.Card
    parts: tuple[str, str, str]
    """The words before its expression, the expression, and those after."""
    ironic: bool


@router.get("/subject")
def subject(site: TheSite, filters: TheFilters) -> HTMLResponse:
    with site.select(filters) as selection:
        key, rules = selection.key or "", selection.facts.rules
        versus = selection.key_of(filters.versus) if filters.versus else None
        values, part = _figures(selection, key, versus), part_of(selection)
        themes = rankings.themes(selection, key, _THEMES)
    with site.db.read() as connection:
        names = cards.subject_names(connection, [key, *rules.lineage(key), *values["counts"], *values["others"]])
        if key not in names:
            raise HTTPException(404, f"No opinion is about {filters.subject or 'that'}. The Subjects page lists them.")
        shown = [*themes[1], *themes[-1]]
        values |= {
            "quotes": _quotes(connection, [pk for theme in shown for pk in theme.typical]),
            "theme_names": theme_names(connection, [theme.pk for theme in shown]),
            "theme_states": theme_states(connection, [theme.pk for theme in shown]),
            "titles": cards.thread_titles(connection, [id_ for _, id_ in values["threads"]]),
            "spellings": cards.commonest_spellings(connection, key),
            **audit_of(connection, key, part),
        }
    return site.render(
        "subject.html",
        filters,
        **values,
        key=key,
        names=names,
        themes=themes,
        versus=versus if versus in names else None,
        declared=rules.declared.get(key),
        state=subject_state(rules, key),
        parents=sorted(each.name for each in rules.declared.values()),
    )


def _figures(selection: Selection, key: str, versus: str | None) -> dict[str, Any]:
    facts, stances = selection.facts, selection.facts.stances

    def stances_on(key: str) -> tuple[Any, Any, Any, Any]:
        rows = selection.on(stances, key)
        return stances.comment[rows], stances.sign[rows], stances.labelled[rows], stances.worded[rows]

    pks, signs, labelled, worded = stances_on(key)
    total, own_trend = selection.count(pks, signs), trend(selection, pks, signs, labelled=labelled)
    rivals = rankings.rivals(selection, key, _RIVALS)
    children = [each.key for each in facts.rules.declared.values() if each.parent == key]
    related = {*(rival for rival, _, _ in rivals), *children, *([versus] if versus else [])}
    sizes = np.bincount(stances.subject, minlength=1)
    others = [facts.subjects.values[code] for code in rankings.top(sizes, _CHOICES)]
    return {
        "total": total,
        "interval": total.comments
        and net_interval(total.comments, total.positive, total.negative, int(labelled.sum())),
        "intents": {intent: len(selection.voicing(intent, key)) for intent in INTENTS},
        "worded_net": float(worded.mean()) if len(pks) else None,
        "sarcastic": int(np.count_nonzero(facts.comments.sarcastic[pks])),
        "trend": own_trend,
        "other_trend": trend(selection, *stances_on(versus)[:2], like=own_trend) if versus and own_trend else None,
        "rivals": rivals,
        "children": children,
        "counts": {each: selection.count(*stances_on(each)[:2]) for each in related},
        "others": [each for each in dict.fromkeys([*others, *sorted(related)]) if each and each != key],
        "threads": rankings.threads(selection, pks, signs, _THREADS),
    }


def _quotes(connection: Connection, opinion_pks: list[int]) -> dict[int, Quote]:
    rows = cards.load_quotes(connection, opinion_pks)
    found = {card.pk: card for card in cards.load_cards(connection, [row.comment_pk for row in rows.values()])}
    quotes = {}
    for pk, row in rows.items():
        text, start, end = found[row.comment_pk].text, row.expression_start, row.expression_end
        left, right = excerpt(text, start, _QUOTE + end - start)
        parts = ("…" * (left > 0) + text[left:start], text[start:end], text[end:right] + "…" * (right < len(text)))
        quotes[pk] = Quote(found[row.comment_pk], parts, row.polarity not in (row.meant, "neutral"))
    return quotes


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
