"""The page of saved searches, which charts one and compares it, and the changes to them."""

from functools import partial
from typing import Annotated, Any, Final

from fastapi import APIRouter, Body
from fastapi.responses import HTMLResponse

from ..answers.counting.rankings import subject_totals
from ..answers.counting.selection import Selection
from ..answers.counting.totals import totals
from ..answers.counting.trends import trends
from ..core.comments import Text
from ..core.names import name_key
from ..storage.searches import remove_search, save_search, saved_searches
from .actions import Done
from .filters import Filters
from .site import TheFilters, TheSite
from .weighing import weighed

PAGE = 10
_SUBJECTS: Final = 10

Field = Annotated[Text, Body()]

router = APIRouter(prefix="/searches")


@router.get("")
def searches(site: TheSite, filters: TheFilters) -> HTMLResponse:
    asked, filters = (filters.saved, filters.versus), filters.model_copy(update={"saved": None, "versus": None})
    with site.select(filters.scope()) as selection:
        saved = saved_searches(selection.connection)
        chosen, versus = (saved.get(name_key(each)) if each else None for each in asked)
        versus = versus if chosen and versus != chosen else None
        if chosen:
            filters = filters.model_copy(update={"saved": chosen.name, "versus": versus and versus.name})
        listed = filters.cut(lambda _: list(saved.values()), PAGE, "saved")
        counts = {each: totals(selection.narrowed(saved=each.name)) for each in {*listed.rows, chosen, versus} if each}
        values = _charted(selection, filters) if chosen else {}
    missing = [name for name in asked if name and name_key(name) not in saved]
    shown = {"chosen": chosen, "versus": versus, "missing": missing, "every": list(saved.values())}
    return site.render("searches.html", filters, **values, **shown, listed=listed, counts=counts)


def _charted(selection: Selection, filters: Filters) -> dict[str, Any]:
    compared = [selection.narrowed(saved=name) for name in (filters.saved, filters.versus) if name]
    drawn = trends(compared, filters.step)
    subjects = filters.cut(partial(subject_totals, compared[0]), _SUBJECTS, "subjects")
    return {"trends": drawn, "voted": weighed(filters, compared, drawn), "subjects": subjects}


@router.post("/save")
def save(site: TheSite, name: Field, words: Field, seen: Field = "") -> Done:
    new, old = save_search(site.db, name, words, seen=seen)
    undo = partial(save_search, site.db, *old) if old else partial(remove_search, site.db, name)
    return site.actions.done(f"The search “{new.name}” is saved.", partial(undo, seen=new.words))


@router.post("/remove")
def remove(site: TheSite, name: Field, seen: Field) -> Done:
    old = remove_search(site.db, name, seen=seen)
    return site.actions.done(f"The search “{old.name}” is removed.", partial(save_search, site.db, *old, seen=""))
