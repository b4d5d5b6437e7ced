"""Reading one file after another, each into comments."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Final

from ...core.batches import batched, weight
from ...core.comments import Comment, Unreadable, comment_from
from ...core.errors import ThreadtoneError
from .advice import aimed, check_columns, is_stored_early, misplaced_texts, suggest, with_stored_ids
from .columns import EARLY, Findings, Layout, layout_for
from .formats import tables_in
from .guesses import Survey
from .identity import Entry, Ledger
from .nesting import unnested
from .options import FileOptions
from .records import Converter, plain_text
from .repeated_posts import post_in, under, under_one_of
from .rows import Note, Row, Table
from .times import AmbiguousDateError

_BATCH: Final = 1_000
_UNREAD_NAMED: Final = 20
_NO_THREAD: Final = (
    "names no thread, so its comments get no title. Give --thread ID, and a file of posts with that id. "
    "Rows that have no id then count as new, so store those in a new database."
)
_STORED_EARLY: Final = (
    "the database has these rows as an earlier release read them, so they are read in that way again, and none is "
    "stored twice. Read the file into a new database to get all that it holds."
)

_log = logging.getLogger(__name__)


def read_comments(path: Path, options: FileOptions | None = None) -> Iterator[Comment | Unreadable]:
    """Each row of `path`, in order. Only a fault of the whole file raises, and warnings are logged."""
    with closing(FileReader(options or FileOptions(), _log.warning)) as reader:
        yield from reader.read(path)


def own_comment(record: Mapping[str, Any]) -> Comment:
    """Read our own shape, whose `format` may say that `text` is Markdown or HTML."""
    return comment_from({**record, "text": plain_text(record.get("text"), record.get("format"))})


class FileReader:
    """Reads the files of one run, in which no two different comments get the same id."""

    def __init__(self, options: FileOptions, warn: Note) -> None:
        self.ledger = Ledger()
        self.on_table: Callable[[Row, Layout], None] = lambda *_: None
        """Is shown the first row of each table."""
        self._options, self._warn = options, warn

    def read(self, path: Path, rows: Table | None = None) -> Iterator[Comment | Unreadable]:
        """With `rows`, those are read, and `path` only names them."""
        note, is_empty = _once_each(path, self._warn), True
        self.ledger.next_file()
        for table in [unnested(rows, self._options, note)] if rows else tables_in(path, self._options, note):
            for item in _TableReader(self, path, self._options, note).read(table):
                is_empty = False
                yield item
        if is_empty:
            note("has no rows.")

    def warn_of_missing_titles(self) -> None:
        """Call it after the last file, as any of them may hold the posts."""
        for path, count in self.ledger.untitled_threads().items():
            self._warn(
                f"{path}: no title is known for {count:,} of its threads. The model reads a comment better under its "
                "title: name the file of posts too, now or later."
            )

    def close(self) -> None:
        self.ledger.close()


class _TableReader:
    def __init__(self, reader: FileReader, path: Path, options: FileOptions, note: Note) -> None:
        self._reader, self._path, self._options, self._note = reader, path, options, note
        self._unread: dict[str, None] = {}
        self._passed_over = 0

    def read(self, table: Table) -> Iterator[Comment | Unreadable]:
        fault: list[ThreadtoneError] = []
        batches = batched(_until_fault(table, fault), _BATCH, _Scale())
        first, note = next(batches, []), self._note
        self._options = options = aimed(self._options, [row for row in first if isinstance(row, Row)])
        survey, converter = Survey(options, note), Converter(options, self._reader.ledger, note)
        found = survey.found
        for batch in chain([first], batches):
            rows = [row for row in batch if isinstance(row, Row)]
            layouts = [layout_for(row, options, found) for row in rows]
            if rows and not found.is_early:
                doubts = survey.look(rows, layouts)
                if batch is first or survey.found is not found:
                    found = survey.found = self._start(rows, survey.found) if batch is first else survey.found
                    converter.learn(rows, found)
                    layouts = [layout_for(row, options, found) for row in rows]
                suggest({} if found.is_early else doubts, rows, options, found, note)
            lost = misplaced_texts(rows, layouts, options, found)
            if len(rows) < len(batch):
                posts = (post_in(*pair, converter.thread_of(*pair)) for pair in zip(rows, layouts, strict=True))
                near = list(dict.fromkeys(post for post in posts if post.thread_id and post.cells))
                batch = [row if isinstance(row, Row) else under_one_of(row, near) for row in batch]
            yield from self._converted(batch, iter(layouts), converter, lost)
        if self._passed_over:
            note(f"rows that are no comments, such as system messages or reposts, are left out: {self._passed_over:,}.")
        if self._unread:
            note(f"these fields are not read: {', '.join(self._unread)}. --keep NAME carries one into `extra`.")
        if converter.has_guessed_zone:
            note("times with no zone are read as UTC. If they are local, add --timezone, such as Asia/Shanghai.")
        if fault:
            raise fault[0]

    def _start(self, rows: Sequence[Row], found: Findings) -> Findings:
        stored = self._reader.ledger.stored
        if stored and is_stored_early(rows, self._options, found, stored):
            self._note(_STORED_EARLY)
            found = EARLY
        elif stored:
            found = with_stored_ids(rows, self._options, found, stored)
        if found.columns:
            guesses = ", ".join(f"{field} from {path}" for field, path in found.columns.items())
            self._note(f"going by names and values, it reads {guesses}. --column changes that.")
        typical = rows[check_columns(self._path, rows, self._options, found, self._note)]
        self._reader.on_table(typical, layout_for(typical, self._options, found))
        return found

    def _converted(
        self, batch: Sequence[Row | Unreadable], layouts: Iterator[Layout], converter: Converter, lost: dict[int, str]
    ) -> list[Comment | Unreadable]:
        items: list[Comment | Unreadable] = []
        entries: dict[int, Entry] = {}
        name = str(self._path)
        threads: dict[str | None, set[tuple[str, str, bool]]] = defaultdict(set)
        for row in batch:
            if isinstance(row, Unreadable):
                items.append(row)
                continue
            layout = next(layouts)
            preset = layout.preset
            try:
                if id(row) in lost:
                    raise ThreadtoneError(lost[id(row)])
                comment = converter.convert(row, layout)
            except AmbiguousDateError as error:
                raise ThreadtoneError(f"{row.source}: {error}") from None
            except ThreadtoneError as error:
                id_ = row.record.get(layout.columns.get("id", ""))
                item = replace(row.unreadable(str(error)), id=str(id_).strip() if id_ is not None else None)
                items.append(under(item, post_in(row, layout, converter.thread_of(row, layout))))
                continue
            if comment is None:
                self._passed_over += 1
                continue
            if layout.is_own and len(self._unread) < _UNREAD_NAMED:
                self._unread |= dict.fromkeys(each[:40] for each in layout.unread[:_UNREAD_NAMED] if each != "version")
            if comment.thread_id:
                to_blame = None if layout.is_own or preset.titles == "none" else name
                threads[to_blame].add((comment.thread_id, comment.platform, bool(comment.title)))
            elif preset.titles == "apart" and "thread_id" not in layout.columns:
                self._note(_NO_THREAD)
            entries[len(items)] = Entry(comment, preset.ids == "sound", converter.has_guessed_zone, preset.rough_times)
            items.append(comment)
        ledger = self._reader.ledger
        for file, met in threads.items():
            ledger.note_threads(met, file)
        for at, settled in zip(entries, ledger.settle(list(entries.values()), self._note), strict=True):
            items[at] = settled
        platforms = {entry.comment.platform for entry in entries.values()}
        platform = None if len(platforms) > 1 else next(iter(platforms), self._options.platform)
        return [replace(item, platform=platform) if isinstance(item, Unreadable) else item for item in items]


class _Scale:
    """Weighs rows in order. A wrapper stays in memory with its rows, and so counts with the first of them."""

    _wrapper: Row | None = None

    def __call__(self, row: Row | Unreadable) -> int:
        if isinstance(row, Unreadable):
            return weight(row)
        is_new, self._wrapper = row.wrapper is not self._wrapper, row.wrapper
        around = self._wrapper.written or self._wrapper.record if is_new and self._wrapper else None
        return weight(row.written or str(row.record)) + weight(around)


def _until_fault(table: Table, fault: list[ThreadtoneError]) -> Table:
    """The rows before a break in the file are as good as any."""
    try:
        yield from table
    except ThreadtoneError as error:
        fault.append(error)


def _once_each(path: Path, warn: Note) -> Note:
    told: set[str] = set()

    def note(message: str) -> None:
        if message not in told:
            told.add(message)
            warn(f"{path}: {message}")

    return note
