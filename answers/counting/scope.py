"""Which comments a question is about."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ...core.comments import explain, platform_key, storable
from ...core.errors import ThreadtoneError

PERIODS: Final = {
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(days=7),
    "month": timedelta(days=30),
}


def _in_range(time: datetime) -> datetime:
    if not 1 < time.year <= 9999:
        raise ValueError("is out of range")
    return time


Words = Annotated[str, Field(max_length=1_000), BeforeValidator(lambda value: storable(str(value)))]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Intent = Literal["request", "question", "problem"]
_Time = Annotated[datetime, AfterValidator(_in_range)]


class Scope(BaseModel):
    """The analysed comments that fit all that is given.

    `polarity` and `confidence` apply to what is being counted: a whole comment, its stance, or one opinion.
    """

    model_config = ConfigDict(frozen=True)

    last: Literal["hour", "day", "week", "month"] | None = None
    """Counted back from `until`, or else from the newest comment, so that it also works on an import."""
    since: _Time | None = None
    """A time with no offset is in the database's zone."""
    until: _Time | None = None
    platform: Annotated[Words, AfterValidator(platform_key)] | None = None
    community: Words | None = None
    tag: Words | None = None
    polarity: Literal["positive", "negative", "neutral", "any"] | None = None
    subtext: Literal["yes", "no", "sarcasm"] | None = None
    intent: Intent | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    thread: Words | None = None
    on: Words | None = None
    """The thread's platform."""
    q: Words | None = None
    """A search."""
    saved: Words | None = None
    """The name of a saved search."""

    subject: Words | None = None
    """Any of its spellings. Without a subject comments count as wholes, and the fields below do not apply."""
    unattributed: bool = False
    """In place of a subject, the opinions that name nothing."""
    theme: Number | None = None
    spelling: Words | None = None
    rival: Words | None = None
    winner: Literal["subject", "rival"] | None = None
    voicing: Intent | None = None
    """Unlike `intent`, this also takes the comments that name the subject without a stance on it."""
    mentioning: bool = False
    """Take those too, whatever their intent."""
    naming: Words | None = None
    """Another subject, which the comment names in its own text."""


ALL: Final = Scope()


def scope_from(**given: Any) -> Scope:
    """From a user's flags or keywords."""
    if given.get("platform") == "":
        raise ThreadtoneError("The platform is empty. Name one, or leave it out.")
    try:
        return Scope(**given)
    except ValidationError as error:
        raise ThreadtoneError(f"A filter is wrong: {explain(error)}.") from None
