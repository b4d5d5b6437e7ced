"""Putting a client library that is built on `requests` under the shared policy."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from requests import PreparedRequest, Response, Session
from requests.adapters import BaseAdapter

from ...core.errors import ThreadtoneError
from .web import Web


class _ThroughWeb(BaseAdapter):
    def __init__(self, web: Web) -> None:
        super().__init__()
        self._web = web

    def send(self, request: PreparedRequest, *_: Any, **__: Any) -> Response:
        headers = {name: value for name, value in request.headers.items() if name != "Accept-Encoding"}
        answer = self._web.send(str(request.method), str(request.url), headers=headers, content=request.body)
        response = Response()
        response.status_code, response.raw = answer.status_code, BytesIO(answer.content or b"null")
        response.request, response.url = request, str(request.url)
        # The library would otherwise sleep too, where nothing can interrupt it.
        response.headers.update({name: value for name, value in answer.headers.items() if "ratelimit" not in name})
        return response

    def close(self) -> None:
        """The connections are the `Web`'s."""


def session_on(web: Web) -> Session:
    session = Session()
    session.trust_env = False
    for scheme in ("http://", "https://"):
        session.mount(scheme, _ThroughWeb(web))
    return session


@contextmanager
def unwrapped(library_error: type[Exception], platform: str) -> Iterator[None]:
    """Raise our error from inside the library's. The library's own words may quote a reply, and so a key."""
    try:
        yield
    except library_error as error:
        if isinstance(error.__context__, ThreadtoneError):
            raise error.__context__ from None
        raise ThreadtoneError(
            f"{platform}'s reply cannot be used ({type(error).__name__}). Check its address and key in the settings."
        ) from None
