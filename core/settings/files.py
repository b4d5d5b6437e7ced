"""Presets, which say how to read one tool's export. docs/files.md explains each key."""

import re
from typing import Annotated, Final, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Column = Literal[
    "id",
    "text",
    "platform",
    "thread_id",
    "parent_id",
    "title",
    "url",
    "community",
    "author",
    "score",
    "created_at",
    "edited_at",
    "observed_at",
    "deleted",
    "removed",
    "tag",
    "format",
    "extra",
]
Markup = Literal["plain", "markdown", "html", "bbcode"]
_ONE_OR_MANY: Final = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Names = Annotated[tuple[str, ...], _ONE_OR_MANY]


class Preset(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    marks: Annotated[_Names, Field(min_length=1)]
    """An export is known by having all of these columns."""
    when: str | None = None
    """A JMESPath that must also hold for the row."""
    like: str | None = None
    """The preset that gives the keys which this one leaves out."""
    platform: str | None = None
    columns: dict[Column, _Names] = {}
    """Names or JMESPaths to try before the usual names. An empty one says that the export has no such column."""
    patterns: dict[Column, re.Pattern[str]] = {}
    """Where one matches a field, its groups, joined by `/`, become the field."""
    url: str | None = None
    """A comment's address, with fields or JMESPaths in braces."""
    keep: _Names = ()
    skip: str | None = None
    """A JMESPath that holds for rows that are no comments."""
    skip_texts: re.Pattern[str] | None = None
    markup: Markup = "plain"
    timezone: str | None = None
    posts: bool = False
    """Each row is a post, and its id is its thread's."""
    escaped: bool = False
    """Its plain text has entities such as `&#39;`."""
    titles: Literal["apart", "none"] | None = None
    """The titles are in a second file, or the platform has none."""
    ids: Literal["sound", "by thread"] | None = None
    """Rows that share an id are meant as copies, or each thread counts from 1."""
    path_mark: str | None = None
    """An id is its parent's, then this mark, then a part of its own."""
    rough_times: bool = False
    """Times are worked out from "a month ago", and so differ in each download."""
    early: bool = False
    """The first release had it, so the comments which that stored have its keys."""


class FileSettings(BaseModel):
    presets: dict[str, Preset] = {}
