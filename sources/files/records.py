"""From a row to a comment."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Final
from xml.sax.saxutils import unescape

from ...core.comments import Comment, comment_from
from ...core.copies import digest_of
from ...core.errors import ThreadtoneError
from ...core.markup import bbcode_to_text, html_to_text, markdown_to_text
from ..reddit import post_text, reddit_place, reddit_url, reddit_words
from .cells import LostValueError, is_nothing, is_prose, joined_pieces, parent_in_chain, read_count, read_flag, read_id
from .columns import EARLY, NOTHING_FOUND, Findings, Layout, columns_of, layout_for
from .identity import Ledger
from .options import FileOptions, zone_from
from .paths import holds, value_at
from .rows import Note, Record, Row
from .times import Clock

_MARKUPS: Final[dict[str, Callable[[str], str]]] = {
    "plain": str,
    "markdown": markdown_to_text,
    "html": html_to_text,
    "bbcode": bbcode_to_text,
}
_IDS: Final = ("id", "thread_id", "parent_id")
_NAMING: Final = (*_IDS, "author")
# A spreadsheet may show an id as it does an amount.
_GROUPED: Final = re.compile(r"[1-9]\d{0,2}([,. \u00a0])\d{3}(?:\1\d{3})+")
_OF_THREAD: Final = ("thread_id", "title")
_LINKED: Final = ("id", "parent_id")
_TIMES: Final = ("created_at", "edited_at", "observed_at")
_SIGNS_OF_A_COMMENT: Final = ("deleted", "removed", "title", "author", "created_at", "parent_id")
_REPLY_PREFIX: Final = re.compile(r"(?:\s*回[复覆] ?@[^:：\n]{1,40}[:：]\s*)+")
_LIKE_AN_ID: Final = re.compile(r"[!-~]{1,200}")
# Many people share each of these.
_NOBODY: Final = re.compile(r".?\*+.?|.{0,8}\*{3,}.{0,8}|a google user|anonymous|匿名(?:用户)?", re.IGNORECASE)
_NO_WORDS: Final = re.compile(r"|https?://\S+")
_SLOT: Final = re.compile(r"\{([^{}]+)\}")
# html.unescape would also rewrite the `&copy=1` of an address.
_QUOTES: Final = {"&#39;": "'", "&#34;": '"', "&quot;": '"'}
_NO_ID: Final = (
    "rows with no id get one made from their thread, parent, author, time and text. A row of another file that "
    "agrees in all of these is taken for the same comment; --thread tells them apart."
)
_SPREADSHEET_ERRORS: Final = ("#NAME?", "#VALUE!", "#REF!", "#ERROR!")
_LOST: Final = {
    "id": "a spreadsheet has rounded ids in {column}, as it makes 5.2412E+15. Those rows get ids made from their "
    "content, and their replies lose them. For the tree, use the export from before it was opened and saved.",
    "thread_id": "a spreadsheet has rounded ids in {column}. Those rows are stored with no thread.",
    "parent_id": "a spreadsheet has rounded ids in {column}. Those rows are stored with no parent.",
    "score": "{column} holds values that are no count of votes. They are left out; --keep {column} keeps them.",
    **dict.fromkeys(_TIMES, "{column} holds times that are rounded, or relative like '2 days ago'. They are left out."),
}


def plain_text(text: object, markup: object) -> object:
    to_text = _MARKUPS.get(str(markup or "plain").lower())
    if to_text is None:
        raise ThreadtoneError(f"format: should be one of {', '.join(_MARKUPS)}")
    return to_text(text) if isinstance(text, str) else text


class Converter:
    """Converts the rows of one table, in order."""

    def __init__(self, options: FileOptions, ledger: Ledger, note: Note) -> None:
        self._options, self._ledger, self._note = options, ledger, note
        self.clock = Clock(options)
        self._found = NOTHING_FOUND
        self._has_id_zero = self._has_bad_time = False
        self._wrapper: Row | None = None
        self._wrapper_says: Record = {}

    def learn(self, rows: Sequence[Row], found: Findings) -> None:
        """Look ahead at the rows that come next, of which this was found."""
        self._found = found
        for row in rows:
            columns = layout_for(row, self._options, found).columns
            with suppress(ThreadtoneError):
                self._has_id_zero |= str(row.record.get(columns.get("id", ""))) == "0"
                for name in columns.keys() & _TIMES:
                    self.clock.learn(value_at(row, columns[name]))

    @property
    def has_guessed_zone(self) -> bool:
        return self.clock.met_no_zone and self._options.timezone is None

    def convert(self, row: Row, layout: Layout) -> Comment | None:
        """None for what the export marks as no comment. Raises ThreadtoneError with the reason why `row` is none."""
        preset = layout.preset
        if (preset.skip and holds(row, preset.skip)) or (self._found.notices and self._is_notice(row)):
            return None
        fields = self._cells(row, layout)
        if preset.skip_texts and preset.skip_texts.match(str(fields.get("text"))):
            return None
        if row.wrapper and not row.outer:
            thread = self._thread_around(row.wrapper)
            fields = thread | fields if thread and fields.get("thread_id") in (None, thread["thread_id"]) else fields
        self._place(fields, row, layout)
        self._words(fields, row, layout)
        self._extras(fields, row, layout)
        if "id" not in fields:
            if "id" not in layout.columns or is_nothing(value_at(row, layout.columns["id"])):
                self._note(_NO_ID)
            keyed = fields | dict.fromkeys(self._found.unkeyed)
            if self._found.headline and not is_nothing(headline := row.record.get(self._found.headline)):
                keyed["title"] = headline
            fields["id"] = self._ledger.make_id(keyed, self._options.timezone)
        elif not fields.get("url") and preset.platform == "reddit":
            fields["url"] = reddit_url(fields["thread_id"], str(fields["id"]))
        elif not fields.get("url") and preset.url:
            fields["url"] = _address(preset.url, fields, row)
        row.comment = comment_from(fields)
        return row.comment

    def thread_of(self, row: Row, layout: Layout) -> str | None:
        """As `convert` would have it, whatever is wrong with the row's other cells."""
        layout = replace(layout, columns={name: path for name, path in layout.columns.items() if name in _OF_THREAD})
        with suppress(ThreadtoneError):
            self._place(fields := self._cells(row, layout), row, layout)
            return fields["thread_id"] and str(fields["thread_id"])
        return None

    def _is_notice(self, row: Row) -> bool:
        return any(sign.fullmatch(str(row.record.get(name))) for name, sign in self._found.notices.items())

    def _thread_around(self, wrapper: Row) -> Record:
        """The `thread_id` and `title` that the objects around a list state."""
        if wrapper is not self._wrapper:
            columns = layout_for(wrapper, self._options, EARLY if self._found.is_early else NOTHING_FOUND).columns
            stated = {name: wrapper.record.get(column) for name, column in columns.items()}
            # With no title, an id or an address may be the request's. With neither, a title may be the export's.
            thread = stated.get("thread_id") or (stated.get("title") and (stated.get("id") or stated.get("url")))
            outer = self._thread_around(wrapper.wrapper) if wrapper.wrapper and not thread else {}
            self._wrapper = wrapper
            self._wrapper_says = {"thread_id": str(thread), "title": stated.get("title") or None} if thread else outer
        return self._wrapper_says

    def _cells(self, row: Row, layout: Layout) -> Record:
        fields: Record = {}
        record, preset = row.record, layout.preset
        for name, column in layout.columns.items():
            value = record[column] if column in record else value_at(row, column)
            # "None" and "NA" are fine things to say, and JSON has a null of its own.
            if name == "text" or (row.is_json and isinstance(value, str) and name not in ("score", *_TIMES)):
                if value is None or value != value or (name != "text" and not value.strip()):
                    continue
            elif is_nothing(value):
                continue
            try:
                fields[name] = self._cell(name, column, value, row, fields, preset.timezone)
            except LostValueError:
                self._note(_LOST[name].format(column=column))
            except ValueError:
                self._without_time(f"{column}: {str(value)[:40]!r} is not a whole date", row, fields)
        for name, pattern in preset.patterns.items():
            if isinstance(value := fields.get(name), str) and (match := pattern.search(value)):
                fields[name] = "/".join(filter(None, match.groups() or [match[0]]))
        # A title may be too long for an id, and must not outlast its post in one.
        if fields.get("title") and self._found.columns.get("thread_id") == layout.columns["title"]:
            fields["thread_id"] = digest_of(fields["title"])
        return fields

    def _without_time(self, fault: str, row: Row, fields: Record) -> None:
        """A bad time costs only the time, unless it shows that the row's cells have slipped."""
        if not row.is_json and (is_prose(fields.get("id")) or _NO_WORDS.fullmatch(str(fields.get("text", "")))):
            raise ThreadtoneError(f"{fault}, and other cells are out of place too; mend the row or remove it")
        if not self._has_bad_time:
            self._has_bad_time = True
            self._note(
                f"{fault}, or not in the order of the others. Such rows are stored without that time. "
                "Write it like 2026-03-02 09:30+01:00."
            )

    def _cell(self, name: str, column: str, value: Any, row: Row, fields: Record, zone: str | None) -> object:
        if name == "text":
            # Google Takeout writes the pieces into a cell.
            if isinstance(value, str) and value.startswith('{"text":') and not (row.is_json or self._found.is_early):
                with suppress(ValueError, RecursionError):
                    value = json.loads(f"[{value}]")
            return joined_pieces(value) if isinstance(value, list) else value
        if name in _NAMING and isinstance(value, str) and _GROUPED.fullmatch(value) and not self._found.is_early:
            value = value if row.is_json else "".join(filter(str.isdigit, value))
        if name in _IDS:
            return read_id(value, row.is_json)
        if name == "score":
            return read_count(value)
        if name in ("deleted", "removed"):
            return read_flag(value)
        if name == "author" and isinstance(value, str) and _NOBODY.fullmatch(value) and not self._found.is_early:
            self._note(f"{column} has masked or anonymous names, which tell no one apart. Those rows have no author.")
            return None
        if name == "author" and isinstance(value, float | str):
            with suppress(LostValueError):
                return read_id(value, row.is_json)
            self._note(f"a spreadsheet has rounded ids in {column}. Those rows are stored with no author.")
            return None
        if name not in _TIMES:
            return value
        # Old Reddit dumps, and many exports, say only whether there was an edit.
        if name == "edited_at" and isinstance(edited := read_flag(value), bool):
            return fields.get("created_at") if edited else None
        time = self.clock.read(value, row.is_json, zone_from(zone) if zone else None)
        # YouTube gives every comment an update time.
        return None if name == "edited_at" and column != "edited_at" and time == fields.get("created_at") else time

    def _place(self, fields: Record, row: Row, layout: Layout) -> None:
        preset, options = layout.preset, self._options
        outer = row.outer and row.outer.comment
        fields.setdefault("platform", outer.platform if outer else options.platform or preset.platform)
        fields.setdefault("thread_id", (outer and outer.thread_id) or options.thread)
        if isinstance(parent := fields.get("parent_id"), str):
            parent = fields["parent_id"] = parent_in_chain(layout.columns["parent_id"], parent, str(fields.get("id")))
        is_ours = layout.is_own and layout.columns.get("parent_id") == "parent_id"
        means_none = not is_ours and (parent in ("-1", "root") or (parent == "0" and not self._has_id_zero))
        # Some files have the parent's text under this name.
        is_text = parent and layout.columns["parent_id"].lower() == "parent" and not _LIKE_AN_ID.fullmatch(str(parent))
        if means_none or is_text:
            del fields["parent_id"]
        if preset.posts and "id" in fields:
            fields["thread_id"] = fields["id"]
        if preset.platform == "reddit":
            fields |= reddit_place(fields)
        if preset.path_mark and isinstance(path := fields.get("id"), str):
            fields["parent_id"] = path.rpartition(preset.path_mark)[0] or None
        if preset.ids == "by thread":
            fields |= {name: f"{fields['thread_id'] or ''}/{fields[name]}" for name in _LINKED if fields.get(name)}
        if outer and not fields.get("parent_id") and preset.columns.get("parent_id") != ("",):
            fields["parent_id"] = outer.id

    def _words(self, fields: Record, row: Row, layout: Layout) -> None:
        preset, text = layout.preset, fields.get("text")
        if not layout.has_text:
            raise ThreadtoneError(f"has no text among its columns: {columns_of(row)}")
        if text in _SPREADSHEET_ERRORS:
            raise ThreadtoneError(f"a spreadsheet took the text for a formula and left {text}; use the original export")
        if not row.is_json and not text and text != 0:
            # A picture has no words, but it has a writer or a time. A row of totals has neither.
            if not any(fields.get(name) for name in _SIGNS_OF_A_COMMENT):
                raise ThreadtoneError(f"{layout.columns.get('text', 'text')}: is empty; fill it in or remove the row")
            text = ""
        elif isinstance(text, str):
            text = text if row.is_json else text.replace("\r\n", "\n")
        elif text is not None and not isinstance(text, list | dict):
            text = str(text)
        elif text is None and _opens_thread(fields) and not (fields.get("deleted") or fields.get("removed")):
            # A post that only links to something has no words but its title.
            text = fields["title"]
        fields["text"] = text

        markup = fields.get("format") or self._options.markup or self._found.markup or preset.markup
        if preset.platform == "reddit" and markup == "markdown":
            fields |= reddit_words(fields)
        elif markup != "plain":
            fields["text"] = plain_text(text, markup)
        elif preset.escaped and not self._options.markup and isinstance(text, str):
            fields["text"] = unescape(text, _QUOTES)
        if isinstance(fields["text"], str) and (prefix := _REPLY_PREFIX.match(fields["text"])):
            fields["text"] = fields["text"][prefix.end() :]
        opens_thread = preset.platform == "reddit" and fields.get("title") and fields.get("id") == fields["thread_id"]
        if (preset.posts or opens_thread) and not isinstance(fields["text"], list | dict):
            fields["text"] = post_text(fields.get("title"), fields["text"])

    def _extras(self, fields: Record, row: Row, layout: Layout) -> None:
        extra = fields.get("extra")
        if isinstance(extra, str) and not row.is_json:
            with suppress(ValueError, RecursionError):
                extra = json.loads(extra)
        if extra is not None and not isinstance(extra, dict):
            extra = {"extra": extra}
        added = {name: value for name in layout.kept if (value := row.record[name]) is not None and value != ""}
        if self._options.tag:
            fields["tag"] = self._options.tag
        fields["extra"] = (extra or {}) | added if added else extra


def _opens_thread(fields: Record) -> bool:
    return bool(fields.get("title")) and not fields.get("parent_id") and fields["thread_id"] in (None, fields.get("id"))


def _address(template: str, fields: Record, row: Row) -> str | None:
    """None if a part is unknown."""
    parts = _SLOT.split(template)
    for at in range(1, len(parts), 2):
        part = fields[parts[at]] if parts[at] in fields else value_at(row, parts[at])
        if is_nothing(part):
            return None
        parts[at] = str(part)
    return address if (address := "".join(parts)).startswith(("https://", "http://")) else None
