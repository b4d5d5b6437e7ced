"""Keeping different comments apart, whatever their ids say.

An id belongs to the first comment that has it. A different comment with the same id gets another, made from what
tells it apart, so that reading a file again gives the same ids. The record of ids is on disk: memory stays flat.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, Final, NamedTuple
from zlib import crc32

from ...core.comments import Comment
from .rows import Note

Stored = Callable[[str, Collection[str]], Iterable[Any]]
"""Given a platform and ids, the stored rows that have them, with a Comment's attributes."""

_WIDEST_ZONE: Final = 14 * 3_600
_ZONE_STEP: Final = 900
_SCOPED: Final = (
    "ids such as {id} occur in more than one thread. Later threads get ids like {new}, so that no comment is lost."
)
_SHARED: Final = (
    "different comments share ids such as {id}, which may be a user's id or a row's number. Later ones get ids like "
    "{new}, so that none is lost. Name the right column with --column id=NAME, or none with --column id=."
)
_RIVALS: Final = (
    "id {id} has two texts, and no time says which is later, so one is kept. "
    "Give an edit an edited_at, and another comment another id."
)
_ERASED: Final = (
    "ids such as {id} belong to deleted comments, so those rows are not stored. "
    "If they are other comments, give this file a --platform of its own."
)
_REZONED: Final = (
    "ids such as {id} are stored with the time of another zone, which is kept. Correct it in a new database."
)


class _Marks(NamedTuple):
    """Checksums of what tells comments apart. None is unknown."""

    thread: int | None
    author: int | None
    created: int | None
    text: int | None
    edited: int | None
    observed: int | None
    is_stored: bool


class Entry(NamedTuple):
    comment: Comment
    is_sound: bool
    """A repeated id is meant as a copy, as in our own shape or a platform's."""


