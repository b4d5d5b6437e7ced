"""The Faust agent. A message is acknowledged only after its batch is committed in SQL."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Final, TypeVar

import faust

from ..core.logs import log
from ..storage.comments.offsets import Place, Progress
from .consumer import PatchedConsumer
from .resuming import resume
from .taking import batches
from .worker import PASSING_FAULTS, Message, Worker

_TICK_SECONDS: Final = 0.5
_TAKE: Final = 32
"""Batches grow by so many messages at a time, so this many are a batch however long they are."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0

T = TypeVar("T")


class Agent:
    """Feeds `worker` from `topics`, for as long as `app` runs."""

    def __init__(self, app: faust.App, topics: Sequence[str], worker: Worker) -> None:
        self._app, self._topics, self._worker = app, topics, worker
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="threadtone")
        self._progress: Progress | None = None
        # Faust's JSON codec stalls for good on one malformed message.
        raw = app.topic(*topics, key_type=bytes, value_type=bytes, key_serializer="raw", value_serializer="raw")
        app.agent(raw, name=f"threadtone.{'.'.join(topics)}")(self._consume)
        app.on_before_shutdown.connect(self._close)

    async def off_loop(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run on the worker's thread, after whatever it is doing now."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def _consume(self, stream: Any) -> None:
        settings, app = self._worker.settings, self._app
        self._consumer = PatchedConsumer(app.consumer, self._topics, self._resume)
        tasks = []
        try:
            await self._patiently(self._worker.open)
            self._worker.monitor.watch_lag(self._worker.broker, app.conf.id, self._topics, self._is_mine)
            tasks = [asyncio.create_task(self._tick()), asyncio.create_task(self._heed_stop())]
            stream, take = stream.noack(), settings.worker_batch_size or _TAKE
            async for events in batches(stream, take, settings.worker_batch_seconds, self._worker.batch_size):
                messages: list[Message] = [event.message for event in events]
                await self._patiently(self._process, messages, self._progress, self._consumer.reached(messages))
                for event in events:
                    await stream.ack(event)
        except Exception as error:
            await self._crash(error)
        finally:
            for task in tasks:
                task.cancel()

    async def _resume(self, places: Collection[Place]) -> dict[Place, int]:
        worker, conf = self._worker, self._app.conf
        earliest = conf.consumer_auto_offset_reset == "earliest"
        await self._patiently(worker.open)
        self._progress = await self._patiently(
            lambda: resume(worker.step.db, worker.broker, conf.id, places, from_the_start=earliest)
        )
        return self._progress.starts

    def _process(self, messages: Sequence[Message], progress: Progress | None, reached: Mapping[Place, int]) -> None:
        """One step, so that both are repeated after a failover, which may have lost the rows."""
        self._worker.process(messages)
        self._keep(progress, reached)

    def _keep(self, progress: Progress | None, reached: Mapping[Place, int]) -> None:
        if progress and not progress.advance(reached) and progress is self._progress:
            log("database changed", logging.WARNING)
            self._progress = None
            self._consumer.read_anew()

    async def _patiently(self, function: Callable[..., T], *arguments: Any) -> T:
        """Wait out a database or a broker that is down, unless the app is stopping."""
        pause = _FIRST_PAUSE
        while True:
            try:
                return await self.off_loop(function, *arguments)
            except PASSING_FAULTS as error:
                if self._app.should_stop:
                    raise
                self._worker.monitor.retries.inc()
                log("retrying", logging.WARNING, error=error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _tick(self) -> None:
        """No batch comes from an idle stream, but chores fall due. A batch that comes waits for one tick at most."""
        try:
            while not self._app.should_stop:
                more = await self.off_loop(self._worker.tick)
                with suppress(*PASSING_FAULTS):
                    await self.off_loop(self._keep, self._progress, self._consumer.reached())
                if not more:
                    await asyncio.sleep(_TICK_SECONDS)
        except Exception as error:
            await self._crash(error)

    async def _heed_stop(self) -> None:
        """Faust waits for the batch in hand before it tells anyone that it stops, and that may wait for a lock."""
        try:
            while not self._app.should_stop:
                await asyncio.sleep(_TICK_SECONDS)
        finally:
            self._worker.step.db.stopping.set()

    async def _crash(self, error: Exception) -> None:
        # Left to itself, Faust restarts the agent past the unacknowledged batch: commits freeze, and SIGTERM hangs.
        await self._app.crash(error)

    async def _close(self, *_: Any, **__: Any) -> None:
        await self.off_loop(self._worker.close)

    def _is_mine(self, partition: Any) -> bool:
        """A worker that is stuck outside its group answers for the whole topic."""
        app = self._app
        return app.rebalancing or not app.rebalancing_count or partition in (app._assignment or ())
