"""The changes to subjects and families that the pages make, and a preview of patterns."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from ..answers import subjects
from ..answers.patterns import preview_patterns, split_patterns
from ..answers.undoing import Change
from ..core.comments import Text
from ..core.names import name_key
from ..core.subjects import Subject
from ..storage.counts.recount import load_rules
from .actions import Done
from .site import Site, TheSite

Field = Annotated[Text, Body(embed=True)]
Seen = Annotated[str, Body(embed=True)]

router = APIRouter(prefix="/subjects")


class Declaration(BaseModel):
    """Its patterns replace those of the state `seen`, or else join those that the subject has."""

    name: Text
    patterns: Text = ""
    exclusions: Text = ""
    parent: Text = ""
    seen: str | None = None

    def subject(self, site: Site, stored: Subject) -> Subject:
        with site.db.read() as connection:
            patterns, exclusions = (
                split_patterns(connection, stored.name, each.splitlines()) for each in (self.patterns, self.exclusions)
            )
        return Subject(stored.name, patterns, exclusions, self.parent.strip() or None)


def _stored(site: Site, name: str) -> Subject:
    with site.db.read() as connection:
        return load_rules(connection).declared.get(name_key(name), Subject(name.strip()))


def _done(site: Site, change: Change, message: str) -> Done:
    return site.actions.done(message, partial(subjects.undo_subjects, site.db, change))


@router.post("/preview")
def preview(site: TheSite, form: Declaration) -> HTMLResponse:
    stored = _stored(site, form.name)
    new, was = form.subject(site, stored), stored if form.seen is None else Subject(stored.name)
    whole = Subject(new.name, was.patterns + new.patterns, was.exclusions + new.exclusions, stored.parent, stored.exact)
    with site.db.read() as connection:
        found = preview_patterns(connection, whole)
    return site.render("taken.html", found=found)


@router.post("/save")
def save(site: TheSite, form: Declaration) -> Done:
    new = form.subject(site, _stored(site, form.name))
    subjects.save_subject(site.db, new, adding=form.seen is None, seen=form.seen, change=(change := Change()))
    with site.db.read() as connection:
        idle = [f"“{each.pattern}”" for each in preview_patterns(connection, new)[1:] if not (each.names or each.left)]
    return _done(
        site, change, f"{new.name} is saved." + (f" No name matches {', '.join(idle)} so far." if idle else "")
    )


@router.post("/remove")
def remove(site: TheSite, name: Field, seen: Seen) -> Done:
    subjects.remove_subject(site.db, name, seen=seen, change=(change := Change()))
    return _done(site, change, f"{name} is no longer declared. Its opinions stay.")


@router.post("/default")
def default(site: TheSite, platform: Field, thread: Field, name: Field, seen: Seen) -> Done:
    subjects.set_default_subject(site.db, thread, name.strip(), platform, seen=seen, change=(change := Change()))
    return _done(
        site, change, f"This thread's opinions that name nothing now count for {name.strip() or 'no subject'}."
    )


@router.post("/split")
def split(site: TheSite, name: Field) -> Done:
    subjects.split_name(site.db, name, change=(change := Change()))
    return _done(site, change, f"{name} is now a subject of its own.")


@router.post("/join")
def join(site: TheSite, name: Field, into: Field) -> Done:
    into = subjects.join_names(site.db, name, into, change=(change := Change()))
    return _done(site, change, f"{name} now counts as {into}.")


@router.post("/ignore")
def ignore(site: TheSite, name: Field) -> Done:
    subjects.ignore_name(site.db, name, change=(change := Change()))
    return _done(site, change, f"{name} is ignored, and is no subject now.")


@router.post("/heed")
def heed(site: TheSite, name: Field) -> Done:
    subjects.remove_subject(site.db, name, seen=subjects.IGNORED, change=(change := Change()))
    return _done(site, change, f"{name} counts again.")
