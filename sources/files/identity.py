"""Keeping different comments apart, whatever their ids say.

An id belongs to the first comment that has it. A different comment with the same id gets another, made from what
tells it apart, so that reading a file again gives the same ids. The record of ids is on disk: memory stays flat.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Final, NamedTuple
from zlib import crc32

from ...core.analysis import CONTEXT_LENGTH
from ...core.batches import batched
from ...core.comments import Comment, platform_key
from ...core.copies import APART, WIDEST_ZONE, ZONE_STEP, apart_id, digest_of, is_zone_shift
from .rows import Note

Stored = Callable[[str, Collection[str]], Iterable[Any]]
"""Given a platform and ids, the stored rows that have them, with a Comment's attributes."""

_STORED: Final = 0
_SCOPED: Final = (
    "ids such as {id} occur in more than one thread. Later threads get ids like {new}, so that no comment is lost."
)
_SHARED: Final = (
    "different comments share ids such as {id}, which may be a user's id or a row's number. Later ones get ids like "
    "{new}, so that none is lost. Name the right column with --column id=NAME, or none with --column id=."
)
_RIVALS: Final = (
    "id {id} has two texts, and no time says which is later, so one goes to the table unreadable. "
    "Give an edit an edited_at, and another comment another id."
)
_ERASED: Final = (
    "ids such as {id} belong to deleted comments, so those rows are not stored. "
    "If they are other comments, give this file a --platform of its own."
)
_REZONED: Final = "ids such as {id} are stored with the time of another zone, which is kept. --timezone changes it."


class _Marks(NamedTuple):
    """Checksums of what tells comments apart. None is unknown."""

    thread: int | None
    author: int | None
    created: int | None
    text: int | None
    edited: int | None
    observed: int | None
    is_erased: bool
    file: int
    """The number of the file that had it last, or `_STORED`."""


class Entry(NamedTuple):
    comment: Comment
    is_sound: bool
    """A repeated id is meant as a copy, as in our own shape or a platform's."""
    is_zone_guessed: bool = False
    is_time_rough: bool = False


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
            CREATE TABLE apart (id, platform, new_id, is_post, PRIMARY KEY (id, platform)) WITHOUT ROWID;
            CREATE TABLE threads (id, platform, is_titled, file, PRIMARY KEY (id, platform)) WITHOUT ROWID;
            CREATE TABLE made (id PRIMARY KEY, times) WITHOUT ROWID;
            """
        )
        self._file = _STORED
        self._is_scoped = self._has_seconds = self._has_apart = False
        self._told: set[str] = set()

    def next_file(self) -> None:
        self._db.executescript("DELETE FROM made; DELETE FROM apart")
        self._told.clear()
        self._file += 1
        self._has_seconds = self._has_apart = False

    def close(self) -> None:
        self._db.close()

    def note_threads(self, threads: Iterable[tuple[str, str, bool]], file: str | None) -> None:
        """Each is an id, a platform and whether a title came with it. `file` is to blame if none ever does."""
        add = "INSERT INTO threads VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET is_titled = 1 WHERE excluded.is_titled"
        self._db.executemany(add, [(*thread, file) for thread in threads])

    def untitled_threads(self) -> Counter[str]:
        """How many each file has, whose posts are not stored either."""
        counts = Counter[str]()
        query = "SELECT id, platform, file FROM threads WHERE NOT is_titled AND file IS NOT NULL"
        for batch in batched(self._db.execute(query), 1_000):
            owners = self._look_up({(id_, platform) for id_, platform, _ in batch})
            counts.update(file for id_, platform, file in batch if (id_, platform) not in owners)
        return counts

    def make_id(self, fields: Mapping[str, Any], zone: tzinfo | None) -> str:
        """An id for a row that has none. Two rows saying "+1" are two comments, unless author and second agree.

        A time that was read in `zone` counts as it was written, so that another --timezone gives the same id.
        """
        author, time = fields.get("author"), fields.get("created_at")
        thread = fields.get("thread_id") or (fields.get("url"), fields.get("title"))
        written = time.replace(tzinfo=UTC) if time and time.tzinfo is zone else time
        id_, zoned = (
            digest_of(thread, fields.get("parent_id"), author, at, fields.get("text")) for at in (written, time)
        )
        # Excel saves times to the minute.
        self._has_seconds |= bool(time and time.second)
        counting = "INSERT INTO made VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET times = times + 1 RETURNING times"
        (times,) = [1] if author and time and self._has_seconds else self._db.execute(counting, [id_]).fetchone()
        suffix = f"-{times}" if times > 1 else ""
        # The first release stored such a row under an id made from its time in UTC.
        if self.stored and zoned != id_:
            earlier = self.stored(platform_key(str(fields.get("platform") or "unknown").strip()), [zoned + suffix])
            id_ = zoned if [row for row in earlier if row.created_at == time] else id_
        return id_ + suffix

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
                key, marks = (comment.id, comment.platform), _marks(comment, self._file)
                owner = owners.get(key, marks)
                if entries[at].is_time_rough and owner is not marks:
                    comment = comments[at] = _downloaded_again(comment, marks, owner)
                    marks = _marks(comment, self._file)
                if _is_rethreaded(comment, marks, owner):
                    owner = owner._replace(thread=None)
                if may_scope and _differ(marks.thread, owner.thread):
                    comments[at] = replace(comment, id=_in_thread(comment, comment.id))
                    self._tell(note, _SCOPED, comment, comments[at])
                    scoped.append(at)
                elif owner is not marks and _is_another(marks, owner, entries[at].is_sound):
                    comments[at] = replace(comment, id=apart_id(comment))
                    self._tell(note, _SHARED, comment, comments[at])
                    self._has_apart = True
                    moved = (*key, comments[at].id, comment.id == comment.thread_id)
                    self._db.execute("INSERT OR IGNORE INTO apart VALUES (?, ?, ?, ?)", moved)
                elif _differ(marks.text, owner.text) and not _is_dated_apart(marks, owner):
                    self._tell(note, _RIVALS, comment, comment)
                elif owner.file == _STORED and owner.is_erased:
                    if not comment.deleted:
                        self._tell(note, _ERASED, comment, comment)
                # A guess must not replace a time that may be right.
                elif comment.created_at and entries[at].is_zone_guessed and (shift := _zone_shift(marks, owner)):
                    comments[at] = replace(comment, created_at=comment.created_at + timedelta(seconds=shift))
                    self._tell(note, _REZONED, comment, comment)
                elif owner is marks or owner.file != self._file:
                    owners[key] = marks
                    claimed.append((*key, *marks))
            self._db.executemany("INSERT OR REPLACE INTO owners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", claimed)
            self._is_scoped |= bool(waiting := scoped)
        comments = self._with_parents_scoped(comments) if self._is_scoped else comments
        return list(map(self._following, comments)) if self._has_apart else comments

    def _following(self, comment: Comment) -> Comment:
        """A file's replies answer its own rows, also those whose ids another file had taken."""
        query = """
            SELECT id, new_id, is_post FROM apart LEFT JOIN owners USING (id, platform)
            WHERE platform = ? AND id IN (?, ?) AND file IS NOT ?
        """
        named = (comment.platform, comment.parent_id, comment.thread_id, self._file)
        for id_, new_id, is_post in self._db.execute(query, named).fetchall():
            comment = replace(comment, parent_id=new_id) if comment.parent_id == id_ else comment
            comment = replace(comment, thread_id=new_id) if comment.thread_id == id_ and is_post else comment
        return comment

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
                owners |= {(row.id, platform): _marks(row, _STORED) for row in self.stored(platform, unmet)}
        return owners


