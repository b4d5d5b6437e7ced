"""From a message's bytes to a comment: decode, filter, map."""

import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Final

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from ..core.comments import Comment
from ..core.errors import ThreadtoneError
from ..core.messages import VERSION
from ..core.settings.streams import StreamSettings
from ..sources.files.jsonl import parse_record
from ..sources.files.reader import own_comment

Decode = Callable[[bytes], Any]
ToComment = Callable[[Any], Comment | None]
"""None passes over a message that is rightly no comment, such as a like."""

_FRAME: Final = 5
_MAPPABLE: Final = (*(field.name for field in fields(Comment)), "format")


class MappingError(ThreadtoneError):
    """A mapped message is no comment. It may still say which one it is a copy of, whose deletion must erase it."""

    def __init__(self, reason: str, mapped: Mapping[str, object]) -> None:
        super().__init__(reason)
        plain = {name: str(value) for name, value in mapped.items() if isinstance(value, str | int)}
        self.platform, self.id, self.thread_id = map(plain.get, ("platform", "id", "thread_id"))
        self.of_post = (plain["title"],) if plain.get("title") else ()


@dataclass(frozen=True, slots=True)
class MessageReader:
    decode: Decode
    to_comment: ToComment

    def __call__(self, value: bytes | None) -> Comment | None:
        """Raises ThreadtoneError, and nothing else, with the reason why `value` is no comment."""
        if not value:
            raise ThreadtoneError('the message is null or empty; a deletion is {"id": ..., "deleted": true}')
        try:
            comment = self.to_comment(self.decode(value))
        except ThreadtoneError:
            raise
        except Exception as error:  # The user's functions may raise anything.
            raise ThreadtoneError(f"{type(error).__name__}: {error}") from None
        if comment is not None and not isinstance(comment, Comment):
            raise ThreadtoneError(f"the function returned {type(comment).__name__}; return a Comment or None")
        return comment


def message_reader(
    settings: StreamSettings, to_comment: ToComment | None = None, decode: Decode | None = None
) -> MessageReader:
    """The functions that are given, and in place of the others what the settings say."""
    if decode is None:
        decode = _imported(settings.kafka_decoder) if settings.kafka_decoder else _from_json
    return MessageReader(decode, to_comment or _mapper(settings))


def _from_json(value: bytes) -> Any:
    # Confluent's serializers put a zero and the schema's id before the content. No JSON starts with a zero.
    if value[0] == 0 and len(value) > _FRAME:
        schema, value = int.from_bytes(value[1:_FRAME]), value[_FRAME:]
        if not value.lstrip().startswith((b"{", b"[")):
            raise ThreadtoneError(
                f"it has Confluent's frame, with schema {schema}, and no JSON inside; "
                "for Avro or Protobuf, name a function with kafka_decoder"
            )
    return parse_record(value.decode(errors="surrogateescape"))


def _mapper(settings: StreamSettings) -> ToComment:
    mapping = settings.kafka_mapping
    if unknown := sorted(mapping.keys() - {*_MAPPABLE}):
        raise ThreadtoneError(f"kafka_mapping names {', '.join(unknown)}. The fields are: {', '.join(_MAPPABLE)}.")
    if mapping and not {"id", "text"} <= mapping.keys():
        raise ThreadtoneError('kafka_mapping needs both id and text, such as text = "payload.body".')
    paths = {name: _compiled(f"kafka_mapping.{name}", path) for name, path in mapping.items()}
    wanted = _compiled("kafka_filter", settings.kafka_filter) if settings.kafka_filter else None

    def to_comment(record: Any) -> Comment | None:
        if not isinstance(record, Mapping):
            raise ThreadtoneError(f"the decoder returned {type(record).__name__}; return a dictionary")
        if wanted and not wanted.search(record):
            return None
        if paths:
            mapped = {name: path.search(record) for name, path in paths.items()}
            try:
                return own_comment(mapped)
            except ThreadtoneError as error:
                raise MappingError(str(error), mapped) from None
        if record.get("version") not in (None, VERSION):
            raise ThreadtoneError(f"version: this release reads only {VERSION}; upgrade threadtone, then replay")
        return own_comment(record)

    return to_comment


def _compiled(setting: str, expression: str) -> ParsedResult:
    try:
        return jmespath.compile(expression)
    except JMESPathError as error:
        raise ThreadtoneError(
            f"{setting} is not JMESPath. {error}\n"
            "Write a path like payload.body, a key with dashes in \"double quotes\", and a constant in 'single' ones."
        ) from None


def _imported(name: str) -> Decode:
    module, _, function = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        decode = getattr(importlib.import_module(module), function)
        if not callable(decode):
            raise TypeError("it is no function")
    except Exception as error:
        raise ThreadtoneError(
            f"Cannot load the decoder {name}: {error}.\n"
            "Write kafka_decoder as MODULE:FUNCTION, of a module that is installed or in the working folder."
        ) from None
    return decode
