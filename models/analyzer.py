"""A model, as programs use it."""

import gc
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Final

from ..core.analysis import MAX_TEXT_LENGTH, Analysis, Passage
from ..core.batches import batched
from ..core.errors import ModelError, ThreadtoneError, UnavailableNetworkError
from ..core.extras import need_extra
from ..core.timing import stage
from .hub import TOKENIZER
from .manifest import NetworkFile, read_manifest
from .runtime.devices import choose_device
from .runtime.reader import Reader
from .spec import LANGUAGE_ODDS, read_spec, read_weights
from .text.routing import in_language, main_script
from .text.tokens import Tokens, WordTokenizer

_CPU_BATCH, _GPU_BATCH = 512, 8_192
_ROUTED_BY: Final = 1_000
"""How many code points of a comment choose its network."""


class _Route:
    """A network that is fetched and loaded only when a comment needs it."""

    def __init__(self, file: NetworkFile, device: str, float32: bool, encoders: Path | None) -> None:
        self._file, self._device, self._float32, self._encoders = file, device, float32, encoders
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
        if self._device == "cpu" and not self._float32:
            from .runtime.onnx_engine import OnnxEngine, built_folder

            folder = built_folder(self._file, self._encoders)
            return Reader.of(self._file.path, WordTokenizer(folder / TOKENIZER), OnnxEngine(folder))
        from .runtime.torch_engine import torch_reader

        return torch_reader(self._file.path, self._device, self._encoders, float32=self._float32)

    def takes(self, passages: Mapping[int, Passage], done: dict[str, Tokens]) -> list[int]:
        texts = {number: passage.text[:_ROUTED_BY] for number, passage in passages.items()}
        numbers = [n for n, text in texts.items() if self.spec.script in (None, main_script(text))]
        if self._language_odds is None or not numbers:
            return numbers
        tokens = self.reader_for(passages[n] for n in numbers).tokenizer([texts[number] for number in numbers], done)
        return [number for number, each in zip(numbers, tokens, strict=True) if in_language(self._language_odds, each)]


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
        for batch in batched(map(_checked, passages), _CPU_BATCH if self.device == "cpu" else _GPU_BATCH):
            with nullcontext() if self.device == "cpu" else _collector_paused():
                analyses = self._analyses(batch)
            yield from analyses

    def _analyses(self, passages: Sequence[Passage]) -> list[Analysis]:
        found: dict[int, Analysis] = {}
        tokenised = defaultdict[_Route, dict[str, Tokens]](dict)
        with stage("tokenise"):
            routed = self._routed(passages, tokenised)
        needed = {route: numbers for route, numbers in zip(self._routes, routed, strict=True) if numbers}
        # All are loaded before any runs, so that one which fails wastes no other's work.
        readers = {route: route.reader_for(passages[n] for n in numbers) for route, numbers in needed.items()}
        for route, numbers in needed.items():
            analyses = readers[route]([passages[number] for number in numbers], tokenised.pop(route, None))
            found.update(zip(numbers, analyses, strict=True))
        return [found[number] for number in range(len(passages))]

    def routed(self, passages: Sequence[Passage]) -> list[list[int]]:
        """For each of the model's networks, the indices of the passages that it reads. The last reads the rest."""
        return self._routed(passages, defaultdict(dict))

    def _routed(self, passages: Sequence[Passage], tokenised: Mapping[_Route, dict[str, Tokens]]) -> list[list[int]]:
        waiting = dict(enumerate(passages))
        taken = []
        for route in self._routes[:-1]:
            taken.append(route.takes(waiting, tokenised[route]))
            for number in taken[-1]:
                del waiting[number]
        return [*taken, list(waiting)]

    def warm_up(self) -> None:
        """Fetch, build and run every network now, so that no comment waits for it and a fault shows at once.

        The error is an `UnavailableNetworkError` if some other network works.
        """
        faults = []
        for route in self._routes:
            try:
                route.reader_for([])([Passage("This works well.")])
            except UnavailableNetworkError as error:
                faults.append(str(error))
        if faults:
            kind = ModelError if len(faults) == len(self._routes) else UnavailableNetworkError
            raise kind("\n".join(dict.fromkeys(faults)))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large batch would set off a search of every object for cycles, which takes longer than the GPU's work."""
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
