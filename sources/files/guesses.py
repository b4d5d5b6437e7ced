"""Finding by their names and values the columns that no known name gives. What is in doubt is only suggested."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, Final

from ...core.comments import MAX_ID_BYTES, MAX_LABEL_LENGTH
from . import hints
from .cells import is_prose, parent_in_chain, read_count, read_id
from .columns import Findings, Layout
from .options import FileOptions
from .paths import WRAPPER, column_key, quoted
from .rows import AFRESH, Note, Row
from .samples import Sample

_MOST_COLUMNS: Final = 1_000
_NOBODY: Final = ("0", "-1", "root")
_EARLIEST: Final = datetime(1995, 1, 1, tzinfo=UTC)
# A date, and a time late on that day in a far zone.
_SAME_DAY: Final = timedelta(hours=39)


class Survey:
    """Looks at each batch of one table, since a column may be empty in the first."""

    def __init__(self, options: FileOptions, note: Note) -> None:
        self.found = Findings()
        self._options, self._note = options, note
        self._sample = Sample((), options)
        self._judged: set[str] = set()
        self._given: dict[str, str] = {}

    def look(self, rows: Sequence[Row], layouts: Sequence[Layout]) -> dict[str, list[str]]:
        """Adds to `found`. Returns the columns that may hold each field which is still missing."""
        pairs = [pair for pair in zip(rows, layouts, strict=True) if pair[1].has_text]
        pairs = [pair for pair in pairs if not pair[1].preset.posts] or pairs
        kinds, is_first = list(dict.fromkeys(layout for _, layout in pairs)), not self._given
        self._sample = sample = Sample([row for row, _ in pairs], self._options)
        wrapper = next((row.wrapper for row in sample.rows if row.wrapper and not row.outer), None)
        names = [name for layout in kinds for name in (*layout.unread, *layout.kept)]
        names += [WRAPPER + name for name in wrapper.record] if wrapper else []
        names = [name for name in dict.fromkeys(names) if name not in self._judged][:_MOST_COLUMNS]
        names = [name for name in names if sample.filled(name)]
        # Columns are made only so deep.
        deep = [(name, first) for name in names if isinstance(first := sample.filled(name)[0], dict) and "." in name]
        names += [path for name, first in deep for key in first if sample.filled(path := f"{name}.{key}")]
        if not kinds or not (is_first or names) or len(self._judged) > _MOST_COLUMNS:
            return {}
        self._judged.update(names)
        self._given = {field: path for layout in reversed(kinds) for field, path in layout.columns.items()}
        layout = kinds[0]
        wanted = [field for field in hints.SURE if self._is_open(field, layout) and (is_first or field != "id")]
        doubts = {field: self._settle(field, names) for field in wanted}
        if layout.is_known:
            doubts.pop("thread_id", None)
        else:
            self._find_notices(names)
        if is_first and not layout.is_known:
            self._look_at_texts(layout, names)
            if "created_at" in wanted:
                self._join_date_and_clock(names)
            if "thread_id" in wanted or (self._options.columns.get("thread_id") and not layout.preset.posts):
                self._square_thread_with_title()
        return {field: paths for field, paths in doubts.items() if paths and field not in self.found.columns}

    def _is_open(self, field: str, layout: Layout) -> bool:
        preset = layout.preset
        if (
            field in self._options.columns
            or field in self.found.columns
            or (layout.is_known and field in preset.columns)
        ):
            return False
        if field == "thread_id" and (self._options.thread or all(row.outer for row in self._sample.rows)):
            return False
        return not (preset.posts and field in ("thread_id", "parent_id", "title"))

    def _settle(self, field: str, names: list[str]) -> list[str]:
        """Uses the column that is beyond doubt, or else returns those that might do."""
        # A message's time may be its id too.
        taken = [path for other, path in self.found.columns.items() if (other, field) != ("id", "created_at")]
        names = [name for name in names if name not in taken]
        if field in ("author", "created_at", "score") and (answers := self._of_answers(names)):
            doubts = self._settle(field, [name for name in names if name not in answers])
            if doubts or field in self._given:
                return doubts
            # If nothing else gives the field and nearly all rows have it, the rows are those answers.
            names = [name for name in answers if len(self._sample.filled(name)) > 0.9 * len(self._sample.rows)]
        names = [name for name in names if field in ("thread_id", "title") or not name.startswith(WRAPPER)]
        ranks = [[name for name in names if hint.fullmatch(self._key(name))] for hint in hints.SURE[field]]
        ranks = [[name for name in rank if self._fits(field, name, is_named=True)] for rank in ranks]
        usable = [name for name in names if not hints.BARRED[field].search(self._key(name))]
        if (given := self._given.get(field)) and self._holds(field, given, names, has_rival=any(ranks)):
            if field == "id":
                return self._answered(usable)
            if better := next((name for rank in ranks for name in rank if self._is_better(field, name, given)), None):
                self._use(field, better)
            return []
        if field in ("created_at", "parent_id"):
            ranks.append([name for name in usable if self._fits(field, name)])
        for rank in filter(None, [self._answered(usable), *ranks] if field == "id" else ranks):
            if field == "author":
                rank = [name for name in rank if self._sample.variety(name) > 1] or rank
            if all(self._agree(field, rank[0], other) for other in rank[1:]) and self._is_safe(field, rank[0]):
                self._use(field, max(rank, key=self._fineness) if field == "created_at" else rank[0])
            return rank
        maybe = [
            name for name in (names if field == "created_at" else usable) if hints.MAYBE[field].search(self._key(name))
        ]
        return [name for name in maybe if self._fits(field, name, in_doubt=True)]

    def _of_answers(self, names: list[str]) -> list[str]:
        """The columns that may describe a seller's answer, or the comment that a row answers."""
        text, is_answer = self._given.get("text", ""), hints.OF_AN_ANSWER.match
        return [] if is_answer(column_key(text)) else [name for name in names if is_answer(self._key(name))]

    def _key(self, name: str) -> str:
        """Without the objects that the text lies in too, as `post.likes` lies beside `post.record.text`."""
        for part in self._given.get("text", "").split(".")[:-1]:
            name = name.removeprefix(f"{part}.")
        return column_key(name)

    def _use(self, field: str, path: str) -> None:
        self._given[field] = path
        self._find(columns={**self.found.columns, field: path})

    def _refuse(self, field: str) -> None:
        self._find(refused=self.found.refused | {self._given.pop(field)})

    def _find(self, **findings: Any) -> None:
        self.found = replace(self.found, **findings)

    def _holds(self, field: str, given: str, others: list[str], has_rival: bool) -> bool:
        """Whether a column with a known name holds what that says."""
        if field == "created_at":
            return self._sample.times(given, share=0) is not None
        is_review = has_rival or any(hints.OF_REVIEWS.search(column_key(n)) for n in [*others, *self._given.values()])
        counts = self._sample.read(given, read_count) if column_key(given) == "score" and is_review else None
        if field == "score" and counts and set(counts) <= {1, 2, 3, 4, 5}:
            self._note(f"{given} holds stars, which are not votes. --keep {given} carries them into `extra`.")
            self._refuse(field)
            return False
        return bool(self._sample.filled(given))

    def _is_better(self, field: str, name: str, given: str) -> bool:
        sample = self._sample
        if len(sample.filled(name)) < len(sample.filled(given)):
            return False
        if field == "created_at":
            is_finer = bool(sample.times(name)) and self._fineness(name) > self._fineness(given)
            return is_finer and column_key(given) != "createdat" and self._agree(field, name, given)
        if field != "author":
            return False
        # Many people may have one name, and a blog gives every guest the id 0.
        pairs = sample.pairs(given, name)
        if hints.SURE[field][0].fullmatch(self._key(name)):
            return column_key(given) in hints.DISPLAY_NAMES or len(dict(pairs)) < len(pairs)
        return sum(one in _NOBODY for one, _ in pairs) > 1

    def _fits(self, field: str, name: str, is_named: bool = False, in_doubt: bool = False) -> bool:
        """Whether its values suit the field. They must show more if its name does not say so."""
        sample, key = self._sample, self._key(name)
        values = sample.filled(name)
        if field == "created_at":
            is_number = str(values[0]).replace(".", "", 1).isdecimal()
            times = None if is_number and not hints.LIKE_A_TIME.search(key) else sample.times(name)
            return times is not None and all(_EARLIEST < time < datetime.now(UTC) + _SAME_DAY for time in times)
        if field == "score":
            return not hints.RATING.search(key) and bool(sample.read(name, read_count))
        if field == "title":
            thread = self._given.get("thread_id")
            if name.startswith(WRAPPER):
                return isinstance(values[0], str) and (in_doubt or bool(thread and thread.startswith(WRAPPER)))
            return is_prose(values[0], words=1) and (sample.follows(name, thread) if thread else sample.repeats(name))
        longest = MAX_LABEL_LENGTH if field == "author" else MAX_ID_BYTES // 4
        if not (ids := sample.read(name, read_id)) or any(len(str(value)) > longest for value in values):
            return False
        if field == "author":
            return is_named or len(set(ids)) > max(1, len(ids) / 10)
        if field == "id":
            return sample.variety(name) == len(sample.rows)
        if not (ids := [id_ for id_ in ids if id_ not in _NOBODY]) or any(map(is_prose, ids)):
            return False
        if field == "parent_id":
            id_column = self._given.get("id", "")
            is_chain = all(parent_in_chain(name, *pair) != pair[0] for pair in sample.pairs(name, id_column))
            return is_named or in_doubt or is_chain or self._names_rows(name, id_column)
        # With no title beside it, a wrapper's id or address may be the request's.
        if is_named and hints.OF_A_REQUEST.fullmatch(key):
            return any(
                each.startswith(WRAPPER) and hints.SURE["title"][0].fullmatch(column_key(each)) for each in self._judged
            )
        return is_named or (sample.repeats(name) and not (name.startswith(WRAPPER) and name.count(".") > 1))

    def _names_rows(self, name: str, id_column: str, shortest: int = 5, or_own: bool = False) -> bool:
        """Whether most of its values are the ids of other rows. Short numbers would be so by chance."""
        ids = self._named_in(name)
        known = {id_ for value in self._sample.filled(id_column) if len(id_ := str(value)) >= shortest}
        if sum(id_ in known for id_ in ids) <= len(ids) / 2:
            return False
        return or_own or all(one != other or one == "None" for one, other in self._sample.pairs(name, id_column))

    def _named_in(self, name: str) -> list[str]:
        return [str(value) for value in self._sample.filled(name) if str(value) not in _NOBODY]

    def _answered(self, names: list[str]) -> list[str]:
        """The columns by whose values replies name their parents or threads, if that is not the id's."""
        hint, sample = hints.SURE["parent_id"][0], self._sample
        named = [
            name for name in (self._given.get("parent_id"), *self._judged) if name and hint.fullmatch(self._key(name))
        ]
        given = self._given.get("id")
        if given and (not named or any(self._names_rows(name, given, 1) for name in named)):
            return []
        unique = [name for name in names if hints.LIKE_AN_ID.search(self._key(name)) and self._fits("id", name)]
        parents = named or [name for name in names if len(self._named_in(name)) < len(sample.rows)]
        threads = [name for name in self._judged if hints.SURE["thread_id"][0].fullmatch(self._key(name))]
        threads = [name for name in threads if not named and sample.variety(name) < len(sample.filled(name))]
        return [
            name
            for name in unique
            if any(self._names_rows(each, name, 1 if named else 5, each in threads) for each in parents + threads)
        ]

    def _is_safe(self, field: str, name: str) -> bool:
        if field == "created_at":
            return bool(self._sample.times(name))
        # An address that no two rows share may be the comment's own.
        is_id = field != "thread_id" or hints.SURE[field][0].fullmatch(self._key(name)) or name.startswith(WRAPPER)
        return bool(is_id) or self._sample.variety(name) < len(self._sample.filled(name))

    def _agree(self, field: str, one: str, other: str) -> bool:
        sample = self._sample
        if field == "created_at":
            times = zip(sample.times(one) or (), sample.times(other) or (), strict=False)
            return all(abs(a - b) < _SAME_DAY for a, b in times)
        if field in ("score", "parent_id"):
            return all(a == b for a, b in sample.pairs(one, other))
        return sample.follows(one, other) and sample.follows(other, one)

    def _fineness(self, name: str) -> tuple[bool, bool]:
        """A time of day is better than a date, and one in a known zone is best."""
        has_clock = any(time.hour or time.minute for time in self._sample.times(name) or ())
        return has_clock, self._sample.has_zone(name) or (
            self._key(name).endswith(("utc", "gmt")) and not self._options.timezone
        )

    def _square_thread_with_title(self) -> None:
        sample, given = self._sample, self._given
        if "thread_id" not in given:
            # An address or a title that many rows share is their thread's.
            if "url" in given and "parent_id" not in given and sample.repeats(given["url"]):
                self._use("thread_id", given["url"])
            elif "title" in given and sample.repeats(given["title"]):
                self._use("thread_id", given["title"])
        elif "thread_id" in {*self.found.columns, *self._options.columns} and "title" not in self._options.columns:
            title = given.get("title")
            if title and not sample.follows(title, given["thread_id"]):
                self._note(
                    f"{title} differs within a thread, so it is no title. --keep {title} carries it into `extra`."
                )
                self._refuse("title")

    def _join_date_and_clock(self, names: list[str]) -> None:
        day, sample = self._given.get("created_at", ""), self._sample
        timely = [
            name
            for name in names
            if hints.LIKE_A_TIME.search(key := self._key(name)) and not hints.BARRED["created_at"].search(key)
        ]
        clocks = [name for name in timely if sample.read(name, lambda value: hints.CLOCK.fullmatch(str(value)))]
        # JMESPath joins only texts.
        is_day = all(isinstance(value, str) and ":" not in value for value in sample.values(day))
        if len(clocks) == 1 and is_day and all(isinstance(value, str) for value in sample.values(clocks[0])):
            self._use("created_at", f"join(' ', [{quoted(day)}, {quoted(clocks[0])}])")

    def _find_notices(self, names: list[str]) -> None:
        for name in names:
            for kind, sign in hints.NOTICES.items():
                if kind.fullmatch(self._key(name)) and any(sign.fullmatch(str(v)) for v in self._sample.filled(name)):
                    self._find(notices={**self.found.notices, name: sign})

    def _look_at_texts(self, layout: Layout, names: list[str]) -> None:
        path = self._given.get("text", "")
        texts = self._sample.read(path, str, share=0) or []
        for name in [name for name in names if hints.SPREAD_LIST.fullmatch(name)][:1]:
            self._note(f"columns such as {name} hold more comments, which are not read. Export the file as JSON.")
        if (
            "text" not in self._options.columns
            and column_key(path) == "comments"
            and self._sample.read(path, read_count)
        ):
            self._refuse("text")
        if self._options.markup or "format" in self._given or not texts:
            return
        if all(map(hints.WHOLE_HTML.fullmatch, texts)) and not layout.is_own:
            self._find(markup="html")
            return
        for markup, sign in hints.MARKUP_SIGNS.items():
            if sum(bool(sign.search(text)) for text in texts) > len(texts) / 20:
                self._note(f"{path} has the marks of {markup}. To read them, add --markup {markup}{AFRESH}.")
