"""Finding a value in a row, by a column's name or by a JMESPath. Names match whatever their case and punctuation."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Final

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from ...core.errors import ThreadtoneError
from .cells import is_nothing, read_flag
from .presets import USUAL_NAMES
from .rows import Row

WRAPPER: Final = "wrapper."
Names = tuple[str, ...]

_NOISE: Final = re.compile(r"[\W_]+")
_SYNTAX: Final = re.compile(r"""[\[(|'"`{&!=]""")
# As in WordPress's content.rendered, or MongoDB's created.$date.
_BOXED: Final = re.compile(r"(.+)\.(?:label|value|rendered|text|simpleText|runs|\$t|\$date|\$oid)")


@lru_cache(maxsize=4_096)
def column_key(name: str) -> str:
    """`Created At`, `created_at` and `createdAt` share a key."""
    return _NOISE.sub("", unicodedata.normalize("NFKC", name[:200]).casefold()) or name[:200]


USUAL: Final = {field: [column_key(name) for name in names.split()] for field, names in USUAL_NAMES.items()}
_SURE_TEXTS: Final = frozenset(USUAL["text"]) - {"comments", "message"}
_SIGNS: Final = frozenset(USUAL["id"] + USUAL["author"] + USUAL["created_at"])


def plain_keys(names: Names) -> dict[str, str]:
    return {column_key(name): name for name in reversed(names)}


@lru_cache(maxsize=256)
def keys_of(names: Names) -> Mapping[str, str]:
    """Each column by its key, and by its short name too if the comment lies in an object such as `node`."""
    boxed = {column_key(box[1]): name for name in reversed(names) if (box := _BOXED.fullmatch(name))}
    keys = boxed | plain_keys(names)
    if keys.keys().isdisjoint(_SURE_TEXTS) and "message" not in keys:
        for name in sorted(names, key=lambda name: name.count(".")):
            prefix, dot, last = name.rpartition(".")
            if dot and column_key(last) in _SURE_TEXTS:
                inner = {column_key(each[len(prefix) :]): each for each in names if each.startswith(prefix + dot)}
                if not _SIGNS.isdisjoint(inner):
                    return keys | inner
    return keys


def located(path: str, names: Names, keys: Mapping[str, str], wrapper: Names = ()) -> str | None:
    """What `value_at` finds `path` by, in rows with these columns. None if they cannot have it."""
    if path in names:
        return path
    if _SYNTAX.search(path) and (expression := _compiled(path)):
        fields = set(_fields_in(expression.parsed))
        roots = {column_key(name.partition(".")[0]) for name in names} | ({"wrapper"} if wrapper else set())
        if not fields or not fields.isdisjoint(roots.union(keys)):
            return path
    if path.startswith(WRAPPER) and wrapper:
        inner = located(path.removeprefix(WRAPPER), wrapper, keys_of(wrapper))
        return path if path.startswith(2 * WRAPPER) else inner and WRAPPER + inner
    is_deeper = "." in path and any(path.startswith(f"{name}.") and name.count(".") > 2 for name in names)
    return keys.get(column_key(path)) or (path if is_deeper and _compiled(path) else None)


def columns_in(path: str, names: Names, keys: Mapping[str, str]) -> list[str]:
    """The row's columns that `path` reads."""
    expression = path not in names and _compiled(path)
    return [keys[key] for key in _fields_in(expression.parsed) if key in keys] if expression else [path]


def value_at(row: Row, path: str) -> Any:
    if path in row.record:
        return row.record[path]
    if row.wrapper and path.startswith(WRAPPER) and (name := path.removeprefix(WRAPPER)) in row.wrapper.record:
        return row.wrapper.record[name]
    try:
        return expression.search(_Scope(row)) if (expression := _compiled(path)) else None
    except (JMESPathError, TypeError) as error:
        raise ThreadtoneError(f"{path} does not fit this row: {str(error)[:200]}") from None


def holds(row: Row, condition: str) -> bool:
    """A table writes false as a word. A row of the wrong types does not meet the condition."""
    try:
        value = value_at(row, condition)
    except ThreadtoneError:
        return False
    return bool(value) and not is_nothing(value) and read_flag(value) is not False


def quoted(name: str) -> str:
    """A column as JMESPath names it."""
    return name if name.isidentifier() and name.isascii() else json.dumps(name, ensure_ascii=False)


def is_expression(path: str) -> bool:
    return _compiled(path) is not None


class _Scope:
    """A row as JMESPath sees it: its flat columns, its nested fields, and `wrapper`."""

    def __init__(self, row: Row) -> None:
        self._row = row

    def get(self, name: str) -> Any:
        row = self._row
        if name in row.record:
            return row.record[name]
        if row.nested and name in row.nested:
            return row.nested[name]
        if name == "wrapper":
            return row.wrapper and _Scope(row.wrapper)
        return row.record.get(keys_of(tuple(row.record)).get(column_key(name), ""))


@lru_cache(maxsize=1_024)
def _compiled(path: str) -> ParsedResult | None:
    try:
        return jmespath.compile(path)
    except (JMESPathError, RecursionError):
        return None


def _fields_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node["type"] == "field":
            yield column_key(node["value"])
        for child in node["children"]:
            yield from _fields_in(child)
