"""A subject's report, from one moment of the database."""

from collections.abc import Sequence

from ...storage.db.database import Database
from ...storage.searches import find_search
from ..counting.scope import Scope
from ..counting.selection import PLACES, selecting
from ..counting.totals import totals
from ..counting.trends import main_span, sizes_by_hour
from ..rivalry import rivals_of
from ..subjects import find_subject
from ..wants import halves_of
from ..wording import day, listed, span, when
from .blocks import Bullets, Document, Paragraph
from .draft import Draft
from .headline import headline, method
from .history import history, threads
from .reasons import reasons, wants
from .rivals import rivalry


def compose(db: Database, subject: str, against: Sequence[str], scope: Scope) -> Document:
    """Of the scope, only the times, places and saved search count.

    With no rivals named, it takes those most compared with it.
    """
    with selecting(db, Scope(**scope.model_dump(include={"last", "since", "until", "saved", *PLACES}))) as selection:
        key, name = find_subject(selection.connection, subject)
        selection = selection.about(key)
        draft = Draft(selection, {key: name} | rivals_of(selection, against), totals(selection), halves_of(selection))
        title = name + (f" against {listed(list(draft.names.values())[1:])}" if against else "")
        if not draft.count.comments:
            nothing = Paragraph([f"No comment takes a stance on {name}{' in this period' * selection.is_timed}."])
            return Document(name, title, _subtitle(draft), [nothing], [])
        # The best quotes go to the chapters that are written first.
        blame, praise = reasons(draft, "negative"), reasons(draft, "positive")
        rest = [rivalry(draft), wants(draft), threads(draft)]
        chapters = [each for each in (history(draft), blame, praise, *rest) if each]
        brief = [line for chapter in chapters for line in chapter.brief]
        opening = [*headline(draft), *([Bullets(brief)] if brief else [])]
        return Document(name, title, _subtitle(draft), opening, [*(each.section for each in chapters), method(draft)])


def _subtitle(draft: Draft) -> str:
    selection = draft.selection
    since, until = (time and time.astimezone(selection.zone) for time in (selection.since, selection.until))
    if hours := sizes_by_hour(selection):
        first, last = (each.astimezone(selection.zone) for each in main_span(hours))
        ends = (when(since) if since else day(first), when(until) if until else day(last))
        period = span(since, until) if since and until else " to ".join(dict.fromkeys(ends))
    else:
        period = ", ".join(f"{word} {when(time)}" for word, time in (("from", since), ("before", until)) if time)
    places = [getattr(selection.scope, name) for name in PLACES]
    if name := selection.scope.saved:
        search = find_search(selection.connection, name)
        places.append(f"only the comments of the search “{search.name}” ({search.words})")
    return " · ".join(filter(None, ["What people think", period and f"{period} ({selection.zone.key})", *places]))
