"""The settings of alerts. docs/alerts.md explains each."""

from datetime import timedelta
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, StringConstraints, model_validator
from pydantic_settings import NoDecode

from ..times import age_from, in_words

_MOST_WINDOWS: Final = 2_500


def _duration(written: object) -> timedelta:
    span = age_from(str(written)) or timedelta()
    if not timedelta(minutes=5) <= span <= timedelta(days=365):
        raise ValueError('should be a time from "5m" to "365d", such as "90m", "6h" or "7d"')
    return span


def _split(urls: object) -> object:
    """Not at commas, which a URL may hold."""
    return urls.split() if isinstance(urls, str) else urls


_Duration = Annotated[timedelta, BeforeValidator(_duration)]
_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
_Level = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Urls = Annotated[tuple[SecretStr, ...], BeforeValidator(_split)]


class AlertRule(BaseModel):
    """Against `level` if it has one, else against `rival`, else against its own past."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: _Name
    subject: _Name | None = None
    saved: _Name | None = None
    """A saved search. With a subject, it narrows that and its rival. Alone, its rival is another saved search."""
    measure: Literal["negative", "volume", "sarcasm"] = "negative"
    rival: _Name | None = None
    level: _Level | None = None
    window: _Duration = timedelta(hours=1)
    past: _Duration = timedelta(days=7)
    min_authors: Annotated[int, Field(gt=0)] = 10
    rise: Annotated[float, Field(ge=0, lt=1)] = 0.15
    factor: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 3
    launch_level: _Level | None = None
    urls: _Urls = ()

    @property
    def watched(self) -> str:
        return " in ".join(filter(None, (self.subject, self.saved and f"the search {self.saved}")))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.watched:
            raise ValueError('say what it watches, with subject = "NAME" or, for a saved search, saved = "NAME"')
        share = self.measure != "volume"
        if share and max(self.level or 0, self.launch_level or 0) > 1:
            raise ValueError(f"a level of {self.measure} is a share: write 40% as 0.4")
        idle = {"factor" if share else "rise": f'measure = "{self.measure}"'}
        if self.level:
            idle |= dict.fromkeys(("rival", "past", "rise", "factor", "launch_level"), "a level")
        elif self.rival:
            idle["past"] = "a rival"
        elif not 2 <= self.past / self.window <= _MOST_WINDOWS:
            raise ValueError(f"past ({in_words(self.past)}) should be 2 to {_MOST_WINDOWS:,} times as long as window")
        for field in sorted(idle.keys() & self.model_fields_set):
            raise ValueError(f"{field} has no effect with {idle[field]}; leave one of them out")
        return self


class AlertSettings(BaseModel):
    alerts: tuple[AlertRule, ...] = ()
    alert_urls: Annotated[_Urls, NoDecode] = ()
    report_urls: Annotated[_Urls, NoDecode] = ()
    """Where `threadtone report --send` sends."""
    alert_seconds: Annotated[float, Field(gt=0, le=86_400)] = 60

    @model_validator(mode="after")
    def _check_alerts(self) -> Self:
        names = [rule.name for rule in self.alerts]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two alerts are called {twice[0]}; give each a name of its own")
        return self
