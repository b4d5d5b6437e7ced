"""Who may talk to the server, and how much they may send."""

from base64 import b64decode
from collections.abc import Collection
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_address
from typing import Final
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import ThreadtoneError

MAX_REQUEST_BYTES: Final = 1_000_000
UPLOAD_PATH: Final = "/import/file"
"""Its route reads the body itself, under a limit of its own."""

_HEADERS: Final = {
    "Content-Security-Policy": "default-src 'self'; style-src-attr 'unsafe-inline'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_TOO_LARGE: Final = (413, f"A request takes at most {MAX_REQUEST_BYTES:,} bytes. Send less at a time.")


@dataclass(frozen=True, slots=True)
class Access:
    """`address` is what the server binds to, and `names` are the other names under which browsers reach it."""

    address: str = "127.0.0.1"
    password: str | None = None
    names: Collection[str] = ()

    def __post_init__(self) -> None:
        if not self.password and not all(map(_is_loopback, (self.address, *self.names))):
            raise ThreadtoneError(
                "Other machines could read and change everything in the dashboard.\n"
                "Set THREADTONE_DASHBOARD_PASSWORD, or leave out --host and dashboard_hosts."
            )

    def knows(self, host: str) -> bool:
        """Another site can point a name of its own at this server, but cannot make a browser send a bare address."""
        name = _name(f"//{host}")
        return _is_loopback(name) or self._names(name) or (not _is_loopback(self.address) and _is_address(name))

    def is_own(self, origin: str, host: str) -> bool:
        """A proxy may replace Host, so a name that was given counts too."""
        return origin.partition("://")[2] == host or (self._names(name := _name(origin)) and not _is_loopback(name))

    def admits(self, authorization: str) -> bool:
        if not self.password:
            return True
        scheme, _, encoded = authorization.partition(" ")
        try:
            given = b64decode(encoded).partition(b":")[2]
        except ValueError:
            return False
        return scheme.lower() == "basic" and compare_digest(given, self.password.encode())

    def _names(self, name: str) -> bool:
        return bool(name) and name in (_name(f"//{each}") for each in (self.address, *self.names))


class Guard:
    """Refuses a request before any route sees it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        if not refusal and (scope["method"], scope["path"]) == ("POST", UPLOAD_PATH):
            return await self._app(scope, receive, send_guarded)
        is_too_large = int(Headers(scope=scope).get("content-length", 0)) > MAX_REQUEST_BYTES
        body = None if refusal or is_too_large else await _read(receive)
        if body is None:
            status, reason = refusal or _TOO_LARGE
            asking = {"WWW-Authenticate": 'Basic realm="threadtone", charset="UTF-8"'} if status == 401 else None
            return await JSONResponse({"error": reason}, status, asking)(scope, receive, send_guarded)
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send_guarded)

    def _refusal(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if not self._access.knows(host):
            return 400, "The dashboard does not answer to this name. Add it to the setting dashboard_hosts."
        if "origin" in headers and not self._access.is_own(headers["origin"], host):
            return 403, "Pages of other sites may not call the dashboard."
        if not self._access.admits(headers.get("authorization", "")):
            return 401, "Give the dashboard's password, with any user name."
        return None


async def _read(receive: Receive) -> bytes | None:
    """None once it is past the limit, which a request sent in chunks does not announce."""
    body, more = bytearray(), True
    while more and len(body) <= MAX_REQUEST_BYTES:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
    return bytes(body) if len(body) <= MAX_REQUEST_BYTES else None


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ip_address(name).is_loopback)
