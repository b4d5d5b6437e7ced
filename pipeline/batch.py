"""The batch step: store comments, find their context, run the model, store the results."""

import logging
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from typing import Final

from ..answers.added_themes import read_members
from ..core.analysis import Model
from ..core.batches import batched, weight
from ..core.comments import Comment, Unreadable
from ..core.errors import UnavailableNetworkError
from ..storage.comments.merging import save_comments
from ..storage.comments.pending import (
    in_batches,
    lengths_by_thread,
    load_tasks,
    next_pending,
    outdated_by,
    still_pending,
)
from ..storage.comments.results import save_if_current
from ..storage.comments.unreadable import save_unreadable
from ..storage.counts.recount import finish_recount
from ..storage.counts.rolling_up import finish_rolling_up
from ..storage.db.database import Database
from .isolation import analyze_each
from .pace import LARGEST_MODEL_BATCH, Pace, load_of

STORE_BATCH: Final = 2_000
LIVE_DEPENDANTS: Final = 16
"""A small CPU analyses so many in under a second."""
_BULK_SECONDS: Final = 3
"""Nobody waits behind an import, and a larger batch is saved at less cost for each comment."""
_SORTED_TOGETHER: Final = 50_000
"""So many queued comments are put in the order of their threads, so that a parent is still encoded for its replies."""


@dataclass(frozen=True, slots=True)
class Tally:
    """What became of some input. Each item is in one of the first four counts."""

    new: int = 0
    changed: int = 0
    unchanged: int = 0
    unreadable: int = 0
    analyzed: int = 0
    failed: int = 0
    waiting: int = 0
    """Comments that stay queued, since their network cannot be loaded. Whoever reads the queue must read past them."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class BatchStep:
    """Every method is safe to repeat, and to run beside other writers."""

    def __init__(self, db: Database, load_model: Callable[[], Model]) -> None:
        self.db = db
        self._load_model = load_model
        self._members_read_by: str | None = None
        self.pace = Pace(_BULK_SECONDS)
        self._waiting, self._reported, self._retry_at = set[int](), set[str](), time.monotonic()

    @cached_property
    def model(self) -> Model:
        """Loaded only once something is out of date. Assign another between batches to switch."""
        return self._load_model()

    def warm_up(self) -> None:
        """Fetch, build and try the model now, so that no batch waits for that."""
        try:
            self.model.prepare()
        except UnavailableNetworkError as error:
            self._report(error)

    def process(self, items: Sequence[Comment | Unreadable], *, live: bool = False) -> Tally:
        """Store `items`, and analyse whatever they leave out of date. After a crash, repeat the call.

        A `live` batch has others waiting behind it. If it has more than a few dependants, it leaves them queued.
        """
        stored = [self._store(batch) for batch in batched(items, STORE_BATCH, weight)]
        outdated = outdated_by(self.db, [pk for _, pks in stored for pk in pks], LIVE_DEPENDANTS if live else None)
        analysed = self.analyze(outdated)
        if not live:
            finish_recount(self.db)
        return sum((tally for tally, _ in stored), analysed)

    def store(self, items: Iterable[Comment | Unreadable]) -> Iterator[Tally]:
        """Store any number of items and leave them for `catch_up`, by when their context has arrived too.

        They are an import, so they correct what an earlier one said of the same texts, such as their tag.
        """
        for batch in batched(items, STORE_BATCH, weight):
            yield self._store(batch, restating=True)[0]

    def catch_up(self) -> Iterator[Tally]:
        """Analyse all that awaits it, whoever stored it."""

        def queued() -> Iterator[list[int]]:
            last = 0
            while pks := next_pending(self.db, after=last, size=_SORTED_TOGETHER):
                # Another process may have done some of them since.
                yield from (still_pending(self.db, batch) for batch in self.pace.cut(lengths_by_thread(self.db, pks)))
                last = pks[-1]

        yield from self.analyze_in_turn(queued())
        finish_recount(self.db)
        finish_rolling_up(self.db)

    def analyze_in_turn(self, batches: Iterable[Sequence[int]]) -> Iterator[Tally]:
        """With a commit for each batch, made as the next one runs. They should be cut by `pace` as they are drawn."""
        unsaved: list[Callable[[], Tally]] = []
        saving: deque[Future[Tally]] = deque()

        def begin_saving() -> None:
            """Any sooner, and it would take the interpreter from the tokeniser while the engine has nothing to do."""
            while unsaved:
                saving.append(writer.submit(unsaved.pop()))

        with ThreadPoolExecutor(1, "threadtone-save") as writer:
            try:
                for pks in filter(None, batches):
                    save = self._run_model(pks, begin_saving)
                    begin_saving()
                    unsaved.append(save)
                    while saving:
                        yield saving.popleft().result()
            finally:
                begin_saving()
            yield from map(Future.result, saving)

    def analyze(self, pks: Collection[int]) -> Tally:
        """Run the model on these stored comments, outside any transaction."""
        batches = in_batches(self.db, pks, LARGEST_MODEL_BATCH) if pks else ()
        return sum((self._run_model(batch)() for batch in batches), Tally())

    def _run_model(self, pks: Sequence[int], under_way: Callable[[], object] = bool) -> Callable[[], Tally]:
        """Gives the call that saves the results."""
        if time.monotonic() >= self._retry_at:
            self._waiting, self._reported = set(), set()
        with self.db.read() as connection:
            tasks = load_tasks(connection, [pk for pk in pks if pk not in self._waiting])
        if not tasks:
            return Tally
        model = self.model
        if self._members_read_by != model.version:
            read_members(self.db, partial(analyze_each, model))
            self._members_read_by = model.version
        results, started = {}, time.monotonic()
        outcomes = analyze_each(model, [task.passage for task in tasks], under_way)
        for task, outcome in zip(tasks, outcomes, strict=True):
            if isinstance(outcome, UnavailableNetworkError):
                self._waiting.add(task.pk)
                self._report(outcome)
            else:
                results[task] = outcome
        self.pace.note(load_of(len(task.passage.text) for task in tasks), time.monotonic() - started)
        failed, waiting = sum(isinstance(each, Exception) for each in results.values()), len(tasks) - len(results)
        return lambda: Tally(analyzed=save_if_current(self.db, model.version, results), failed=failed, waiting=waiting)

    def _report(self, error: UnavailableNetworkError) -> None:
        """Each cause once, until the network is tried again."""
        if (cause := " ".join(str(error).splitlines())) not in self._reported:
            self._reported.add(cause)
            self._retry_at = time.monotonic() + error.RETRY_SECONDS
            logging.getLogger(__name__).warning("Some comments cannot be analysed until this is mended: %s", cause)

    def _store(self, items: Sequence[Comment | Unreadable], *, restating: bool = False) -> tuple[Tally, list[int]]:
        unreadable = [item for item in items if isinstance(item, Unreadable)]
        save_unreadable(self.db, unreadable)
        saved = save_comments(self.db, (item for item in items if isinstance(item, Comment)), restating=restating)
        return Tally(saved.new, saved.changed, saved.unchanged, len(unreadable) + saved.rivals), saved.pks
