"""A server with OpenAI's chat API. The `openai` library retries, for as long as the server says."""

import json
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time
from typing import Any, Final

from ...core.errors import ThreadtoneError
from ...core.extras import need_extra
from ...core.settings.judge import JudgeSettings

_CONNECT_SECONDS: Final = 10
_DETAIL_LENGTH: Final = 300
_REMEDIES: Final = {
    401: "check THREADTONE_JUDGE_KEY",
    403: "check THREADTONE_JUDGE_KEY",
    404: "check THREADTONE_JUDGE_MODEL, and THREADTONE_JUDGE_URL, which mostly ends in /v1",
    429: "it wants fewer requests, or its quota is spent",
}
_OF_THIS_REQUEST: Final = (400, 413, 422)


@dataclass(frozen=True, slots=True)
class Failure:
    """What came in place of a completion."""

    reason: str
    detail: str = ""
    """The server's own words, which may quote a comment, and so stay out of logs."""
    rejected: bool = False
    """The server found fault with this request, and may take a smaller one."""
    billed: bool = False
    lasting: bool = False
    """No other request would fare better."""
    wait_seconds: float = 0


def failure_of(status: int, error: object, key: str | None = None, wait_seconds: float = 0) -> Failure:
    """`error` is what the reply has under that name."""
    said = error if isinstance(error, dict) else {}
    detail, field = (str(said.get(name) or "") for name in ("message", "param"))
    detail = detail.replace(key, "***") if key else detail
    reason = f"the server answered {status}" + (f": {_REMEDIES[status]}" if status in _REMEDIES else "")
    # A server that refuses a key tends to quote a part of it.
    detail = "" if status in (401, 403) else detail[:_DETAIL_LENGTH]
    rejected = status in _OF_THIS_REQUEST
    # OpenAI names the field that it finds fault with. These three are its and others' names for the comments.
    if rejected and field and not field.startswith(("messages", "prompt", "input")):
        return Failure(f"{reason}: check judge_options, and that the model takes JSON schemas", detail, lasting=True)
    lasting = status in _REMEDIES or wait_seconds > 0
    return Failure(reason, detail, rejected, lasting=lasting, wait_seconds=wait_seconds)


def check_configured(settings: JudgeSettings) -> None:
    if not (settings.judge_url and settings.judge_model):
        raise ThreadtoneError(
            "The judge is off. Set THREADTONE_JUDGE_URL to an OpenAI-style base URL, such as "
            "http://localhost:11434/v1, and THREADTONE_JUDGE_MODEL to a model there.\n"
            "A hosted service needs THREADTONE_JUDGE_KEY too."
        )
    need_extra("judge", "Calling a judge")


class Server:
    """It may be shared between threads."""

    def __init__(self, settings: JudgeSettings) -> None:
        check_configured(settings)
        from openai import Omit, OpenAI, Timeout

        self._key = settings.judge_key.get_secret_value() if settings.judge_key else None
        # Left to itself, the library would send this server the user's OPENAI_* key, organisation and project.
        self._client = OpenAI(
            base_url=settings.judge_url,
            api_key=self._key or "none",
            default_headers={"OpenAI-Organization": Omit(), "OpenAI-Project": Omit()},  # type: ignore[dict-item]
            max_retries=settings.judge_retries,
            timeout=Timeout(settings.judge_timeout, connect=min(_CONNECT_SECONDS, settings.judge_timeout)),
        )

    def __call__(self, body: dict[str, Any]) -> Any:
        """The completion as plain JSON, or a `Failure`."""
        from openai import APIConnectionError, APIStatusError, APITimeoutError

        create = self._client.chat.completions.with_raw_response.create
        try:
            return json.loads(create(model=body["model"], messages=body["messages"], extra_body=body).content)
        except APIStatusError as error:
            wait = _seconds(error.response.headers.get("retry-after", ""))
            return failure_of(error.status_code, error.body, self._key, wait)
        except APITimeoutError:
            return Failure("the server did not answer within judge_timeout", billed=True)
        except APIConnectionError:
            return Failure("the server cannot be reached: check THREADTONE_JUDGE_URL, and that it is up")
        except (ValueError, RecursionError):
            return Failure("the server's reply is not JSON: check THREADTONE_JUDGE_URL", billed=True)

    def close(self) -> None:
        self._client.close()


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time()
    return 0
