"""A model, as programs use it."""

import gc
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, compress, islice
from os import PathLike
from pathlib import Path
from typing import Final

from ..core.analysis import MAX_TEXT_LENGTH, Analysis, Passage
from ..core.batches import BATCH_BYTES, batched
from ..core.errors import ModelError, ThreadtoneError, UnavailableNetworkError
from ..core.extras import need_extra
from ..core.timing import stage
from .hub import TOKENIZER, encoder_folder
from .manifest import NetworkFile, read_manifest
from .runtime.devices import choose_device
from .runtime.reader import Job, Reader
from .spec import LANGUAGE_ODDS, Script, read_spec, read_weights
from .text.routing import in_language, main_script
from .text.tokens import Tokens, WordTokenizer

_CPU_BATCH, _GPU_BATCH = 256, 4_096
_FIRST_BATCH: Final = 32
"""The engine is idle until the first is tokenised."""
_LONG_TEXT: Final = 500
_ROUTED_BY: Final = 1_000
"""How many code points of a comment choose its network."""


class _Route:
    """A network that is fetched and loaded only when a comment needs it."""

    def __init__(self, file: NetworkFile, device: str, float32: bool, encoders: Path | None) -> None:
        self._file, self._device, self._float32, self._encoders = file, device, float32, encoders
        self._is_int8 = device == "cpu" and not float32
        self.spec, self._language_odds = read_spec(file.path), read_weights(file.path, LANGUAGE_ODDS).get(LANGUAGE_ODDS)
        self._reader: Reader | None = None
        self._fault, self._retry_at = "", time.monotonic()

    def reader_for(self, passages: Iterable[Passage]) -> Reader:
        if self._reader is None and time.monotonic() >= self._retry_at:
            try:
                self._reader = self._load()
            except ModelError as error:
                self._fault, self._retry_at = str(error), time.monotonic() + UnavailableNetworkError.RETRY_SECONDS
        if self._reader is None:
            raise UnavailableNetworkError(self._fault, frozenset(passage.text for passage in passages))
        return self._reader

    def _load(self) -> Reader:
        if self._is_int8:
            from .runtime.onnx_engine import OnnxEngine, built_folder

            folder = built_folder(self._file, self._encoders)
            return Reader.of(self._file.path, WordTokenizer(folder / TOKENIZER), OnnxEngine(folder))
        from .runtime.torch_engine import torch_reader

        return torch_reader(self._file.path, self._device, self._encoders, float32=self._float32)

    def fetch(self) -> None:
        """All of loading that can be done without keeping anything in memory."""
        if self._reader is None and self._is_int8:
            from .runtime.onnx_engine import built_folder

            built_folder(self._file, self._encoders, to_use=False)
        elif self._reader is None:
            encoder_folder(self.spec, self._encoders)

    def run_once(self) -> None:
        self.reader_for([])([Passage("This works well.")])

    def takes(
        self, waiting: Mapping[int, Passage], scripts: Sequence[Script | None], done: dict[str, Tokens]
    ) -> list[int]:
        numbers = [number for number in waiting if self.spec.script in (None, scripts[number])]
        if self._language_odds is None or not numbers:
            return numbers
        tokenizer = self.reader_for(waiting[number] for number in numbers).tokenizer
        tokens = tokenizer([waiting[number].text[:_ROUTED_BY] for number in numbers], done)
        return list(compress(numbers, in_language(self._language_odds, tokens)))


class _Batch:
    """A job for each network that some of the passages need."""

    def __init__(self, jobs: Sequence[tuple[Job, list[int]]]) -> None:
        self._jobs = jobs

    def start(self) -> None:
        for job, _ in self._jobs:
            job.start()

    def wait(self) -> None:
        for job, _ in self._jobs:
            job.wait()

    def analyses(self) -> list[Analysis]:
        found: dict[int, Analysis] = {}
        self.wait()
        with _collector_paused():
            for job, numbers in self._jobs:
                found.update(zip(numbers, job.analyses(), strict=True))
        return [found[number] for number in range(len(found))]


