"""Reading one file after another, each into comments."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Final

from ...core.batches import batched, weight
from ...core.comments import Comment, Unreadable, comment_from
from ...core.errors import ThreadtoneError
from .columns import Layout, column_key, columns_of, layout_for
from .formats import tables_in
from .identity import Entry, Ledger
from .nesting import unnested
from .options import FileOptions
from .records import Converter, plain_text
from .rows import Note, Row, Table
from .times import AmbiguousDateError

_BATCH: Final = 1_000
_UNREAD_NAMED: Final = 20
_NO_THREAD: Final = (
    "names no thread, so its comments get no title. Give --thread ID, and a file of posts with that id. "
    "Rows that have no id then count as new, so store those in a new database."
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
        self._titled: set[str] = set()
        self._untitled: dict[Path, Comment] = {}

    def read(self, path: Path, rows: Table | None = None) -> Iterator[Comment | Unreadable]:
        """With `rows`, those are read, and `path` only names them."""
        note, is_empty = _once_each(path, self._warn), True
        self.ledger.next_file()
        for table in [unnested(rows, self._options)] if rows else tables_in(path, self._options, note):
            for item in self._comments(path, table, note):
                is_empty = False
                yield item
        if is_empty:
            note("has no rows.")

    def warn_of_missing_titles(self) -> None:
        """Call it after the last file, as any of them may hold the posts."""
        for path, comment in self._untitled.items():
            is_stored = self.ledger.stored and any(self.ledger.stored(comment.platform, [comment.thread_id or ""]))
            if comment.platform not in self._titled and not is_stored:
                self._warn(
                    f"{path}: this export keeps its titles in a file of posts, and none was given. The model reads "
                    "a comment better under its title: name that file too, now or later."
                )

    def close(self) -> None:
        self.ledger.close()

    def _comments(self, path: Path, table: Table, note: Note) -> Iterator[Comment | Unreadable]:
        fault: list[ThreadtoneError] = []
        batches = batched(_until_fault(table, fault), _BATCH, _weight)
        first = next(batches, [])
        rows = [row for row in first if isinstance(row, Row)]
        self._check_columns(path, rows, note)
        converter = Converter(self._options, rows, self.ledger, note)
        unread: dict[str, None] = {}
        for batch in chain([first], batches):
            yield from self._converted(path, batch, converter, note, unread)
        if unread:
            note(f"these fields are not read: {', '.join(unread)}. --keep NAME carries one into `extra`.")
        if converter.has_guessed_zone:
            note("times with no zone are read as UTC. If they are local, add --timezone, such as Asia/Shanghai.")
        if fault:
            raise fault[0]

    def _converted(
        self, path: Path, batch: Sequence[Row | Unreadable], converter: Converter, note: Note, unread: dict[str, None]
    ) -> list[Comment | Unreadable]:
        """Adds to `unread` the first few fields of our own shape that are left out."""
        items: list[Comment | Unreadable] = []
        entries: dict[int, Entry] = {}
        for row in batch:
            if isinstance(row, Unreadable):
                items.append(row)
                continue
            layout = layout_for(row, self._options)
            try:
                comment = converter.convert(row, layout)
            except AmbiguousDateError as error:
                raise ThreadtoneError(f"{row.source}: {error}") from None
            except ThreadtoneError as error:
                id_ = row.record.get(layout.columns.get("id", ""))
                items.append(replace(row.unreadable(str(error)), id=str(id_).strip() if id_ is not None else None))
                continue
            if layout.is_own and len(unread) < _UNREAD_NAMED:
                unread |= dict.fromkeys(name[:40] for name in layout.unread[:_UNREAD_NAMED] if name != "version")
            if comment.title:
                self._titled.add(comment.platform)
            elif layout.preset.titles_apart and comment.thread_id:
                self._untitled.setdefault(path, comment)
            elif layout.preset.titles_apart and "thread_id" not in layout.columns:
                note(_NO_THREAD)
            entries[len(items)] = Entry(comment, layout.is_own or layout.preset.sound_ids, converter.has_guessed_zone)
            items.append(comment)
        for at, comment in zip(entries, self.ledger.settle(list(entries.values()), note), strict=True):
            items[at] = comment
        platforms = {entry.comment.platform for entry in entries.values()}
        platform = None if len(platforms) > 1 else next(iter(platforms), self._options.platform)
        return [replace(item, platform=platform) if isinstance(item, Unreadable) else item for item in items]

    def _check_columns(self, path: Path, rows: Sequence[Row], note: Note) -> None:
        """Refuse a table as a whole when its first rows show that the columns are not understood."""
        if not rows:
            return
        options = self._options
        layouts = [layout_for(row, options) for row in rows]
        at = next((at for at, layout in enumerate(layouts) if layout.has_text), 0)
        layout, columns = layouts[at], f"Its columns are: {columns_of(rows[at])}."
        self.on_table(rows[at], layout)
        if layout.preset.posts:
            if len({str(row.record.get(layout.columns.get("id", ""))) for row in rows}) <= len(rows) / 2:
                note(f"is read as posts, but their ids repeat. {columns} For comments, add --column text=NAME.")
            return
        keys = {column_key(part) for row in rows for name in row.record for part in (name, name.partition(".")[0])}
        for name in options.columns.values():
            if name and column_key(name) not in keys:
                raise ThreadtoneError(f"{path} has no column {name}. {columns}\nGive --column one of them.")
        if not layout.has_text:
            unused = [name for name in rows[0].record if name not in layout.columns.values()]
            longest = max(unused, key=lambda name: _letters_in(rows, name), default="NAME")
            raise ThreadtoneError(
                f"{path} has no text column. {columns}\nName it with --column text={longest[:40]}. "
                "If those are no names, add a header row."
            )
        if (text := layout.columns.get("text")) and all(row.record.get(text, "absent") in ("", None) for row in rows):
            note(f"the column {text} is empty. If the text is in another, name it with --column text=NAME.")
        if layout.rivals:
            note(f"the text is read from {layout.columns['text']}, not {layout.rivals[0]}. --column text=NAME chooses.")
        for name in options.keep:
            if name != "*" and column_key(name) not in keys:
                note(f"has no column {name} to keep. {columns}")


def _weight(row: Row | Unreadable) -> int:
    return weight(row if isinstance(row, Unreadable) else row.written or row.record)


def _letters_in(rows: Sequence[Row], name: str) -> int:
    return sum(character.isalpha() for row in rows[:20] for character in str(row.record.get(name, ""))[:200])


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
