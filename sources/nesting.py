"""Nested records as flat rows: `{"user": {"id": 1}}` has a column `user.id`, and a list of replies holds more rows."""

from collections.abc import Iterator
from typing import Any, Final

from ..core.comments import Unreadable
from .columns import is_text_column
from .rows import Record, Row, Table

_REPLY_LISTS: Final = frozenset({"replies", "children", "comments", "sub_comments"})
_ROW_LISTS: Final = _REPLY_LISTS | {"data", "items", "results", "rows", "records", "posts", "hits", "hotcomments"}
_DEEPEST_COLUMN: Final = 4


def holds_rows(key: str) -> bool:
    return key.rpartition(".")[2].lower() in _ROW_LISTS


def unnested(table: Table) -> Table:
    """Each row made flat, and then the rows inside it. A wrapper that holds nothing but rows is left out."""
    for first in table:
        if isinstance(first, Unreadable) or {dict, list}.isdisjoint(map(type, first.record.values())):
            yield first
            continue
        stack = [first]
        while stack:
            row = stack.pop()
            lists = _flatten(row)
            if not lists or any(map(is_text_column, row.record)):
                yield row
                outer: Row | None = row
            else:
                outer = row.outer
            stack += [Row(first.source, item, is_json=True, outer=outer) for item in reversed(lists)]


def _flatten(row: Row) -> list[Record]:
    """Make `row` flat, and take out of it the records that are rows of their own."""
    # Reddit's API wraps each thing.
    wrapped = row.record.keys() == {"kind", "data"} and isinstance(row.record["data"], dict)
    row.record = flat = dict(_columns(row.record["data"] if wrapped else row.record, "", 1))
    lists = [key for key, value in flat.items() if _are_records(value)]
    if lists and any(map(is_text_column, flat)):
        lists = [key for key in lists if key.rpartition(".")[2].lower() in _REPLY_LISTS]
    elif len(flat) > 1:
        lists = [key for key in lists if holds_rows(key)]
    return [item for key in lists for item in flat.pop(key)]


def _columns(record: Record, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST_COLUMN and key != "extra":
            yield from _columns(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
