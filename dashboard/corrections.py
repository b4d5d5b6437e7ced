"""A person's corrections of one comment, stored beside the model's result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Final, Literal

from fastapi import APIRouter, Body, HTTPException, Path
from pydantic import BaseModel, Field, StringConstraints

from ..answers.cards import Card, load_cards
from ..core.analysis import (
    ABSENT,
    FLAGS,
    INTENTS,
    PRESENT,
    UNSURE,
    Analysis,
    Attitude,
    Emotion,
    Opinion,
    Passage,
    Polarity,
    Span,
    public_fields,
)
from ..core.comments import MAX_LABEL_LENGTH, Text, storable
from ..core.conflicts import ConflictError
from ..core.flags import is_raised
from ..core.spans import ROLES
from ..core.stances import as_label
from ..storage.comments.judged import BLIND
from ..storage.comments.results import EDITED, Seen, save_label, state_of, withdraw_label
from ..storage.labels.people import known_person
from .site import Site, TheSite, text_digest

MAX_OPINIONS: Final = 1_000

Pk = Annotated[int, Path(ge=0, lt=2**63)]
_Offsets = tuple[int, int]
_FlagName = Literal["subtext", "sarcasm", "metaphor", "exaggeration", "homophone", "request", "question", "problem"]
_Flag = Literal["yes", "no", "unsure"] | None
_FLAG_VALUES: Final = {"yes": PRESENT, "no": ABSENT, "unsure": UNSURE, None: None}

router = APIRouter(prefix="/corrections")


class DraftOpinion(BaseModel):
    expression: _Offsets
    target: _Offsets | None = None
    holder: _Offsets | None = None
    polarity: Polarity
    meant: Polarity
    about: Text | None = None
    compared_to: Text | None = None
    topic: Annotated[Text, StringConstraints(strip_whitespace=True, max_length=MAX_LABEL_LENGTH)] | None = None


class Draft(BaseModel):
    """Offsets count code points of the text whose digest is given. `seen` names the labels that it was made over."""

    digest: str
    seen: str
    person: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL_LENGTH)]
    opinions: Annotated[list[DraftOpinion], Field(max_length=MAX_OPINIONS)]
    flags: dict[_FlagName, _Flag]
    emotion: Emotion | None = None
    attitude: Attitude | None = None


@router.get("/{pk}")
def draft(site: TheSite, pk: Pk, shown: int | None = None) -> dict[str, Any]:
    """The current result as a draft, which confirms it if it is sent back unchanged."""
    card = card_of(site, pk, shown)
    return draft_of(card, card.analysis or Analysis(), [card.result_pk] if card.corrected_by else [])


@router.post("/{pk}", status_code=204)
def correct(site: TheSite, pk: Pk, draft: Draft) -> None:
    save_draft(site, card_of(site, pk), draft)


@router.post("/{pk}/withdraw", status_code=204)
def withdraw(site: TheSite, pk: Pk, shown: Annotated[int, Body(embed=True)]) -> None:
    card = card_of(site, pk)
    withdraw_label(site.db, card.platform, card.id, seen=shown)


def draft_of(judged: Card | Passage, analysis: Analysis, over: Iterable[int] = ()) -> dict[str, Any]:
    return {
        "text": judged.text,
        "parent": judged.parent,
        "title": judged.title,
        "digest": text_digest(judged.text),
        "seen": state_of(over),
        "opinions": [
            each | {role: each[role] and (each[role]["start"], each[role]["end"]) for role in ROLES}
            for each in public_fields(analysis)["opinions"]
        ],
        "flags": {flag: _answer(analysis, flag) for flag in (*FLAGS, *INTENTS)},
        "emotion": analysis.emotion,
        "attitude": analysis.attitude,
    }


def save_draft(site: Site, card: Card, draft: Draft, *, blind: bool = False, deciding: bool = False) -> tuple[int, str]:
    """Returns the label's `pk`, and the name that it is signed with."""
    if draft.digest != text_digest(card.text):
        raise ConflictError(EDITED)
    flags: dict[str, Any] = {flag: _FLAG_VALUES[answer] for flag, answer in draft.flags.items()}
    opinions = tuple(_opinion(card.text, each) for each in draft.opinions)
    label = Analysis(opinions, emotion=draft.emotion, attitude=draft.attitude, **flags)
    if not blind and (shown := card.analysis) and opinions == tuple(replace(o, confidence=1) for o in shown.opinions):
        # The form has no stances. Whoever leaves the opinions as they are signs those that the page showed too.
        label = replace(label, stances=as_label(shown.stances))
    with site.db.read() as connection:
        person = known_person(connection, storable(draft.person))
    seen = Seen(card.text, draft.seen, with_votes=deciding)
    return save_label(site.db, card.platform, card.id, label, person + BLIND * blind, seen=seen), person


def card_of(site: Site, pk: int, shown: int | None = None) -> Card:
    """`shown` is the `pk` of the result that the person's page has, which must still be the current one."""
    with site.db.read() as connection:
        card = next((card for card in load_cards(connection, [pk]) if not card.deleted), None)
    if card is None:
        raise HTTPException(404, "There is no such comment. It may have been deleted.")
    if shown not in (None, card.result_pk):
        change = f"{card.corrected_by} has labelled this comment" if card.corrected_by else "This result has changed"
        raise ConflictError(f"{change} since the page was loaded, so nothing was done.")
    return card


def _answer(analysis: Analysis, flag: str) -> _Flag:
    if (probability := getattr(analysis, flag)) is None:
        return None
    return "yes" if is_raised(flag, probability, analysis.network) else "unsure" if probability == UNSURE else "no"


def _opinion(text: str, draft: DraftOpinion) -> Opinion:
    def span(offsets: _Offsets) -> Span:
        return Span(*offsets, text[slice(*offsets)])

    target, holder = (span(offsets) if offsets else None for offsets in (draft.target, draft.holder))
    about, compared_to = ((name or "").strip() or None for name in (draft.about, draft.compared_to))
    return Opinion(
        span(draft.expression), draft.polarity, draft.meant, target, holder, about, compared_to, topic=draft.topic
    )
