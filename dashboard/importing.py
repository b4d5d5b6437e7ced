"""Importing with no terminal: a file is dropped, shown as it will be read, and then stored and analysed."""

from typing import Annotated, Any, Final

from fastapi import APIRouter, Body, HTTPException, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from ..core.comments import Text
from ..core.uploads import Choices
from .guard import UPLOAD_PATH
from .site import Importer, Site, TheSite

_FIELDS: Final = {
    "text": "Text",
    "id": "Its id",
    "created_at": "Time",
    "author": "Author",
    "thread_id": "Its thread's id",
    "parent_id": "Its parent's id",
    "title": "Title",
    "score": "Votes",
    "community": "Community",
    "url": "Link",
}
_NO_COLUMN: Final = "(none)"

router = APIRouter()


class Form(BaseModel):
    """A field that is left empty is worked out from the file."""

    file: Text = ""
    text: Text = ""
    id: Text = ""
    created_at: Text = ""
    author: Text = ""
    thread_id: Text = ""
    parent_id: Text = ""
    title: Text = ""
    score: Text = ""
    community: Text = ""
    url: Text = ""
    tag: Text = ""
    platform: Text = ""
    timezone: Text = ""
    date_order: Text = ""
    encoding: Text = ""

    def choices(self) -> Choices:
        named = {field: column for field in _FIELDS if (column := getattr(self, field))}
        columns = {field: "" if column == _NO_COLUMN else column for field, column in named.items()}
        others = (self.tag, self.platform, self.timezone, self.date_order, self.encoding)
        return Choices(columns, *map(str.strip, others))


@router.get("/import")
def page(site: TheSite, form: Annotated[Form, Query()]) -> HTMLResponse:
    importer = _importer(site)
    waiting = [each for each in importer.listed() if each.stage == "waiting"]
    chosen = next((each for each in waiting if each.token == form.file), waiting[0] if waiting else None)
    if chosen and chosen.token != form.file:
        form = Form(file=chosen.token)
    values = {"chosen": chosen, "preview": chosen and importer.preview(chosen.token, form.choices()), "form": form}
    return site.render("import.html", **values, waiting=waiting, fields=_FIELDS, no_column=_NO_COLUMN)


@router.post(UPLOAD_PATH)
async def receive(site: TheSite, request: Request, name: Text) -> dict[str, Any]:
    """The body is the file itself, and goes to disk as it comes."""
    importer, size = _importer(site), 0
    too_large = HTTPException(
        413,
        f"{name} is over {importer.most_bytes / 1e6:,.0f} MB, the most that this page takes. Compress it with gzip, "
        "split it, or read it with `threadtone analyze`.",
    )
    if int(request.headers.get("content-length", 0)) > importer.most_bytes:
        raise too_large
    with importer.receiving(name) as upload, upload.path.open("wb") as file:
        try:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > importer.most_bytes:
                    raise too_large
                await run_in_threadpool(file.write, chunk)
        except ClientDisconnect:
            raise HTTPException(400, f"Only a part of {name} arrived.") from None
    return {"file": upload.token}


@router.post("/import/sample")
def sample(site: TheSite) -> dict[str, Any]:
    return {"then": f"/import?file={_importer(site).add_sample().token}"}


@router.post("/import/start")
def start(site: TheSite, form: Form) -> dict[str, Any]:
    importer = _importer(site)
    importer.start(form.file, form.choices())
    return {"then": "/import" if any(each.stage == "waiting" for each in importer.listed()) else "/"}


@router.post("/import/discard", status_code=204)
def discard(site: TheSite, file: Annotated[Text, Body(embed=True)]) -> None:
    _importer(site).discard(file)


@router.post("/import/finish", status_code=204)
def finish(site: TheSite) -> None:
    _importer(site).finish()


def _importer(site: Site) -> Importer:
    if site.importer is None:
        raise HTTPException(403, "This dashboard takes no files, since its setting dashboard_upload_mb is 0.")
    return site.importer
