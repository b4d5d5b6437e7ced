"""A copy of the counted rows as columns in memory, kept up to date from the database's log of recounts.

No tally in SQL could serve every mix of filters, and a scan there takes seconds at a million comments. Here it takes
milliseconds. No comment's text is kept.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, Final, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.analysis import INTENTS
from ..core.subjects import Filed
from ..storage.counts.facts import Changes, Rows, changes_after
from ..storage.counts.filing import Families
from ..storage.counts.recount import load_rules, time_zone
from ..storage.db.database import Database

Array = NDArray[Any]
_Value = TypeVar("_Value", bound=Hashable)

NO_TIME: Final = -(2**62)
_BATCH: Final = 20_000
# NumPy would copy a narrower `comment` each time that it serves as an index.
_JUDGED: Final = {"comment": "i8", "subject": "i4", "sign": "i1", "confidence": "f4"}


class Codes(Generic[_Value]):
    """Small numbers for values. None is 0."""

    def __init__(self) -> None:
        self.values: list[Any] = [None]
        self._codes: dict[_Value | None, int] = {None: 0}

    def __getitem__(self, value: _Value) -> int:
        """-1, which matches no row, for a value that was never seen."""
        return self._codes.get(value, -1)

    def __len__(self) -> int:
        return len(self.values)

    def encode(self, values: Iterable[_Value | None]) -> list[int]:
        codes = []
        for value in values:
            codes.append(code := self._codes.setdefault(value, len(self.values)))
            if code == len(self.values):
                self.values.append(value)
        return codes


class Columns:
    """Arrays of one length, as attributes, with room to grow."""

    def __init__(self, **kinds: str) -> None:
        self.size = 0
        self._arrays = {name: np.zeros(0, kind) for name, kind in kinds.items()}

    def __getattr__(self, name: str) -> Array:
        return self._arrays[name][: self.size]

    def put(self, rows: Array, *columns: Any) -> None:
        self.reach(int(rows.max(initial=-1)))
        for array, values in zip(self._arrays.values(), columns, strict=True):
            array[rows] = values

    def append(self, *columns: Any) -> None:
        self.put(np.arange(self.size, self.size + len(columns[0])), *columns)

    def reach(self, row: int) -> None:
        self.size = max(self.size, row + 1)
        for name, array in self._arrays.items():
            if len(array) < self.size:
                self._arrays[name] = np.pad(array, (0, self.size * 5 // 4 - len(array)))

    def drop(self, comments: Array) -> None:
        """Clear the subject of the rows of the marked comments. Once half are cleared, they are removed."""
        self.subject[comments.take(self.comment)] = 0
        if (kept := np.count_nonzero(self.subject)) < self.size // 2:
            living = np.flatnonzero(self.subject)
            self._arrays, self.size = {name: array[living] for name, array in self._arrays.items()}, int(kept)


class Facts:
    """`comments` is indexed by `pk`, and a `place` of 0 means that there is none. Use it only inside `current`."""

    def __init__(self, db: Database) -> None:
        self._db, self._lock, self.version = db, Lock(), 0
        self.subjects, self.places = Codes[str](), Codes[tuple[str, str | None, str | None]]()
        self.threads, self.authors = Codes[tuple[str, str]](), Codes[object]()
        self.comments = Columns(
            place="i4",
            author="i4",
            thread="i4",
            judging="?",
            sign="i1",
            confidence="f4",
            subtext="?",
            sarcastic="?",
            labelled="?",
            time="i8",
        )
        self.stances = Columns(**_JUDGED, worded="i1", labelled="?")
        self.intents = Columns(comment="i8", subject="i4", intent="i1")
        self.mentions = Columns(**_JUDGED, direct="?", about="i4", rival="i4", opinion="i8", theme="i4", closeness="f4")
        self.refresh()

    @contextmanager
    def current(self) -> Iterator["Facts"]:
        with self._lock:
            with self._db.read() as connection:
                while changes := changes_after(connection, self.version, _BATCH):
                    self._apply(changes)
                    if len(changes.pks) < _BATCH:
                        break
                self.rules, self.zone = load_rules(connection).with_families(self._filed), time_zone(connection)
            yield self

    def refresh(self) -> int:
        with self.current():
            return self.version

    def _filed(self, key: str) -> Filed | None:
        with self._db.read() as connection:
            return Families(connection).filed(key)

    def _apply(self, changes: Changes) -> None:
        pks = np.array(changes.pks)
        known = pks[pks < self.comments.size]
        self.comments.reach(int(pks.max()))
        if len(known):
            changed = np.zeros(self.comments.size, bool)
            changed[known] = True
            self.stances.drop(changed)
            self.mentions.drop(changed)
            self.intents.drop(changed)
        self.comments.place[pks] = 0
        self._add_comments(changes.wholes)
        if changes.stances:
            pk, subject, *rest = zip(*changes.stances, strict=True)
            self.stances.append(pk, self.subjects.encode(subject), *rest)
        if changes.mentions:
            pk, subject, sign, confidence, step, about, rival, *rest = zip(*changes.mentions, strict=True)
            subjects, names, rivals = map(self.subjects.encode, (subject, about, rival))
            self.mentions.append(pk, subjects, sign, confidence, np.equal(step, 0), names, rivals, *rest)
        if changes.intents:
            pk, subject, intent = zip(*changes.intents, strict=True)
            self.intents.append(pk, self.subjects.encode(subject), list(map(INTENTS.index, intent)))
        self.version = changes.through

    def _add_comments(self, rows: Rows) -> None:
        if not rows:
            return
        pk, platform, community, tag, author, thread, *measures, seconds = zip(*rows, strict=True)
        self.comments.put(
            np.array(pk),
            self.places.encode(zip(platform, community, tag, strict=True)),
            self.authors.encode(f"{p}\0{a}" if a else own for p, a, own in zip(platform, author, pk, strict=True)),
            self.threads.encode(t and (p, t) for p, t in zip(platform, thread, strict=True)),
            *measures,
            [NO_TIME if time is None else time for time in seconds],
        )
