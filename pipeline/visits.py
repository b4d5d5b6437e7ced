"""What a watch knows of one thread: what it has delivered, and when to look again."""

from dataclasses import dataclass, field, replace
from typing import Final
from zlib import crc32

from ..core.comments import Comment, Unreadable
from ..sources.platforms import Thread

LONGEST_PAUSE: Final = 6 * 3_600
_FINAL: Final = "final"
"""The mark of a deletion or an unreadable record, which is sent once and never asked about again."""


@dataclass(frozen=True, slots=True)
class Visit:
    """Times are Unix seconds. It is stored as JSON under these names."""

    listed: float
    """When a list last named the thread."""
    due: float = 0
    active: float = 0
    """When something in it was last written, edited, removed or deleted."""
    seen: dict[str, str] = field(default_factory=dict)
    """The mark of each comment that was delivered."""
    refs: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)

    @property
    def known(self) -> dict[str, str]:
        return {id_: self.refs.get(id_, id_) for id_, mark in self.seen.items() if mark != _FINAL}

    def news(self, thread: Thread) -> list[Comment | Unreadable]:
        return [item for item in thread.items if self.seen.get(_key(item)) not in (_mark(item), _FINAL)]

    def after(self, thread: Thread, now: float, shortest_pause: float) -> "Visit":
        """A thread is left alone for a quarter of the time for which it has been quiet."""
        news = self.news(thread)
        marks = {_key(item): _mark(item) for item in news}
        if not self.active:
            times = (item.edited_at or item.created_at for item in news if isinstance(item, Comment))
            active = min(now, max((time.timestamp() for time in times if time), default=now))
        else:
            stirred = any(self.seen.get(key, "")[:8] != mark[:8] for key, mark in marks.items())
            active = now if stirred else self.active
        return replace(
            self,
            due=now + max(shortest_pause, min((now - active) / 4, LONGEST_PAUSE)),
            active=active,
            seen=self.seen | marks,
            refs=self.refs | thread.refs,
            gaps=thread.gaps,
        )


def _key(item: Comment | Unreadable) -> str:
    return item.id if isinstance(item, Comment) else f"unreadable {_checksum(item.content)}"


def _mark(item: Comment | Unreadable) -> str:
    """A checksum of the content, then the score's order of size: every vote would otherwise resend the comment."""
    if isinstance(item, Unreadable) or item.deleted:
        return _FINAL
    if item.removed:
        return "removed"
    return _checksum((item.text, item.title, item.parent_id, item.thread_id)) + f" {(item.score or 0).bit_length()}"


def _checksum(value: object) -> str:
    return f"{crc32(ascii(value).encode()):08x}"
