"""A file that is imported through the dashboard: how it would be read, and how far it has come."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .comments import Comment


@dataclass(frozen=True, slots=True)
class Choices:
    """What the user says of the file. Each is the flag of `analyze` with that name, and is empty if not given."""

    columns: Mapping[str, str] = field(default_factory=dict)
    tag: str = ""
    platform: str = ""
    timezone: str = ""
    date_order: str = ""
    encoding: str = ""


@dataclass(slots=True)
class Preview:
    """What the first rows of a file give."""

    columns: dict[str, str] = field(default_factory=dict)
    """Each field's column."""
    unread: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_whole: bool = False
    """Whether the file has no further rows."""
    refusal: str | None = None


@dataclass(slots=True)
class Upload:
    token: str
    path: Path
    stage: Literal["waiting", "storing", "stored"] = "waiting"
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    unreadable: int = 0
    notes: list[str] = field(default_factory=list)
    fault: str | None = None
