"""The review queue: one person corrects the model, or several label blind and then one decides."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from ..answers.cards import load_cards
from ..core.analysis import ABSENT, FLAGS, Analysis
from ..core.comments import MAX_LABEL_LENGTH, storable
from ..core.conflicts import ConflictError
from ..storage.comments.results import state_of
from ..storage.labels.review import awaiting_vote, count_decided, note_drawn, undecided, unlabelled
from ..storage.labels.stored import Label, adopt_unanimous, decided, present_labels
from .corrections import Draft, Pk, card_of, draft_of, save_draft
from .filters import Filters
from .site import TheSite

PAGE: Final = 12

_ABSENT_FLAGS: Final[dict[str, Any]] = dict.fromkeys(FLAGS, ABSENT)
_BLANK: Final = Analysis(**_ABSENT_FLAGS)

router = APIRouter(prefix="/review")


class Place(Filters):
    """The queue heeds no filter, but passes them on to the next page."""

    round: Literal["single", "blind", "decide"] = "single"
    person: str = ""


@router.get("")
def queue(site: TheSite, place: Annotated[Place, Query()]) -> HTMLResponse:
    person, wanted = storable(place.person).strip()[:MAX_LABEL_LENGTH], site.learning.blind_labels
    with site.db.read() as connection:
        queued = open_ = undecided(connection)
        if place.round == "single":
            queued = unlabelled(connection)
        elif place.round == "blind":
            queued = awaiting_vote(connection, person, wanted) + unlabelled(connection) if person else []
        shown = dict(queued[(place.page - 1) * PAGE : place.page * PAGE])
        cards, counts = load_cards(connection, list(shown)), count_decided(connection)
    votes = _votes(present_labels(site.db, shown)) if place.round == "decide" else {}
    states = {pk: state_of(vote.pk for vote in each) for pk, each in votes.items()}
    values = {"cards": cards, "states": states, "why": shown, "votes": votes, "more": len(queued) > place.page * PAGE}
    return site.render("review.html", place, **values, person=person, counts=(*counts, len(open_)), rules=site.learning)


@router.get("/single/{pk}")
def models_draft(site: TheSite, pk: Pk, shown: int | None = None) -> dict[str, Any]:
    card = card_of(site, pk, shown)
    return draft_of(card.text, card.analysis or _BLANK)


@router.get("/unseen/{pk}")
@router.get("/blind/{pk}")
def blank_draft(site: TheSite, pk: Pk) -> dict[str, Any]:
    return draft_of(card_of(site, pk).text, _BLANK)


@router.post("/single/{pk}", status_code=204)
@router.post("/unseen/{pk}", status_code=204)
def label(site: TheSite, pk: Pk, draft: Draft) -> None:
    note_drawn(site.db, pk)
    save_draft(site, card_of(site, pk), draft)


@router.post("/blind/{pk}", status_code=204)
def vote(site: TheSite, pk: Pk, draft: Draft) -> None:
    note_drawn(site.db, pk)
    save_draft(site, card_of(site, pk), draft, blind=True)
    adopt_unanimous(site.db, pk, site.learning.blind_labels)


@router.get("/decide/{pk}/{vote}")
def votes_draft(site: TheSite, pk: Pk, vote: Pk, shown: str | None = None) -> dict[str, Any]:
    found = {each.pk: each for each in present_labels(site.db, [pk])}
    for decision in decided(list(found.values())):
        raise ConflictError(f"{decision.person} has labelled this comment since the page was loaded.")
    if vote not in found or shown not in (None, state_of(found)):
        raise ConflictError("The comment or its blind labels have changed since the page was loaded. Reload it.")
    return draft_of(found[vote].passage.text, found[vote].analysis, found)


@router.post("/decide/{pk}/{vote}", status_code=204)
def decide(site: TheSite, pk: Pk, draft: Draft) -> None:
    save_draft(site, card_of(site, pk), draft, deciding=True)


def _votes(labels: Sequence[Label]) -> dict[int, list[Label]]:
    votes = defaultdict(list)
    for each in labels:
        if each.blind:
            votes[each.comment_pk].append(each)
    return votes