class Ledger:
    """The ids that one run has met."""

    def __init__(self) -> None:
        self.stored: Stored | None = None
        # An empty name is a temporary file, which SQLite removes.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            f"""
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -16000;
            CREATE TABLE owners (id, platform, {", ".join(_Marks._fields)}, PRIMARY KEY (id, platform)) WITHOUT ROWID;
            CREATE TABLE made (id PRIMARY KEY, times) WITHOUT ROWID;
            """
        )
        self._is_scoped = self._has_seconds = False
        self._told: set[str] = set()

    def next_file(self) -> None:
        self._db.execute("DELETE FROM made")
        self._told.clear()
        self._has_seconds = False

    def close(self) -> None:
        self._db.close()

    def make_id(self, fields: Mapping[str, Any]) -> str:
        """An id for a row that has none. Two rows saying "+1" are two comments, unless author and second agree."""
        author, time = fields.get("author"), fields.get("created_at")
        thread = fields.get("thread_id") or (fields.get("url"), fields.get("title"))
        id_ = _digest(thread, fields.get("parent_id"), author, time, fields.get("text"))
        # Excel saves times to the minute.
        self._has_seconds |= bool(time and time.second)
        if author and time and self._has_seconds:
            return id_
        counting = "INSERT INTO made VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET times = times + 1 RETURNING times"
        (times,) = self._db.execute(counting, [id_]).fetchone()
        return id_ if times == 1 else f"{id_}-{times}"

    def settle(self, entries: Sequence[Entry], note: Note) -> list[Comment]:
        """The same comments, in order, with a new id for each whose own belongs to another."""
        comments = [entry.comment for entry in entries]
        waiting = list(range(len(entries)))
        # A second round settles the ids that the first one qualified with their thread.
        for may_scope in (True, False):
            owners = self._look_up({(comments[at].id, comments[at].platform) for at in waiting})
            claimed, scoped = [], []
            for at in waiting:
                comment = comments[at]
                key, marks = (comment.id, comment.platform), _marks(comment)
                owner = owners.get(key, marks)
                if may_scope and _differ(marks.thread, owner.thread):
                    comments[at] = replace(comment, id=_in_thread(comment, comment.id))
                    self._tell(note, _SCOPED, comment, comments[at])
                    scoped.append(at)
                elif owner is not marks and _is_another(marks, owner, entries[at].is_sound):
                    digest = _digest(comment.thread_id, comment.author, comment.created_at, comment.text)
                    comments[at] = replace(comment, id=f"{comment.id[:200]}~{digest}")
                    self._tell(note, _SHARED, comment, comments[at])
                elif _differ(marks.text, owner.text) and not _is_dated_apart(marks, owner):
                    self._tell(note, _RIVALS, comment, comment)
                elif owner.is_stored and owner.text is None:
                    if not comment.deleted:
                        self._tell(note, _ERASED, comment, comment)
                # Among such copies a digest would decide, and mix the two zones.
                elif comment.created_at and not entries[at].is_sound and (shift := _zone_shift(marks, owner)):
                    comments[at] = replace(comment, created_at=comment.created_at + timedelta(seconds=shift))
                    self._tell(note, _REZONED, comment, comment)
                elif owner is marks or owner.is_stored:
                    owners[key] = marks
                    claimed.append((*key, *marks))
            self._db.executemany("INSERT OR REPLACE INTO owners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", claimed)
            self._is_scoped |= bool(waiting := scoped)
        return self._with_parents_scoped(comments) if self._is_scoped else comments

    def _with_parents_scoped(self, comments: list[Comment]) -> list[Comment]:
        owners = self._look_up({(comment.parent_id, comment.platform) for comment in comments if comment.parent_id})
        for at, comment in enumerate(comments):
            owner = owners.get((comment.parent_id or "", comment.platform))
            if comment.parent_id and owner and _differ(_checksum(comment.thread_id), owner.thread):
                comments[at] = replace(comment, parent_id=_in_thread(comment, comment.parent_id))
        return comments

    def _tell(self, note: Note, message: str, before: Comment, after: Comment) -> None:
        """One example a file is enough."""
        if message not in self._told:
            self._told.add(message)
            note(message.format(id=before.id, new=after.id))

    def _look_up(self, keys: set[tuple[str, str]]) -> dict[tuple[str, str], _Marks]:
        owners: dict[tuple[str, str], _Marks] = {}
        for platform in {platform for _, platform in keys}:
            ids = [id_ for id_, its_platform in keys if its_platform == platform]
            query = f"SELECT * FROM owners WHERE platform = ? AND id IN ({','.join('?' * len(ids))})"
            owners |= {row[:2]: _Marks(*row[2:]) for row in self._db.execute(query, [platform, *ids])}
            if self.stored and (unmet := [id_ for id_ in ids if (id_, platform) not in owners]):
                owners |= {(row.id, platform): _marks(row, is_stored=True) for row in self.stored(platform, unmet)}
        return owners


def _is_another(one: _Marks, owner: _Marks, is_sound: bool) -> bool:
    if _differ(one.thread, owner.thread):
        return True
    if one.text is None or owner.text is None:
        # A deletion has only its time to go by, and no change of --timezone may bring a deleted comment back.
        return not is_sound and abs(_seconds_apart(one, owner)) > _WIDEST_ZONE
    other_text = one.text != owner.text and not (is_sound and one.edited != owner.edited)
    other_time = _differ(one.created, owner.created)
    differences = other_text + other_time + _differ(one.author, owner.author)
    if differences != 1 or is_sound:
        return differences > 1
    if other_time:
        return not _zone_shift(one, owner)
    # An edit, or a change of name, needs a time that both share. A bare date is too little, unless an edit is stated.
    if one.created is None or owner.created is None:
        return True
    return one.edited == owner.edited and (one.observed == owner.observed or one.created % _ZONE_STEP == 0)


def _zone_shift(one: _Marks, owner: _Marks) -> int:
    """The seconds to the stored time, if reading a file again with another --timezone would explain them."""
    apart = _seconds_apart(one, owner)
    return apart if owner.is_stored and apart % _ZONE_STEP == 0 and abs(apart) <= _WIDEST_ZONE else 0


def _seconds_apart(one: _Marks, owner: _Marks) -> int:
    return owner.created - one.created if one.created and owner.created else 0


def _is_dated_apart(one: _Marks, other: _Marks) -> bool:
    return (one.edited, one.observed) != (other.edited, other.observed)


def _marks(comment: Any, *, is_stored: bool = False) -> _Marks:
    # A stored author is a keyed hash, and cannot be compared.
    return _Marks(
        _checksum(comment.thread_id),
        None if is_stored else _checksum(comment.author),
        _seconds(comment.created_at),
        None if comment.deleted else _checksum(comment.text),
        _seconds(comment.edited_at),
        _seconds(comment.observed_at),
        is_stored,
    )


def _in_thread(comment: Comment, id_: str) -> str:
    scoped = f"{comment.thread_id}/{id_}"
    return scoped if len(scoped) <= 250 else _digest(scoped)


def _differ(one: int | None, other: int | None) -> bool:
    return one is not None and other is not None and one != other


def _checksum(text: str | None) -> int | None:
    return None if text is None else crc32(text.encode())


def _seconds(time: datetime | None) -> int | None:
    return None if time is None else int(time.timestamp())


def _digest(*parts: object) -> str:
    stated = (part.timestamp() if isinstance(part, datetime) else part for part in parts)
    return blake2b("\0".join(map(str, stated)).encode(errors="replace"), digest_size=10).hexdigest()
