"""The web application. A new page is a module with a `router`, a line in `ROUTERS`, and one in `site.NAVIGATION`."""

from pathlib import Path
from typing import Annotated, Any, Final

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ..core.comments import storable
from ..core.conflicts import ConflictError
from ..core.errors import ModelError, ThreadtoneError
from ..storage.db.database import DatabaseUnavailableError
from . import (
    analyzing,
    audits,
    comments,
    corrections,
    families,
    findings,
    importing,
    overview,
    review,
    searches,
    subject,
    themes,
    versions,
)
from .guard import Access, Guard
from .site import Site, TheSite, page_of

ROUTERS: Final = [
    page.router
    for page in (
        overview,
        subject,
        findings,
        themes,
        audits,
        comments,
        searches,
        corrections,
        families,
        analyzing,
        importing,
        review,
        versions,
    )
]

_FAULTS_SHOWN: Final = 3


def create_app(site: Site, access: Access) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(openapi_url=None)
    app.state.site = site
    app.add_middleware(Guard, access=access)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for router in ROUTERS:
        app.include_router(router)
    app.post("/undo", status_code=204)(_undo)
    for kind in (ThreadtoneError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _undo(site: TheSite, token: Annotated[str, Body(embed=True)]) -> None:
    site.actions.undo(token)


def _explain(request: Request, error: Any) -> Response:
    """A page for a browser that navigates, and JSON for a script."""
    if isinstance(error, ConflictError):
        return JSONResponse({"error": storable(str(error)), "state": error.state}, 409)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 422, "; ".join(map(_fault, error.errors()[:_FAULTS_SHOWN])) + "."
    else:
        status, message = 503 if isinstance(error, DatabaseUnavailableError | ModelError) else 400, str(error)
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        page = page_of("error.html", zone=None, message=storable(message))
        page.status_code = status
        return page
    return JSONResponse({"error": storable(message)}, status)


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid" or (fault["loc"] == ("body",)):
        return "Send a JSON object, with Content-Type: application/json"
    return f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg'].removeprefix('Value error, ')}"
