"""The one retry and rate policy, through which every platform's requests go."""

import json
import re
import time
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from threading import Event, Lock
from typing import Any, Final

import httpx

from ...core.errors import ThreadtoneError
from ...core.settings.sources import SourceSettings

ATTEMPTS: Final = 5
MAX_WAIT_SECONDS: Final = 900
MAX_REPLY_BYTES: Final = 100_000_000
USER_AGENT: Final = f"threadtone/{version('threadtone')}"


class RefusedError(ThreadtoneError):
    """An answer that a retry would not change. `reason` is the platform's own code for it, if it gave one."""

    def __init__(self, message: str, status: int = 404, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class NotFoundError(RefusedError):
    """The platform does not show this. That alone does not say that it was deleted."""


class StoppedError(ThreadtoneError):
    """The run is ending."""


class Web:
    """Shared by a run's sources, so that two on one host share its rate. No error quotes a query or a header."""

    def __init__(self, settings: SourceSettings) -> None:
        self.stopping = Event()
        self._settings = settings
        try:
            # Redirects are not followed, since they would carry a key to another host.
            self._client = httpx.Client(timeout=settings.collect_timeout_seconds, headers={"User-Agent": USER_AGENT})
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise ThreadtoneError(
                "Cannot use the proxy or certificates that the environment names. Check HTTPS_PROXY, ALL_PROXY and "
                'SSL_CERT_FILE. A SOCKS proxy needs: pip install "httpx[socks]" python-socks'
            ) from None
        self._free_at: dict[bytes, float] = {}
        self._lock = Lock()

    def get(self, url: str, params: dict[str, Any] | None = None, headers: dict[str, str] | None = None) -> Any:
        """The JSON at `url`, or None for an empty reply. A parameter that is None is left out."""
        stated = {name: value for name, value in (params or {}).items() if value is not None}
        # Given as `params`, they would replace a query that `url` has.
        response = self.send("GET", str(httpx.URL(url).copy_merge_params(stated)), headers=headers)
        try:
            return json.loads(response.content or "null")
        except (ValueError, RecursionError):
            raise ThreadtoneError(
                f"{_place(response.url)} sent no JSON, or JSON nested too deeply. Check its address in the settings."
            ) from None

    def send(self, method: str, url: str, **options: Any) -> httpx.Response:
        """A successful response. Timeouts, dropped sockets, 429 and 5xx are tried again, ever more slowly."""
        request = self._client.build_request(method, url, **options)
        for attempt in range(ATTEMPTS):
            self._take_turn(request.url)
            pause = self._settings.collect_retry_seconds * 2**attempt
            try:
                response = self._read(request)
            except httpx.RequestError as error:
                fault = f"gave no answer ({type(error).__name__})"
            else:
                asked = _asked_wait(response)
                self._hold(request.url, asked)
                if response.is_success:
                    return response
                if response.status_code not in (408, 429) and not response.is_server_error:
                    raise _refusal(response)
                fault = f"answered {response.status_code}"
            if attempt + 1 < ATTEMPTS:
                self._hold(request.url, pause)
        raise ThreadtoneError(f"{_place(request.url)} {fault}, {ATTEMPTS} times. Check the network, or try later.")

    def close(self) -> None:
        self.stopping.set()
        self._client.close()

    def _read(self, request: httpx.Request) -> httpx.Response:
        body, deadline = bytearray(), time.monotonic() + 10 * self._settings.collect_timeout_seconds
        response = self._client.send(request, stream=True)
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ThreadtoneError(f"{_place(request.url)} sent over {MAX_REPLY_BYTES:,} bytes, the limit.")
                # The client's timeout starts anew with each byte.
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
        finally:
            response.close()
        response.headers.pop("content-encoding", None)
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(body), request=request)

    def _take_turn(self, url: httpx.URL) -> None:
        with self._lock:
            now = time.monotonic()
            wait = max(0.0, self._free_at.get(url.netloc, now) - now)
            if wait > MAX_WAIT_SECONDS:
                raise ThreadtoneError(f"{url.host} asks for a pause of {wait / 60:,.0f} minutes. Try again then.")
            self._free_at[url.netloc] = now + wait + 1 / self._settings.collect_requests_per_second
        if self.stopping.wait(wait):
            raise StoppedError("Stopped.")

    def _hold(self, url: httpx.URL, seconds: float) -> None:
        with self._lock:
            self._free_at[url.netloc] = max(self._free_at[url.netloc], time.monotonic() + seconds)


def _asked_wait(response: httpx.Response) -> float:
    """How long the server wants to be left alone. Each platform spells it in its own way."""
    headers = response.headers
    remaining = headers.get("x-ratelimit-remaining") or headers.get("ratelimit-remaining")
    asked = headers.get("retry-after")
    if response.status_code == 429 or remaining in ("0", "0.0"):
        asked = asked or headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset")
    if not asked:
        return 0
    now = _timestamp(headers.get("date", "")) or time.time()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        is_timestamp = float(asked) > 1e9
        wait = float(asked) - now if is_timestamp else float(asked)
    else:
        wait = (_timestamp(asked) or now) - now
    return min(wait, 86_400)


def _timestamp(text: str) -> float | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            return parse(text).timestamp()
    return None


def _refusal(response: httpx.Response) -> RefusedError:
    status, reason = response.status_code, _reason(response)
    said = f"{_place(response.url)} answered {status}{f' ({reason})' if reason else ''}."
    if status in (404, 410) or reason == "NotFound":
        return NotFoundError(f"{said} It is gone, private or misspelt.", status, reason)
    remedy = "Check the key, and that it may read this." if status in (401, 403) else "Check the source and settings."
    return RefusedError(f"{said} {remedy}", status, reason)


def _reason(response: httpx.Response) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = response.json()["error"]
        reason = error["errors"][0]["reason"] if isinstance(error, dict) else error
        # Only plain words are passed on: free text may quote the key that it refuses.
        if re.fullmatch(r"[A-Za-z_ ]{1,60}", reason):
            return str(reason)
    return ""


def _place(url: httpx.URL) -> str:
    return f"{url.netloc.decode()}{url.path}"
