"""A comment as every source yields it, and the input that could not become one."""

import dataclasses
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Final, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic.dataclasses import dataclass

from .analysis import MAX_TEXT_LENGTH
from .errors import ThreadtoneError

# Two ids and a platform share one index entry, which PostgreSQL limits to 2,700 bytes.
MAX_ID_BYTES: Final = 1_000
MAX_LABEL_LENGTH: Final = 150
MAX_EXTRA_DEPTH: Final = 20

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NULs and lone surrogates, which databases refuse, with U+FFFD. No offset moves."""
    return _UNSTORABLE.sub("\ufffd", text)


def checked_text(value: object) -> object:
    """Make a field storable, or raise ValueError if it is past the size limit. A number becomes its digits."""
    if type(value) in (int, float):
        return str(value)
    if not isinstance(value, str):
        return value
    if len(value) > MAX_TEXT_LENGTH:
        raise ValueError(f"has {len(value):,} characters, past the limit of {MAX_TEXT_LENGTH:,}; split or shorten it")
    return storable(value)


def explain(error: ValidationError) -> str:
    """Each field's fault in a few words, without its value, which may be long or private."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for fault in error.errors()
    )


def platform_key(name: str) -> str:
    """One spelling of a platform, so that `Reddit` and `reddit` do not make two comments of one."""
    return unicodedata.normalize("NFKC", name).lower().rstrip(".") or name


def _identifier(value: object) -> object:
    if isinstance(value, float):
        raise ValueError("is a decimal number, which may have lost digits; write ids as text")
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        return value
    # Mending an id could merge two comments.
    if _UNSTORABLE.search(value):
        raise ValueError("holds a NUL or a lone surrogate")
    if len(value.encode()) > MAX_ID_BYTES:
        raise ValueError(f"is past the limit of {MAX_ID_BYTES:,} bytes")
    return value.strip()


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def _json_value(value: object, depth: int = 0) -> object:
    if depth > MAX_EXTRA_DEPTH:
        raise ValueError(f"is nested past the limit of {MAX_EXTRA_DEPTH} levels")
    if isinstance(value, Mapping):
        return {storable(str(key)): _json_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item, depth + 1) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else storable(str(value))


_BlankIsNone = BeforeValidator(lambda value: None if isinstance(value, str) and not value.strip() else value)
Text = Annotated[str, BeforeValidator(checked_text)]
_Id = Annotated[str, Field(min_length=1), BeforeValidator(_identifier)]
_Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL_LENGTH),
    BeforeValidator(checked_text),
]
_Time = Annotated[Annotated[datetime, AfterValidator(_in_utc)] | None, _BlankIsNone]


@dataclass(frozen=True, kw_only=True, slots=True)
class Comment:
    """One copy of a comment, keyed by `(platform, id)`. A bad field raises ThreadtoneError.

    An edit is a copy with a later `edited_at`, and a deletion is a copy with `deleted` set. A post is a comment
    with no parent. Times with no zone are UTC.
    """

    id: _Id
    text: Text = ""
    """Plain text, with `> ` before quoted lines and backticks around code."""
    platform: Annotated[_Label, AfterValidator(platform_key)] = "unknown"
    thread_id: Annotated[_Id | None, _BlankIsNone] = None
    parent_id: Annotated[_Id | None, _BlankIsNone] = None
    title: Annotated[Text | None, _BlankIsNone] = None
    url: Annotated[Text | None, _BlankIsNone] = None
    community: Annotated[_Label | None, _BlankIsNone] = None
    author: Annotated[_Label | None, _BlankIsNone] = None
    score: Annotated[Annotated[int, Field(ge=-(2**63), lt=2**63)] | None, _BlankIsNone] = None
    created_at: _Time = None
    edited_at: _Time = None
    observed_at: _Time = None
    """When this copy was fetched."""
    deleted: bool = False
    """Its author has deleted it, which is final."""
    removed: bool = False
    """A moderator or a suspension hides it, until a copy that is observed later shows it again."""
    tag: Annotated[_Label | None, _BlankIsNone] = None
    """The user's name for the import that brought it."""
    extra: Annotated[dict[str, Any] | None, BeforeValidator(_json_value)] = None
    """The user's own fields."""

    def __post_init__(self) -> None:
        # Some platforms mark a top-level comment by making it its own parent.
        if self.parent_id == self.id:
            object.__setattr__(self, "parent_id", None)
        if self.title and self.parent_id is None and self.thread_id is None:
            object.__setattr__(self, "thread_id", self.id)

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_clearly(cls, fields: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(fields)
        except ValidationError as error:
            raise ThreadtoneError(explain(error)) from None


_COMMENT = TypeAdapter(Comment)


def comment_from(record: Mapping[str, Any]) -> Comment:
    """Read a record in our own shape. Nulls count as absent, and unknown fields are left out."""
    comment = _COMMENT.validate_python({name: value for name, value in record.items() if value is not None})
    if record.get("text") is None and not (comment.deleted or comment.removed):
        raise ThreadtoneError('text: Field required, unless "deleted" or "removed" is true')
    return comment


@dataclasses.dataclass(frozen=True, slots=True)
class Unreadable:
    """Input that is no comment. It is kept with its reason, once for each distinct `content`."""

    source: str
    """Where it was found, such as `comments.jsonl:12`."""
    reason: str
    content: str
    platform: str | None = dataclasses.field(default=None, compare=False)
    id: str | None = dataclasses.field(default=None, compare=False)
    """With `platform`, the comment that it is a copy of, as far as its reader can tell."""
    thread_id: str | None = dataclasses.field(default=None, compare=False)
    of_post: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    """The cells in which it repeats its thread's post, such as the title. They must not outlast that post."""
