"""What a worker shows of itself: `/metrics`, and `/healthz`, which judges by progress."""

import json
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable
from socketserver import ThreadingMixIn
from typing import Any, Final
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, make_wsgi_app

from ..core.errors import ThreadtoneError
from ..core.logs import log
from .broker import Broker, BrokerError
from .partitions import survey

USUAL_PORT: Final = 8066
_SECONDS: Final = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1_800)
_SIZES: Final = tuple(2**power for power in range(14))


class Monitor:
    def __init__(self, stall_seconds: float) -> None:
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "threadtone", "registry": self.registry}
        self.messages = Counter("messages", "Messages whose batch is done.", ["outcome"], **ours)
        self.analyzed = Counter("analyzed", "Results stored.", **ours)
        self.failed = Counter("model_failures", "Comments that the model failed on.", **ours)
        self.dead_letters = Counter("dead_letters", "Messages that could not be read.", **ours)
        self.output = Counter("output", "Messages confirmed by the output topic.", **ours)
        self.retries = Counter("retries", "Times that the database or the broker was unavailable.", **ours)
        self.latency = Histogram("latency_seconds", "From a message's timestamp to its row.", buckets=_SECONDS, **ours)
        self.batch_seconds = Histogram("batch_seconds", "Time in the batch step.", buckets=_SECONDS, **ours)
        self.batch_size = Histogram("batch_size", "Messages in a batch.", buckets=_SIZES, **ours)
        self.model = Info("model", "The model in use.", **ours)
        Gauge("lag", "Messages not yet committed on this worker's partitions.", **ours).set_function(lambda: self.lag)
        ProcessCollector(registry=self.registry)

        self.lag = 0
        self.in_batch = False
        self.refusal: Callable[[], ThreadtoneError | None] = lambda: None
        """Why the promoted model is not the one in use."""
        self._stall_seconds = stall_seconds
        self._well_at = time.monotonic()
        self._closed = threading.Event()
        self._server: WSGIServer | None = None

    def note_progress(self) -> None:
        self._well_at = time.monotonic()

    def note_lags(self, lags: Collection[int]) -> None:
        self.lag = sum(lags)
        if not self.in_batch and not self.lag:
            self.note_progress()

    def health(self) -> dict[str, object]:
        """Stalled: for too long no batch was finished, and the broker did not say that there is nothing to do."""
        waited = time.monotonic() - self._well_at
        status = "stalled" if waited > self._stall_seconds else "ok"
        health = {"status": status, "lag": self.lag, "seconds_without_progress": round(waited, 1)}
        return health | {"status": "model refused", "reason": str(error)} if (error := self.refusal()) else health

    def watch_lag(self, broker: Broker, group: str, topics: Collection[str], is_mine: Callable[[Any], bool]) -> None:
        """Ask the broker on a connection of its own, since a stalled consumer knows of no new messages."""

        def watch() -> None:
            pause = min(self._stall_seconds / 4, 5)
            while not self._closed.is_set():
                try:
                    with broker.admin() as admin:
                        while not self._closed.is_set():
                            partitions = survey(admin, topics, group)
                            self.note_lags([each.lag for place, each in partitions.items() if is_mine(place)])
                            self._closed.wait(pause)
                except BrokerError as error:
                    log("lag unknown", logging.WARNING, error=error)
                    self._closed.wait(pause)

        threading.Thread(target=watch, name="threadtone-lag", daemon=True).start()

    def serve(self, host: str, port: int | None) -> None:
        """With no port named, take the usual one or else any, so that several workers can share a machine."""
        for candidate in (USUAL_PORT, 0) if port is None else (port,):
            try:
                self._server = make_server(host, candidate, self._answer, _Server, _Handler)
            except OSError as error:
                reason = error.strerror
            else:
                threading.Thread(target=self._server.serve_forever, name="threadtone-http", daemon=True).start()
                log("listening", host=host, port=self._server.server_port)
                return
        raise ThreadtoneError(f"Cannot serve /healthz on {host}:{candidate}: {reason}.\nChange --host or --port.")

    def close(self) -> None:
        self._closed.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def _answer(self, environ: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            return make_wsgi_app(self.registry)(environ, respond)
        status, body = "404 Not Found", dict[str, object](paths=["/healthz", "/metrics"])
        if environ["PATH_INFO"] == "/healthz":
            body = self.health()
            status = "200 OK" if body["status"] == "ok" else "503 Service Unavailable"
        respond(status, [("Content-Type", "application/json")])
        return [json.dumps(body).encode()]


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def handle_error(self, *_: Any) -> None:
        """A client that hangs up is not worth a traceback."""


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: Any) -> None:
        """Probes come every few seconds."""