def _is_rethreaded(comment: Comment, one: _Marks, owner: _Marks) -> bool:
    """A titled row is a thread of its own when it is read without its thread's column, and is no other comment then."""
    is_same = owner.file == _STORED and one.text is not None and one.text == owner.text
    return is_same and _checksum(comment.id) in (one.thread, owner.thread)


def _is_another(one: _Marks, owner: _Marks, is_sound: bool) -> bool:
    if _differ(one.thread, owner.thread):
        return True
    if one.text is None or owner.text is None:
        # A deletion has only its time to go by, and no change of --timezone may bring a deleted comment back.
        return not is_sound and abs(_seconds_apart(one, owner)) > WIDEST_ZONE
    is_edit = is_sound and one.edited != owner.edited and abs(_seconds_apart(one, owner)) <= WIDEST_ZONE
    other_text = one.text != owner.text and not is_edit
    other_time = _differ(one.created, owner.created)
    differences = other_text + other_time + _differ(one.author, owner.author)
    if differences != 1:
        return differences > 1
    if is_sound:
        # With nothing but an id in common, they are more likely from two files that each count from 1.
        is_same_second = one.created is not None and one.created == owner.created and one.created % ZONE_STEP != 0
        return other_text and not is_same_second and not _is_dated_apart(one, owner)
    if other_time:
        return not _zone_shift(one, owner)
    # An edit, or a change of name, needs a time that both share. A bare date is too little, unless an edit is stated.
    if one.created is None or owner.created is None:
        return True
    return one.edited == owner.edited and (one.observed == owner.observed or one.created % ZONE_STEP == 0)


def _downloaded_again(comment: Comment, one: _Marks, owner: _Marks) -> Comment:
    """Each download estimates the time anew, so the first estimate stays. Of two with one date, the second is later."""
    if not owner.created or owner.created == one.created:
        return comment
    if owner.observed and _differ(one.text, owner.text) and not _is_dated_apart(one, owner):
        comment = replace(comment, observed_at=datetime.fromtimestamp(owner.observed + 1, UTC))
    return replace(comment, created_at=datetime.fromtimestamp(owner.created, UTC))


def _zone_shift(one: _Marks, owner: _Marks) -> int:
    """The seconds to the stored time, if reading a file again with another --timezone would explain them."""
    apart = _seconds_apart(one, owner)
    return apart if owner.file == _STORED and is_zone_shift(apart) else 0


def _seconds_apart(one: _Marks, owner: _Marks) -> int:
    return owner.created - one.created if one.created and owner.created else 0


def _is_dated_apart(one: _Marks, other: _Marks) -> bool:
    return (one.edited, one.observed) != (other.edited, other.observed)


def _marks(comment: Any, file: int) -> _Marks:
    return _Marks(
        _checksum(comment.thread_id and APART.sub("", comment.thread_id)),
        # A stored author is a keyed hash, and cannot be compared.
        None if file == _STORED else _checksum(comment.author),
        _seconds(comment.created_at),
        # A label file brings only the start of a parent.
        None if comment.deleted or comment.removed else _checksum(comment.text[:CONTEXT_LENGTH]),
        _seconds(comment.edited_at),
        _seconds(comment.observed_at),
        comment.deleted,
        file,
    )


def _in_thread(comment: Comment, id_: str) -> str:
    scoped = f"{comment.thread_id}/{id_}"
    return scoped if len(scoped) <= 250 else digest_of(scoped)


def _differ(one: int | None, other: int | None) -> bool:
    return one is not None and other is not None and one != other


def _checksum(text: str | None) -> int | None:
    return None if text is None else crc32(text.encode())


def _seconds(time: datetime | None) -> int | None:
    return None if time is None else int(time.timestamp())
