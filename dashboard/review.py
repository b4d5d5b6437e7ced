"""The review queue: one person corrects the model, or several label blind and then one decides."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Final, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from ..answers.cards import load_cards
from ..core.analysis import ABSENT, FLAGS, Analysis
from ..core.comments import MAX_LABEL_LENGTH, storable
from ..core.conflicts import ConflictError
from ..storage.comments.results import state_of, withdraw_label
from ..storage.labels.people import known_person
from ..storage.labels.review import awaiting_vote, count_votes, note_drawn, undecided, unlabelled
from ..storage.labels.stored import Label, adopt_unanimous, decided, present_labels, withdraw_vote
from .actions import Done
from .corrections import Draft, Pk, card_of, draft_of, save_draft
from .filters import Filters
from .site import Site, TheSite

PAGE: Final = 12
FEWEST_VOTES: Final = 2
"""One blind label leaves nothing to decide between."""

_ABSENT_FLAGS: Final[dict[str, Any]] = dict.fromkeys(FLAGS, ABSENT)
_BLANK: Final = Analysis(**_ABSENT_FLAGS)

router = APIRouter(prefix="/review")


class Place(Filters):
    """The queue heeds no filter, but passes them on to the next page."""

    round: Literal["single", "blind", "decide"] | None = None
    """None until one is chosen, so that a blind labeller meets none of the model's answers on the way."""
    person: str = ""


@router.get("")
def queue(site: TheSite, place: Annotated[Place, Query()]) -> HTMLResponse:
    with site.db.read() as connection:
        person = known_person(connection, storable(place.person).strip()[:MAX_LABEL_LENGTH])
        open_ = undecided(connection, FEWEST_VOTES)
        queued = []
        if place.round == "single":
            queued = unlabelled(connection)
        elif place.round == "blind" and person:
            queued = awaiting_vote(connection, person, site.learning.blind_labels) + unlabelled(connection)
        elif place.round == "decide" and person:
            queued = open_
        shown = dict(queued[(place.page - 1) * PAGE : place.page * PAGE])
        cards, own = load_cards(connection, list(shown)), count_votes(connection, person)
    votes = _votes(present_labels(site.db, shown)) if place.round == "decide" else {}
    states = {pk: state_of(vote.pk for vote in each) for pk, each in votes.items()}
    values = {"cards": cards, "states": states, "why": shown, "votes": votes, "more": len(queued) > place.page * PAGE}
    counts = {"status": site.label_status(), "undecided": len(open_), "own_votes": own}
    return site.render("review.html", place, **values, **counts, person=person, rules=site.learning)


@router.get("/single/{pk}")
def models_draft(site: TheSite, pk: Pk, shown: int | None = None) -> dict[str, Any]:
    card = card_of(site, pk, shown)
    return draft_of(card, card.analysis or _BLANK)


@router.get("/unseen/{pk}")
@router.get("/blind/{pk}")
def blank_draft(site: TheSite, pk: Pk) -> dict[str, Any]:
    return draft_of(card_of(site, pk), _BLANK)


@router.post("/single/{pk}")
@router.post("/unseen/{pk}")
def label(site: TheSite, pk: Pk, draft: Draft) -> Done:
    note_drawn(site.db, pk)
    return _decision(site, pk, draft)


@router.post("/blind/{pk}")
def vote(site: TheSite, pk: Pk, draft: Draft) -> Done:
    note_drawn(site.db, pk)
    saved, person = save_draft(site, card_of(site, pk), draft, blind=True)
    adopt_unanimous(site.db, pk, site.learning.blind_labels)
    return site.actions.done(f"The blind label is saved, as {person}'s.", partial(withdraw_vote, site.db, pk, saved))


@router.get("/decide/{pk}/{vote}")
def votes_draft(site: TheSite, pk: Pk, vote: Pk, shown: str | None = None) -> dict[str, Any]:
    found = {each.pk: each for each in present_labels(site.db, [pk])}
    for decision in decided(list(found.values())):
        raise ConflictError(f"{decision.person} has labelled this comment since the page was loaded.")
    if vote not in found or shown not in (None, state_of(found)):
        raise ConflictError("The comment or its blind labels have changed since the page was loaded. Reload it.")
    return draft_of(found[vote].passage, found[vote].analysis, found)


@router.post("/decide/{pk}/{vote}")
def decide(site: TheSite, pk: Pk, draft: Draft) -> Done:
    # The save is refused unless `seen` names just the blind labels that stand.
    if len(draft.seen.split()) < FEWEST_VOTES:
        raise ConflictError("This comment has only one blind label. Another person must label it before a decision.")
    return _decision(site, pk, draft, deciding=True)


def _decision(site: Site, pk: int, draft: Draft, *, deciding: bool = False) -> Done:
    card = card_of(site, pk)
    saved, person = save_draft(site, card, draft, deciding=deciding)
    undo = partial(withdraw_label, site.db, card.platform, card.id, seen=saved)
    return site.actions.done(f"The label is saved, as {person}'s.", undo)


def _votes(labels: Sequence[Label]) -> dict[int, list[Label]]:
    votes = defaultdict(list)
    for each in labels:
        if each.blind:
            votes[each.comment_pk].append(each)
    return votes
