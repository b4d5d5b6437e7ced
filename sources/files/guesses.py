"""Finding by their names and values the columns that no known name gives. What is in doubt is only suggested."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, Final

from ...core.comments import MAX_ID_BYTES, MAX_LABEL_LENGTH
from ...core.errors import ThreadtoneError
from .cells import is_nothing, is_prose, read_count, read_id
from .columns import Findings, Layout
from .hints import BARRED, CLOCK, DISPLAY_NAMES, LIKE_A_TIME, MAYBE, OF_A_REQUEST, OF_REVIEWS, SURE
from .options import FileOptions
from .paths import WRAPPER, column_key, quoted, value_at
from .rows import Note, Row
from .times import AmbiguousDateError, Clock

_SAMPLE: Final = 200
_MOST_COLUMNS: Final = 1_000
_NO_PARENT: Final = ("0", "-1", "root")
_EARLIEST: Final = datetime(1995, 1, 1, tzinfo=UTC)
_MARKED_UP: Final = {
    "html": re.compile(r"</(?:p|a|b|i|em|strong|div|span)>|<br ?/?>|<p>|&(?:amp|quot|gt|#39|#x27);"),
    "bbcode": re.compile(r"\[/(?:b|i|u|h1|url|quote|list)\]"),
}
_HTML: Final = re.compile(r"\s*<(p|div)\b.*</\1>\s*", re.DOTALL)


class Survey:
    """Looks at each batch of one table, since a column may be empty in the first."""

    def __init__(self, options: FileOptions, note: Note) -> None:
        self.found = Findings()
        self._options, self._note = options, note
        self._judged: set[str] = set()
        self._rows: Sequence[Row] = ()
        self._given: dict[str, str] = {}
        self._is_first = True

    def look(self, rows: Sequence[Row], layouts: Sequence[Layout]) -> dict[str, list[str]]:
        """Adds to `found`. Returns the columns that may hold each field which is still missing."""
        pairs = [pair for pair in zip(rows, layouts, strict=True) if pair[1].has_text]
        pairs = [pair for pair in pairs if not pair[1].preset.posts] or pairs
        kinds = list(dict.fromkeys(layout for _, layout in pairs))
        self._rows = [row for row, _ in pairs]
        wrapper = next((row.wrapper for row in self._rows if row.wrapper and not row.outer), None)
        names = [name for layout in kinds for name in (*layout.unread, *layout.kept)]
        names += [WRAPPER + name for name in wrapper.record] if wrapper else []
        fresh = [name for name in dict.fromkeys(names) if name not in self._judged][:_MOST_COLUMNS]
        fresh = [name for name in fresh if self._filled(name)]
        if not kinds or not (self._is_first or fresh) or len(self._judged) > _MOST_COLUMNS:
            return {}
        self._judged.update(fresh)
        self._given = {field: path for layout in reversed(kinds) for field, path in layout.columns.items()}
        preset = kinds[0].preset
        settled = {*self._options.columns, *self.found.columns, *(preset.columns if kinds[0].is_known else ())}
        settled |= {"thread_id", "parent_id", "title"} if preset.posts else set()
        settled |= (
            {"thread_id"}
            if self._options.thread or any(row.outer and row.wrapper is row.outer for row in rows)
            else set()
        )
        settled |= {"parent_id"} if preset.path_mark else set()
        settled |= set() if self._is_first else {"id"}
        doubts = {}
        for field in (field for field in SURE if field not in settled):
            doubts[field] = self._settle(field, [name for name in fresh if name not in self.found.columns.values()])
        if self._is_first and not kinds[0].is_known:
            self._look_at_texts(kinds[0])
            if "created_at" not in self._options.columns:
                self._join_date_and_clock(fresh)
            if "thread_id" not in settled and "thread_id" not in self._given and "parent_id" not in self._given:
                self._thread_by_repeats(("url", "title"))
            elif "thread_id" not in settled and "thread_id" not in self._given:
                self._thread_by_repeats(("title",))
        self._is_first = False
        return {field: names for field, names in doubts.items() if names and field not in self.found.columns}

    def _settle(self, field: str, names: list[str]) -> list[str]:
        ranks = [[name for name in names if hint.fullmatch(column_key(name))] for hint in SURE[field]]
        if given := self._given.get(field):
            if field == "author" and self._filled(given):
                ranks = [[name for name in ranks[0] if self._tells_more_apart(name, given)]]
            elif field == "score" and self._holds_stars(given, names, any(ranks)):
                self._note(f"{given} holds stars, which are not votes. --keep {given} carries them into `extra`.")
                self._refuse(given)
            elif self._filled(given) and (field != "created_at" or self._times(given, share=0) is not None):
                return []
        usable = [name for name in names if not BARRED[field].search(column_key(name))]
        if field in ("created_at", "parent_id"):
            ranks.append(usable)
        for rank in ranks:
            if fitting := [name for name in rank if self._fits(field, name, is_sure=rank is not usable)]:
                if all(self._agree(field, fitting[0], other) for other in fitting[1:]) and self._is_safe(
                    field, fitting
                ):
                    self._use(field, max(fitting, key=self._fineness) if field == "created_at" else fitting[0])
                return fitting
        if given and self._filled(given) and given not in self.found.refused and field != "created_at":
            return []
        maybe = [name for name in names if MAYBE[field].search(column_key(name))]
        maybe = [name for name in maybe if name in usable or field == "created_at"]
        return [name for name in maybe if self._fits(field, name, is_sure=False, in_doubt=True)]

    def _use(self, field: str, path: str) -> None:
        if (given := self._given.get(field)) and given != self._given.get("text"):
            self._refuse(given)
        self._given[field] = path
        self.found = replace(self.found, columns={**self.found.columns, field: path})

    def _refuse(self, name: str) -> None:
        self.found = replace(self.found, refused=self.found.refused | {name})

    def _values(self, path: str) -> Iterator[Any]:
        for row in self._rows:
            try:
                yield value_at(row, path) if path in row.record or not path.isidentifier() else None
            except ThreadtoneError:
                yield None

    def _filled(self, path: str) -> list[Any]:
        return [value for value in self._values(path) if not is_nothing(value) and value != []]

    def _read(self, path: str, read: Callable[[Any], Any], share: float = 0.9) -> list[Any] | None:
        """The values that `read` takes, if over this share of the first ones are such."""
        values, taken = self._filled(path)[:_SAMPLE], []
        for tried, value in enumerate(values, start=1):
            with suppress(ValueError):
                if not isinstance(value, bool | list | dict) and (result := read(value)) is not None:
                    taken.append(result)
            if tried - len(taken) >= (1 - share) * len(values):
                return None
        return taken or None

    def _times(self, path: str, share: float = 0.9) -> list[datetime] | None:
        clock = Clock(self._options)
        for value in self._filled(path):
            clock.learn(value)
        try:
            return self._read(path, lambda value: clock.read(value, is_json=True), share)
        except AmbiguousDateError:
            return []

    def _fits(self, field: str, name: str, is_sure: bool, in_doubt: bool = False) -> bool:
        if name.startswith(WRAPPER) and field not in ("thread_id", "title"):
            return False
        values = self._filled(name)
        if field == "created_at":
            is_number = str(values[0]).replace(".", "", 1).isdecimal()
            times = None if is_number and not LIKE_A_TIME.search(column_key(name)) else self._times(name)
            return times is not None and all(_EARLIEST < time < datetime.now(UTC) + timedelta(2) for time in times)
        if field == "score":
            return bool(self._read(name, read_count))
        if field == "title" and name.startswith(WRAPPER) and not in_doubt:
            return self._given.get("thread_id", "").startswith(WRAPPER) and isinstance(values[0], str)
        # With no title beside it, a wrapper's id or address may be the request's.
        if field == "thread_id" and OF_A_REQUEST.fullmatch(column_key(name)) and not self._has_wrapper_title():
            return False
        if field == "title":
            return "thread_id" in self._given or self._repeats(name) if isinstance(values[0], str) else False
        longest = MAX_LABEL_LENGTH if field == "author" else MAX_ID_BYTES // 4
        if not (ids := self._read(name, read_id)) or any(len(str(value)) > longest for value in values):
            return False
        if field == "id":
            return len(set(map(str, values))) == len(self._rows)
        if field == "parent_id":
            ids = [id_ for id_ in ids if id_ not in _NO_PARENT]
            return bool(ids) and not any(map(is_prose, ids)) and (is_sure or in_doubt or self._names_rows(name, ids))
        if field == "thread_id" and not is_sure:
            return self._repeats(name) and not is_prose(values[0])
        return is_sure or len(set(ids)) > len(ids) / 10

    def _has_wrapper_title(self) -> bool:
        return any(name.startswith(WRAPPER) and SURE["title"][0].fullmatch(column_key(name)) for name in self._judged)

    def _names_rows(self, name: str, ids: list[str]) -> bool:
        """Whether most of these are the ids of other rows. Small numbers would be so by chance."""
        own = [str(value) for value in self._values(self._given.get("id", ""))]
        if any(str(value) == id_ for value, id_ in zip(self._values(name), own, strict=True)):
            return False
        known = set(own)
        return sum(id_ in known and len(id_) > 4 for id_ in ids) > len(ids) / 2

    def _is_safe(self, field: str, names: list[str]) -> bool:
        if field == "created_at":
            return all(self._times(name) for name in names)
        if field == "thread_id" and "url" in column_key(names[0]):
            return len(set(map(str, values := self._filled(names[0])))) < len(values) or len(values) == 1
        return True

    def _agree(self, field: str, one: str, other: str) -> bool:
        if field == "created_at":
            times = zip(self._times(one) or (), self._times(other) or (), strict=False)
            return all(abs(a - b) < timedelta(hours=39) for a, b in times)
        pairs = {(str(a), str(b)) for a, b in zip(self._values(one), self._values(other), strict=True)}
        if field in ("score", "parent_id"):
            return all(a == b for a, b in pairs)
        return len(pairs) == len(dict(pairs)) == len({b for _, b in pairs})

    def _fineness(self, name: str) -> tuple[bool, bool]:
        """A time of day is better than a date, and one that states its zone is best."""
        clock = Clock(self._options)
        times = self._times(name) or []
        with suppress(ValueError, AmbiguousDateError):
            clock.read(self._filled(name)[0], is_json=True)
        return any(time.hour or time.minute for time in times), not clock.met_no_zone

    def _repeats(self, name: str) -> bool:
        values = self._filled(name)
        return len(values) > 0.9 * len(self._rows) and len(set(map(str, values))) <= len(values) / 2

    def _tells_more_apart(self, account: str, name: str) -> bool:
        """Many people may have one name."""
        pairs = {(str(a), str(b)) for a, b in zip(self._values(name), self._values(account), strict=True)}
        is_whole = len(self._filled(account)) >= len(self._filled(name))
        return is_whole and (column_key(name) in DISPLAY_NAMES or len(dict(pairs)) < len(pairs))

    def _holds_stars(self, name: str, others: list[str], has_votes: bool) -> bool:
        is_review = has_votes or any(OF_REVIEWS.search(column_key(each)) for each in [*others, *self._given.values()])
        counts = self._read(name, read_count) if column_key(name) == "score" and is_review else None
        return bool(counts) and set(counts or ()) <= {1, 2, 3, 4, 5}

    def _thread_by_repeats(self, fields: Sequence[str]) -> None:
        """An address or a title that many rows share is their thread's."""
        for path in filter(None, map(self._given.get, fields)):
            if self._repeats(path) and (path == self._given.get("title") or self._fits("thread_id", path, False)):
                return self._use("thread_id", path)
        return None

    def _join_date_and_clock(self, names: list[str]) -> None:
        day = self._given.get("created_at", "")
        clocks = [name for name in names if LIKE_A_TIME.search(column_key(name)) and self._is_clock(name)]
        # JMESPath joins only texts.
        is_day = all(isinstance(value, str) and ":" not in value for value in self._values(day))
        if len(clocks) == 1 and is_day and all(isinstance(value, str) for value in self._values(clocks[0])):
            self._use("created_at", f"join(' ', [{quoted(day)}, {quoted(clocks[0])}])")

    def _is_clock(self, name: str) -> bool:
        return not BARRED["created_at"].search(column_key(name)) and bool(
            self._read(name, lambda v: CLOCK.fullmatch(str(v)))
        )

    def _look_at_texts(self, layout: Layout) -> None:
        path = self._given.get("text", "")
        texts = [str(value) for value in self._filled(path)[:_SAMPLE]]
        if "text" not in self._options.columns and column_key(path) == "comments" and self._read(path, read_count):
            self._refuse(path)
        if self._options.markup or "format" in self._given or not texts:
            return
        if all(map(_HTML.fullmatch, texts)) and not layout.is_own:
            self.found = replace(self.found, markup="html")
            return
        for markup, sign in _MARKED_UP.items():
            if sum(bool(sign.search(text)) for text in texts) > len(texts) / 20:
                self._note(
                    f"{path} is read as plain text, but has the marks of {markup}. --markup {markup} reads them."
                )
