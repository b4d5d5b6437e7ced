"""Importing the files that are dropped on the dashboard, one after another and in the background."""

import logging
import re
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Final

from ..core.comments import Comment, Unreadable, storable
from ..core.errors import ThreadtoneError
from ..core.logs import log
from ..core.settings import Settings
from ..core.uploads import Choices, Preview, Upload
from ..sources import SAMPLE_FEED
from ..sources.files.columns import Layout
from ..sources.files.options import FileOptions, zone_from
from ..sources.files.reader import FileReader
from ..sources.files.rows import Note, Row
from ..storage.comments.lookup import stored_comments
from ..storage.comments.pending import next_pending
from ..storage.counts.recount import finish_recount
from .batch import BatchStep
from .shared_model import SharedModel

MOST_WAITING: Final = 20
_ROWS_TRIED: Final = 500
_BATCH: Final = 128
"""Whoever tries a text meanwhile waits for one batch."""
_NAME_BYTES: Final = 200


class Uploads:
    """A file lies in a private temporary folder until it is stored or discarded, or this is closed."""

    def __init__(self, step: BatchStep, model: SharedModel, settings: Settings) -> None:
        self._step, self._model, self._settings = step, model, settings
        self._folder = TemporaryDirectory(prefix="threadtone-")
        self._worker = ThreadPoolExecutor(1, "threadtone-import")
        self._uploads: dict[str, Upload] = {}
        self._lock, self._closed, self._runs = Lock(), False, 0
        self.most_bytes = settings.dashboard_upload_mb * 1_000_000
        self.fault: str | None = None
        """Why the latest analysis stopped short."""

    @property
    def is_busy(self) -> bool:
        return self._runs > 0

    def listed(self) -> list[Upload]:
        return list(self._uploads.values())

    @contextmanager
    def receiving(self, name: str) -> Iterator[Upload]:
        """The caller writes the file. It is listed only if that ends well."""
        if sum(each.stage == "waiting" for each in self.listed()) >= MOST_WAITING:
            raise ThreadtoneError(f"{MOST_WAITING} files are waiting already. Import or discard some of them first.")
        name = re.sub(r"[/\\:\x00-\x1f]", "_", storable(name)).encode()[-_NAME_BYTES:].decode(errors="ignore")
        upload = Upload(token := token_hex(8), Path(self._folder.name, token, name.strip(". ") or "file"))
        try:
            upload.path.parent.mkdir()
            yield upload
            self._uploads[token] = upload
        except OSError as error:
            raise ThreadtoneError(f"Cannot keep {name} in a temporary folder: {error.strerror}. Set TMPDIR.") from None
        finally:
            if token not in self._uploads:
                shutil.rmtree(upload.path.parent, ignore_errors=True)

    def add_sample(self) -> Upload:
        with self.receiving(SAMPLE_FEED.name) as upload:
            shutil.copyfile(SAMPLE_FEED, upload.path)
        return upload

    def preview(self, token: str, choices: Choices) -> Preview:
        upload, found = self._waiting(token), Preview()

        def note_columns(_: Row, layout: Layout) -> None:
            if not found.columns:
                found.columns, found.unread = dict(layout.columns), list(layout.unread)

        try:
            with self._reader(upload, self._options(choices), found.notes.append) as reader:
                reader.on_table = note_columns
                for item in islice(_rows(reader, upload), _ROWS_TRIED):
                    if isinstance(item, Comment):
                        found.comments.append(item)
                    else:
                        found.unreadable.append(f"{item.source}: {item.reason}")
            found.is_whole = len(found.comments) + len(found.unreadable) < _ROWS_TRIED
        except ThreadtoneError as error:
            found.refusal = _named(upload, str(error))
        return found

    def start(self, token: str, choices: Choices) -> None:
        options = self._options(choices)
        with self._lock:
            upload = self._waiting(token)
            upload.stage = "storing"
        self._submit(partial(self._store, upload, options))
        self.finish()

    def finish(self) -> None:
        """Analyse whatever is stored and awaits it."""
        self._submit(self._analyze)

    def discard(self, token: str) -> None:
        """Drop a file that waits, or the account of one that is stored."""
        with self._lock:
            if (upload := self._uploads.get(token)) and upload.stage == "storing":
                raise ThreadtoneError(f"{upload.path.name} is being imported already.")
            self._uploads.pop(token, None)
        if upload:
            shutil.rmtree(upload.path.parent, ignore_errors=True)

    def close(self) -> None:
        self._closed = True
        self._worker.shutdown(cancel_futures=True)
        self._folder.cleanup()

    def _waiting(self, token: str) -> Upload:
        if (upload := self._uploads.get(token)) is None or upload.stage != "waiting":
            raise ThreadtoneError("This file was imported or discarded meanwhile. Drop it again to read it anew.")
        return upload

    def _options(self, choices: Choices) -> FileOptions:
        return FileOptions(
            columns=choices.columns,
            tag=choices.tag or None,
            platform=choices.platform or None,
            encoding=choices.encoding or "utf-8",
            timezone=zone_from(choices.timezone) if choices.timezone else None,
            date_order=choices.date_order or None,
            presets=self._settings.presets,
        )

    def _reader(self, upload: Upload, options: FileOptions, note: Note) -> closing[FileReader]:
        reader = FileReader(options, lambda message: note(_named(upload, message)))
        reader.ledger.stored = partial(stored_comments, self._step.db)
        return closing(reader)

    def _submit(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._runs -= 1

        with self._lock:
            self._runs += 1
        self._worker.submit(run)

    def _store(self, upload: Upload, options: FileOptions) -> None:
        def until_fault(rows: Iterator[Comment | Unreadable]) -> Iterator[Comment | Unreadable]:
            """The rows before a break in the file are as good as any."""
            try:
                yield from takewhile(lambda _: not self._closed, rows)
            except ThreadtoneError as error:
                upload.fault = _named(upload, str(error))

        try:
            with self._reader(upload, options, upload.notes.append) as reader:
                for tally in self._step.store(until_fault(_rows(reader, upload))):
                    for count in ("new", "changed", "unchanged", "unreadable"):
                        setattr(upload, count, getattr(upload, count) + getattr(tally, count))
                reader.warn_of_missing_titles()
        except Exception as error:
            upload.fault = _explained(error)
        shutil.rmtree(upload.path.parent, ignore_errors=True)
        upload.stage = "stored"

    def _analyze(self) -> None:
        self.fault, last = None, 0
        try:
            while not self._closed and (pks := next_pending(self._step.db, last, _BATCH)):
                # A later file may hold these comments' titles, and its own analysis follows it.
                if any(each.stage == "storing" for each in self.listed()):
                    return
                if self._model.analyze_stored(pks).waiting:
                    self.fault = "The model for some of them cannot be loaded. The dashboard's log says why."
                last = pks[-1]
            if not self._closed:
                finish_recount(self._step.db)
        except Exception as error:
            self.fault = _explained(error)


def _rows(reader: FileReader, upload: Upload) -> Iterator[Comment | Unreadable]:
    for item in reader.read(upload.path):
        yield replace(item, source=_named(upload, item.source)) if isinstance(item, Unreadable) else item


def _named(upload: Upload, message: str) -> str:
    """The user knows the file by its name alone."""
    return storable(message.replace(str(upload.path), upload.path.name))


def _explained(error: Exception) -> str:
    log("import failed", logging.ERROR, error=error)
    return storable(str(error) if isinstance(error, ThreadtoneError) else f"It failed unexpectedly: {error!r}")