class Analyzer:
    """Finds the opinions and the subtext in comments. Get one from `threadtone.load()`."""

    def __init__(self, version: str, device: str, routes: Sequence[_Route]) -> None:
        self.version, self.device, self._routes = version, device, routes

    def __call__(self, text: str, *, parent: str | None = None, title: str | None = None) -> Analysis:
        """Analyse one plain text, given what it replies to and its thread's title."""
        return next(self.pipe([Passage(text, parent, title)]))

    def pipe(self, passages: Iterable[Passage | str]) -> Iterator[Analysis]:
        """One analysis for each passage, in order. This is faster than one call for each, with the same results."""
        if isinstance(passages, str):
            raise ThreadtoneError("pipe takes several texts. For one, call analyzer(text).")
        size = _CPU_BATCH if self.device == "cpu" else _GPU_BATCH
        checked = map(_checked, passages)
        batches = chain(islice(_batched(checked, min(size, _FIRST_BATCH)), 1), _batched(checked, size))
        yield from _overlapped(map(self._tokenised, batches))

    def _tokenised(self, passages: Sequence[Passage]) -> _Batch:
        done = defaultdict[_Route, dict[str, Tokens]](dict)
        with _collector_paused():
            with stage("tokenise"):
                routed = self._routed(passages, done)
            jobs = []
            for route, numbers in zip(self._routes, routed, strict=True):
                if own := [passages[number] for number in numbers]:
                    jobs.append((Job(route.reader_for(own), own, done[route]), numbers))
        return _Batch(jobs)

    def routed(self, passages: Sequence[Passage]) -> list[list[int]]:
        """For each of the model's networks, the indices of the passages that it reads. The last reads the rest."""
        return self._routed(passages, defaultdict(dict))

    def _routed(self, passages: Sequence[Passage], tokenised: Mapping[_Route, dict[str, Tokens]]) -> list[list[int]]:
        waiting = dict(enumerate(passages))
        scripts = [main_script(passage.text[:_ROUTED_BY]) for passage in passages] if len(self._routes) > 1 else []
        taken = []
        for route in self._routes[:-1]:
            taken.append(route.takes(waiting, scripts, tokenised[route]))
            for number in taken[-1]:
                del waiting[number]
        return [*taken, list(waiting)]

    def warm_up(self) -> None:
        """Fetch, build and run every network now, so that no comment waits for it and a fault shows at once.

        The error is an `UnavailableNetworkError` if some other network works.
        """
        self._try(len(self._routes))

    def prepare(self) -> None:
        """As `warm_up`, but only the first network that works is run. The others take no memory until they are used."""
        self._try(1)

    def _try(self, to_run: int) -> None:
        faults: list[str] = []
        for number, route in enumerate(self._routes):
            try:
                route.run_once() if number - len(faults) < to_run else route.fetch()
            except ModelError as error:
                faults.append(str(error))
        if faults:
            kind = ModelError if len(faults) == len(self._routes) else UnavailableNetworkError
            raise kind("\n".join(dict.fromkeys(faults)))


def _batched(passages: Iterable[Passage], size: int) -> Iterator[list[Passage]]:
    """Each word of a batch has a vector in memory, so long texts make a batch end sooner."""
    return batched(passages, size, lambda each: len(each.text) * BATCH_BYTES // (size * _LONG_TEXT))


def _overlapped(batches: Iterator[_Batch]) -> Iterator[Analysis]:
    """While the engines work on one batch, Python builds the results of the one before and tokenises the one after."""
    if running := next(batches, None):
        running.start()
    while running:
        try:
            upcoming = next(batches, None)
        except Exception:
            yield from running.analyses()
            raise
        running.wait()
        try:
            if upcoming:
                upcoming.start()
        except Exception:
            yield from running.analyses()
            raise
        yield from running.analyses()
        running = upcoming


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large batch would set off a search of every object for cycles, which takes longer than its own work."""
    # A thread that finds it off must not touch it, or it could undo another's turning it on.
    if was_on := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _checked(item: Passage | str) -> Passage:
    passage = Passage(item) if isinstance(item, str) else item
    if not isinstance(passage, Passage) or not isinstance(passage.text, str):
        raise ThreadtoneError(
            f"Expected a text or a Passage of one, but got {type(getattr(item, 'text', item)).__name__}."
        )
    if len(passage.text) > MAX_TEXT_LENGTH:
        raise ThreadtoneError(f"The text has {len(passage.text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}.")
    return passage


def load_analyzer(
    model: str | PathLike[str] = "default",
    *,
    device: str = "auto",
    encoders: str | PathLike[str] | None = None,
    float32: bool = False,
) -> Analyzer:
    """`float32` runs torch at full precision, in place of int8 on a CPU and half precision on a GPU."""
    if float32:
        need_extra("torch", "Running in float32")
    manifest, device = read_manifest(model), choose_device(device)
    folder = Path(encoders) if encoders else None
    return Analyzer(manifest.version, device, [_Route(file, device, float32, folder) for file in manifest.networks])
