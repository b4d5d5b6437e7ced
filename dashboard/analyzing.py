"""Running the model on texts that are not stored: the box to try one, and the route for programs."""

from typing import Any, Final

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, StrictInt

from ..core.analysis import Passage, public_fields
from ..core.comments import Text
from .site import TheFilters, TheSite

MAX_TEXTS: Final = 256

router = APIRouter()


class Item(BaseModel):
    id: StrictInt | Text | None = None
    text: Text
    parent: Text | None = None
    title: Text | None = None

    def passage(self) -> Passage:
        return Passage(self.text, self.parent or None, self.title or None)


class Texts(BaseModel):
    texts: list[Item | Text]


@router.post("/api/analyze")
def analyze(site: TheSite, batch: Texts) -> dict[str, Any]:
    """One result for each text, in order and in the shape that `threadtone predict` prints."""
    if len(batch.texts) > MAX_TEXTS:
        raise HTTPException(413, f"A request takes at most {MAX_TEXTS} texts. Send them in several.")
    items = [Item(text=item) if isinstance(item, str) else item for item in batch.texts]
    outcomes = site.analyze([item.passage() for item in items]) if items else []
    return {
        "results": [
            {"id": item.id, **({"error": repr(outcome)} if isinstance(outcome, Exception) else public_fields(outcome))}
            for item, outcome in zip(items, outcomes, strict=True)
        ]
    }


@router.get("/try")
def try_page(site: TheSite, filters: TheFilters) -> HTMLResponse:
    return site.render("try.html", filters)


@router.post("/try")
def try_text(site: TheSite, item: Item) -> HTMLResponse:
    (outcome,) = site.analyze([item.passage()])
    if isinstance(outcome, Exception):
        raise HTTPException(422, f"The model failed on this text: {outcome!r}")
    return site.render("tried.html", item=item, analysis=outcome)
