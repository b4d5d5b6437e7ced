"""The settings of the judge. docs/judge.md explains each."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from .sources import Http, Key, Seconds


class JudgeSettings(BaseModel):
    judge_url: Http | None = None
    judge_model: Annotated[str, Field(pattern=r"^[^\x00]{1,150}$")] | None = None
    judge_key: Key = None
    judge_options: dict[str, Any] = {}
    """Further fields of each request, such as `temperature`."""
    judge_batch: Annotated[int, Field(gt=0, le=100)] = 20
    judge_concurrency: Annotated[int, Field(gt=0, le=64)] = 4
    judge_timeout: Seconds = 300
    judge_retries: Annotated[int, Field(ge=0, le=20)] = 3
    judge_daily_budget: Annotated[int, Field(ge=0)] = 500
    judge_alert_seconds: Seconds = 120
