"""Running the dashboard: its socket, and the work that goes on between requests."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Final

import uvicorn

from ..core.errors import ThreadtoneError
from ..storage.counts.recount import finish_recount
from ..storage.db.database import DatabaseUnavailableError
from .app import create_app
from .guard import Access
from .site import Site

_UPKEEP_SECONDS, _AFTER_A_FAULT_SECONDS = 2, 60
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


@contextmanager
def upkeep(site: Site, find_themes: Callable[[], object]) -> Iterator[None]:
    """Meanwhile, keep the facts fresh and give new opinions their themes. Pages work even if that fails."""
    stopped = Event()

    def keep_facts() -> None:
        while not stopped.wait(_UPKEEP_SECONDS):
            with suppress(DatabaseUnavailableError):
                finish_recount(site.db)
                site.facts.refresh()

    def keep_themes() -> None:
        while not stopped.is_set():
            try:
                find_themes()
                site.themes_fault = None
            except Exception as error:
                site.themes_fault = str(error)
            stopped.wait(_AFTER_A_FAULT_SECONDS if site.themes_fault else _UPKEEP_SECONDS)

    for work in (keep_facts, keep_themes):
        Thread(target=work, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
