"""What a page is narrowed to. All of it lives in the URL, so that any view can be bookmarked or sent."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Final, Literal
from urllib.parse import quote_plus

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..core.comments import storable

PERIODS: Final = {"hour": 3_600, "day": 86_400, "week": 7 * 86_400, "month": 30 * 86_400}
# These follow the reader from page to page. The others say what one page or one number is about.
SHARED: Final = (
    "last",
    "since",
    "until",
    "platform",
    "community",
    "tag",
    "polarity",
    "subtext",
    "intent",
    "confidence",
)

# A trend's table repeats each of its times in several links.
_quoted = lru_cache(maxsize=1_000)(quote_plus)


def _in_range(time: datetime) -> datetime:
    if not 1 < time.year <= 9999:
        raise ValueError("is out of range")
    return time


Words = Annotated[str, Field(max_length=1_000), BeforeValidator(lambda value: storable(str(value)))]
_Time = Annotated[datetime, AfterValidator(_in_range)]
_Intent = Literal["request", "question", "problem"]
_Number = Annotated[int, Field(ge=0, lt=2**31)]


class Filters(BaseModel):
    model_config = ConfigDict(frozen=True)

    last: Literal["hour", "day", "week", "month"] | None = None
    """Counted back from the newest comment, so that it also works on an import."""
    since: _Time | None = None
    until: _Time | None = None
    platform: Words | None = None
    community: Words | None = None
    tag: Words | None = None
    polarity: Literal["positive", "negative", "neutral", "any"] | None = None
    subtext: Literal["yes", "no", "sarcasm"] | None = None
    intent: _Intent | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None

    subject: Words | None = None
    unattributed: bool = False
    versus: Words | None = None
    rival: Words | None = None
    winner: Literal["subject", "rival"] | None = None
    theme: _Number | None = None
    voicing: _Intent | None = None
    """Unlike `intent`, this also takes the comments that name the subject without a stance on it."""
    spelling: Words | None = None
    thread: Words | None = None
    on: Words | None = None
    """The thread's platform. Unlike `platform`, it does not follow the reader to other pages."""
    comment: Words | None = None
    q: Words | None = None
    page: Annotated[_Number, Field(ge=1)] = 1
    before: _Number | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in fields.items() if value != ""}

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def shared(self) -> dict[str, Any]:
        return {name: value for name in SHARED if (value := getattr(self, name)) is not None}

    def link(self, path: str, **changes: Any) -> str:
        """The address of another page under the shared filters. A change to None drops that filter."""
        fields = (self.shared() | changes).items()
        query = "&".join(f"{name}={_quoted(written(value))}" for name, value in fields if value is not None)
        return f"{path}?{query}" if query else path

    def behind(self, about: dict[str, Any], narrowed: dict[str, Any]) -> str:
        """The address of the comments behind a number."""
        return self.link("/comments", **about | narrowed)

    def again(self, path: str, **changes: Any) -> str:
        """Like `link`, but keeping what the page is about too."""
        return self.link(path, **self.given() | {"page": None, "before": None} | changes)


def written(value: object) -> str:
    """A time is local, as a date field needs it, but keeps its offset in the hour that a clock change repeats."""
    if not isinstance(value, datetime):
        return str(value)
    plain = value.replace(tzinfo=None) if hasattr(value.tzinfo, "key") and not value.fold else value
    return plain.isoformat(timespec="seconds" if value.second else "minutes")
