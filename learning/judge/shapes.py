"""The shape of an answer: the JSON schema that the judge is given, and the check of what comes back."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from ...core.analysis import Attitude, Emotion, Polarity

LONGEST_TOPIC: Final = 40

_LONGEST_ENUM: Final = 250
_ESCAPED: Final = re.compile(r'["\\\x00-\x1f]')
_FENCE: Final = re.compile(r"\A\s*```(?:json)?|```\s*\Z")


def advised(**limits: int) -> Any:
    """A limit that keeps a small model from running on. An answer that passes it is not wrong for that."""
    return Field(json_schema_extra={**limits})


Topic = Annotated[str, advised(maxLength=LONGEST_TOPIC)]
_Words = Annotated[str, advised(maxLength=200)]
_Flags = Annotated[list[Literal["subtext", "sarcasm", "metaphor", "exaggeration", "homophone"]], advised(maxItems=5)]


class RefusedError(Exception):
    """An answer cannot be used. The message never quotes it."""


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Stance(Shape):
    subject: str
    stance: Polarity
    praised: Annotated[list[Topic], advised(maxItems=5)]
    blamed: Annotated[list[Topic], advised(maxItems=5)]


class Opinion(Shape):
    expression: _Words
    target: _Words | None
    holder: _Words | None
    polarity: Polarity
    meant: Polarity
    about: _Words | None
    compared_to: _Words | None
    topic: Topic | None


class Full(Shape):
    opinions: Annotated[list[Opinion], advised(maxItems=30)]
    stances: list[Stance]
    intents: Annotated[list[Literal["request", "question", "problem"]], advised(maxItems=3)]
    flags: _Flags
    unsure: _Flags
    emotion: Emotion
    attitude: Attitude | None


class Join(Shape):
    n: int
    belongs_to: int


class Renaming(Shape):
    n: int
    name: Topic


class Proposals(Shape):
    names: Annotated[list[Join], advised(maxItems=60)]
    topics: Annotated[list[Renaming], advised(maxItems=25)]


STANCES: Final = TypeAdapter(list[Stance])


def schema_of(entries: Collection[str], subjects: Collection[str], *, full: bool) -> dict[str, Any]:
    """One required key for each comment, so that a server which enforces it can neither skip one nor add one."""
    entry = untitled(Full.model_json_schema() if full else STANCES.json_schema())
    parts = entry.pop("$defs")
    # OpenAI refuses a strict schema whose enum is long, or needs escapes. The answer is checked all the same.
    if 0 < len(subjects) <= _LONGEST_ENUM and not any(map(_ESCAPED.search, subjects)):
        parts["Stance"]["properties"]["subject"]["enum"] = list(subjects)
    (entry["properties"]["stances"] if full else entry)["maxItems"] = len(subjects)
    return exactly({key: {"$ref": "#/$defs/Entry"} for key in entries}) | {"$defs": parts | {"Entry": entry}}


def exactly(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def answer_in(completion: Any, entries: Collection[str]) -> dict[str, Any]:
    """The JSON object in a chat completion. One that names anything but `entries` may have obeyed a comment."""
    match completion:
        case {"choices": [{"finish_reason": "length"}, *_]}:
            raise RefusedError("the answer was cut short")
        case {"choices": [{"message": {"content": str(content)}}, *_]} if content.strip():
            try:
                answer = json.loads(_FENCE.sub("", content), object_pairs_hook=_once_each, strict=False)
            except (ValueError, RecursionError):
                answer = None
        case {"choices": [_, *_]}:
            raise RefusedError("the judge declined to answer")
        case _:
            raise RefusedError("the reply is no chat completion")
    if not isinstance(answer, dict):
        raise RefusedError("the answer is no JSON object")
    if answer.keys() - entries:
        raise RefusedError("the answer names a comment that was not asked about")
    return answer


def tokens_in(completion: Any) -> tuple[int, int]:
    """Those read and those written, if the server tells."""
    match completion:
        case {"usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}}:
            return (read, written) if 0 <= read < 2**31 and 0 <= written < 2**31 else (0, 0)
    return 0, 0


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise RefusedError("the answer gives one key twice")
    return found


def untitled(schema: Any) -> Any:
    """Titles only cost tokens."""
    if not isinstance(schema, dict):
        return schema
    return {key: untitled(value) for key, value in schema.items() if key != "title"}
