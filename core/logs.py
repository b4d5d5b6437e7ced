"""Logs as JSON Lines, with no secret and no comment's text in them."""

import json
import logging
import sys
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Final

from .errors import ThreadtoneError

_LOGGER: Final = logging.getLogger("threadtone.worker")
_REPEAT_SECONDS: Final = 10


def log(event: str, level: int = logging.INFO, *, error: BaseException | None = None, **fields: object) -> None:
    """Pass counts and positions. Of an error that is not ours, only the kind and the place are kept."""
    fields |= _described(error) if error else {}
    _LOGGER.log(level, "%s %s", event, json.dumps(fields), extra={"entry": {"event": event, **fields}})


def log_as_json() -> None:
    """Send this process's logs to standard error. The clients log messages' values below the level of a warning."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    handler.addFilter(_without_repeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # It warns of each pause of 0.1 s, which is usual beside a model.
    logging.getLogger("kafka.net.selector").setLevel(logging.ERROR)
    _LOGGER.setLevel(logging.INFO)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = getattr(record, "entry", None) or {"event": "library", "logger": record.name, **_foreign(record)}
        return json.dumps({"time": time, "level": record.levelname.lower(), **entry})


def _without_repeats() -> Callable[[logging.LogRecord], bool]:
    """While a broker is down, its clients each complain many times a second."""
    due: dict[tuple[str, int], float] = {}

    def is_due(record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.name.startswith(("kafka", "aiokafka")) and record.created < due.get(place, 0):
            return False
        due[place] = record.created + _REPEAT_SECONDS
        return True

    return is_due


def _foreign(record: logging.LogRecord) -> dict[str, object]:
    """A library's own words. An object that it passed may hold a message, so only its kind is shown."""
    arguments = record.args if isinstance(record.args, tuple) else ()
    plain = tuple(each if isinstance(each, str | int | float) else type(each).__name__ for each in arguments)
    try:
        message = str(record.msg) % plain
    except (TypeError, ValueError):
        message = str(record.msg)
    error = record.exc_info and record.exc_info[1]
    return {"message": message.partition("\n")[0], **(_described(error) if error else {})}


def _described(error: BaseException) -> dict[str, object]:
    if isinstance(error, ThreadtoneError):
        return {"error": type(error).__name__, "reason": str(error)}
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return {"error": type(error).__name__, "stack": [f"{frame.filename}:{frame.lineno}" for frame in frames]}
