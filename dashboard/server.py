"""Running the dashboard: its socket and its web server."""

import socket
from typing import Final

import uvicorn

from ..core.errors import ThreadtoneError
from .app import create_app
from .guard import Access
from .site import Site

_SHUTDOWN_SECONDS: Final = 5


def listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        raise ThreadtoneError(
            f"Cannot listen on {address}, port {port}: {error}.\nChoose another with --port or --host."
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def web_server(site: Site, access: Access) -> uvicorn.Server:
    app = create_app(site, access)
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    )
