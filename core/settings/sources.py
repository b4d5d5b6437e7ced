"""The settings of `collect` and of the platforms. docs/collecting.md explains each."""

import re
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator


def _address(scheme: str) -> Callable[[str], str]:
    def check(address: str) -> str:
        if not re.fullmatch(rf"{scheme}s?://[\w.:\[\]-]+(/[^\s?#]*)?", address.strip()):
            raise ValueError(f"should be an address that starts with {scheme}s://, with no password or query in it")
        return address.strip().rstrip("/")

    return check


def _key(secret: SecretStr) -> SecretStr:
    # An HTTP library would quote a key that it cannot send.
    if not re.fullmatch(r"[!-~]+", key := secret.get_secret_value().strip()):
        raise ValueError("should be ASCII with no spaces; paste it again")
    return SecretStr(key)


Http = Annotated[str, AfterValidator(_address("http"))]
Key = Annotated[SecretStr, AfterValidator(_key)] | None
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class SourceSettings(BaseModel):
    sources: list[str] = []
    collect_limit: Annotated[int, Field(gt=0, le=1_000)] = 30
    collect_publish: bool = False
    collect_thread_requests: Annotated[int, Field(gt=0)] = 500
    collect_requests_per_second: Annotated[float, Field(ge=0.001)] = 2.5
    collect_timeout_seconds: Seconds = 30
    collect_retry_seconds: Seconds = 1
    watch_seconds: Seconds = 300
    watch_days: Annotated[float, Field(gt=0, le=3_650)] = 3

    hackernews_url: Http = "https://hn.algolia.com/api/v1"
    hackernews_firebase_url: Http = "https://hacker-news.firebaseio.com/v0"
    bluesky_url: Http = "https://public.api.bsky.app"
    bluesky_jetstream_url: Annotated[str, AfterValidator(_address("ws"))] = "wss://jetstream1.us-east.bsky.network"
    bluesky_login_url: Http = "https://bsky.social"
    bluesky_handle: str | None = None
    bluesky_app_password: Key = None
    mastodon_url: Http = "https://mastodon.social"
    mastodon_token: Key = None
    reddit_url: Http = "https://oauth.reddit.com"
    reddit_login_url: Http = "https://www.reddit.com"
    reddit_client_id: Key = None
    reddit_client_secret: Key = None
    reddit_user_agent: Annotated[str, Field(pattern=r"^[!-~][ -~]{5,}[!-~]$")] | None = None
    youtube_url: Http = "https://www.googleapis.com/youtube/v3"
    youtube_key: Key = None
    youtube_daily_units: Annotated[int, Field(gt=0, le=10**9)] = 9_000

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if bool(self.bluesky_handle) != bool(self.bluesky_app_password):
            raise ValueError("bluesky_handle and bluesky_app_password go together")
        return self
