"""What a page is narrowed to. All of it lives in the URL, so that any view can be bookmarked or sent."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Final, Literal, NamedTuple
from urllib.parse import quote_plus

from pydantic import Field, model_validator

from ..answers.counting.scope import Number, Scope, Words
from ..answers.counting.trends import Step

# These follow the reader from page to page. The others say what one page or one number is about.
SHARED: Final = (
    "last",
    "since",
    "until",
    "platform",
    "community",
    "tag",
    "saved",
    "polarity",
    "subtext",
    "intent",
    "confidence",
)
# Anywhere else, a polarity would make every net −100 or +100.
_LISTS: Final = ("/comments", "/thread")

# A trend's table repeats each of its times in several links.
_quoted = lru_cache(maxsize=1_000)(quote_plus)


class Cut(NamedTuple):
    """One page of a list."""

    rows: Sequence[Any]
    more: bool


class Filters(Scope):
    versus: Words | None = None
    step: Step | None = None
    weigh: Literal["votes"] | None = None
    comment: Words | None = None
    find: Words | None = None
    """Part of a name or a title."""
    page: Annotated[Number, Field(ge=1)] = 1
    of: Words | None = None
    """Which list `page` is of, on a page that has several."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in fields.items() if value != ""}

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def shared(self) -> dict[str, Any]:
        return {name: value for name in SHARED if (value := getattr(self, name)) is not None}

    def scope(self, subject: str | None = None) -> Scope:
        """What a page of figures counts. It is what the links from them keep."""
        return Scope(**self.shared(), subject=subject)

    def number_of(self, name: str | None) -> int:
        return self.page if self.of == name else 1

    def window(self, size: int, name: str | None = None) -> tuple[int, int]:
        """The limit and the offset of this page of a list. One row too many tells that there is a next page."""
        return size + 1, (self.number_of(name) - 1) * size

    def cut(self, first: Callable[[int], Sequence[Any]], size: int, name: str) -> Cut:
        """This page of a list, of which `first(n)` gives the first n rows."""
        limit, offset = self.window(size, name)
        rows = first(offset + limit)[offset:]
        return Cut(rows[:size], len(rows) > size)

    def link(self, path: str, **changes: Any) -> str:
        """The address of another page under the shared filters. A change to None drops that filter."""
        fields = (self.shared() | ({} if path in _LISTS else {"polarity": None}) | changes).items()
        query = "&".join(f"{name}={_quoted(written(value))}" for name, value in fields if value is not None)
        return f"{path}?{query}" if query else path

    def behind(self, about: dict[str, Any], narrowed: dict[str, Any]) -> str:
        """The address of the comments behind a number."""
        return self.link("/comments", **{"weigh": self.weigh} | about | narrowed)

    def again(self, path: str, **changes: Any) -> str:
        """Like `link`, but keeping what the page is about too."""
        return self.link(path, **self.given() | {"page": None, "of": None} | changes)


def written(value: object) -> str:
    """A time is local, as a date field needs it, but keeps its offset in the hour that a clock change repeats."""
    if not isinstance(value, datetime):
        return str(value)
    plain = value.replace(tzinfo=None) if hasattr(value.tzinfo, "key") and not value.fold else value
    return plain.isoformat(timespec="seconds" if value.second else "minutes")
