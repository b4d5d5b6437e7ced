"""The corrections of families that the Subjects page makes."""

from typing import Annotated

from fastapi import APIRouter, Body

from ..answers.subjects import IGNORED, ignore_name, join_names, remove_subject, split_name
from ..core.comments import Text
from .site import TheSite

Field = Annotated[Text, Body(embed=True)]

router = APIRouter(prefix="/subjects")


@router.post("/split", status_code=204)
def split(site: TheSite, name: Field) -> None:
    split_name(site.db, name)


@router.post("/join", status_code=204)
def join(site: TheSite, name: Field, into: Field) -> None:
    join_names(site.db, name, into)


@router.post("/ignore", status_code=204)
def ignore(site: TheSite, name: Field) -> None:
    ignore_name(site.db, name)


@router.post("/heed", status_code=204)
def heed(site: TheSite, name: Field) -> None:
    remove_subject(site.db, name, seen=IGNORED)
