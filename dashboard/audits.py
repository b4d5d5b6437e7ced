"""A person as the judge of an audit: one drawn comment at a time, and one key for its stance."""

from typing import Annotated, Any, Final

from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, StringConstraints
from sqlalchemy import Connection

from ..answers import cards
from ..answers.auditing import draw_for
from ..answers.counting.scope import Words
from ..answers.counting.selection import Selection
from ..answers.estimates import estimate_of, part_of, topic_shares
from ..answers.subjects import find_subject
from ..core.comments import MAX_LABEL_LENGTH, Text
from ..core.conflicts import ConflictError
from ..core.stance_labels import Answer, StanceLabel
from ..storage.audits.picks import unanswered
from ..storage.comments.results import EDITED
from ..storage.db.estimate_sql import FEWEST_CHECKED
from ..storage.judging.threads import load_branches
from ..storage.labels.people import known_person
from ..storage.labels.stances import Reading, save_readings, withdraw_reading
from .corrections import Pk, card_of
from .site import TheFilters, TheSite, text_digest

MOST_DRAWN: Final = 5_000

router = APIRouter(prefix="/audit")


class Signed(BaseModel):
    subject: Text
    person: Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL_LENGTH)]


class Verdict(Signed):
    stance: Answer
    digest: str
    """Of the text that the person read."""


def audit_of(selection: Selection) -> dict[str, Any]:
    """What a subject's page shows of it."""
    connection, key, part = selection.connection, selection.key, part_of(selection)
    estimate = part and estimate_of(connection, key, part)
    topics = topic_shares(connection, key, part) if part and estimate and estimate.net else []
    return {"estimate": estimate, "topic_shares": topics}


def _progress(connection: Connection, key: str) -> dict[str, Any]:
    return {"estimate": estimate_of(connection, key), "fewest_checked": FEWEST_CHECKED}


@router.get("")
def page(site: TheSite, filters: TheFilters) -> HTMLResponse:
    if not filters.subject:
        raise HTTPException(404, "An audit is of one subject. Choose it on the Subjects page.")
    with site.db.read() as connection:
        key, name = find_subject(connection, filters.subject)
        queue = [pick.comment_pk for pick in unanswered(connection, key)]
        values = _progress(connection, key)
    return site.render("audit.html", filters, name=name, queue=queue, most_drawn=MOST_DRAWN, **values)


@router.get("/estimate")
def estimate(site: TheSite, subject: Words) -> HTMLResponse:
    with site.db.read() as connection:
        values = _progress(connection, find_subject(connection, subject)[0])
    return site.render("audit_progress.html", **values)


@router.post("/draw", status_code=204)
def draw_more(site: TheSite, subject: Annotated[Text, Body()], size: Annotated[int, Body(ge=1, le=MOST_DRAWN)]) -> None:
    if not draw_for(site.db, subject, size):
        raise HTTPException(400, f"Every comment has been drawn for {subject} already.")


@router.get("/comments/{pk}")
def comment(site: TheSite, pk: Pk, subject: Words) -> HTMLResponse:
    """It shows nothing of the model's answer, which would sway the reader."""
    card = card_of(site, pk)
    with site.db.read() as connection:
        key, name = find_subject(connection, subject)
        above = [line.text for branch in load_branches(connection, [pk]).values() for line in branch.above]
        # A short spelling would be marked inside other words.
        words = [name, *(each for each in cards.commonest_spellings(connection, key) if len(each.encode()) > 3)]
    return site.render("audit_comment.html", card=card, above=above, words=words, digest=text_digest(card.text))


@router.post("/comments/{pk}", status_code=204)
def answer(site: TheSite, pk: Pk, verdict: Verdict) -> None:
    card = card_of(site, pk)
    if verdict.digest != text_digest(card.text):
        raise ConflictError(EDITED)
    with site.db.read() as connection:
        _, name = find_subject(connection, verdict.subject)
        person = known_person(connection, verdict.person)
    reading = Reading(pk, card.text, StanceLabel(name, verdict.stance), "person", person)
    save_readings(site.db, [reading], asked=True)


@router.post("/comments/{pk}/undo", status_code=204)
def undo(site: TheSite, pk: Pk, signed: Signed) -> None:
    with site.db.read() as connection:
        _, name = find_subject(connection, signed.subject)
        person = known_person(connection, signed.person)
    withdraw_reading(site.db, pk, name, "person", person)
