"""Requests and answers as JSON Lines, in the shape of OpenAI's Batch API."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from ...core.comments import storable
from ...core.errors import ThreadtoneError
from ...core.whole_files import whole_file
from ...storage.db.database import Database
from ...storage.judging.ledger import drop_requests
from .questions import Question
from .server import Failure, failure_of


def request_line(question: Question) -> dict[str, Any]:
    return {"custom_id": question.id, "method": "POST", "url": "/v1/chat/completions", "body": question.body}


def write_requests(db: Database, path: Path, questions: Iterable[Question]) -> None:
    """With no question, `path` is left as it is. If the file is not written, its comments are free again."""
    if (first := next(rest := iter(questions), None)) is None:
        return
    ids = [first.id]
    try:
        with whole_file(path) as file:
            for question in chain([first], rest):
                ids.append(question.id)
                file.write(json.dumps(request_line(question), ensure_ascii=False).encode() + b"\n")
    except BaseException as error:
        with db.write() as connection:
            drop_requests(connection, ids)
        if isinstance(error, OSError):
            raise ThreadtoneError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
        raise


def reply_from(record: Mapping[str, Any]) -> tuple[str, Any]:
    """A line's request, and its chat completion or `Failure`."""
    match record:
        case {"custom_id": str(id_), "response": {"status_code": int(status), **rest}} if status != 200:
            body = rest.get("body")
            reply: Any = failure_of(status, body.get("error") if isinstance(body, dict) else None)
        case {"custom_id": str(id_), "response": {"body": body}}:
            reply = body
        case {"custom_id": str(id_), "error": error} if error:
            reply = Failure("the batch reports an error")
        case {"custom_id": str(), "method": _}:
            raise ThreadtoneError("this is a request; name the file of answers that the batch gave")
        case _:
            raise ThreadtoneError("not an answer of a batch, which has custom_id, and response with a body")
    return storable(id_), reply
