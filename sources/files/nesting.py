"""Nested records as flat rows: `{"user": {"id": 1}}` has a column `user.id`, and a list of replies holds more rows."""

from collections.abc import Iterator
from typing import Any, Final

from ...core.comments import Unreadable
from .columns import Layout, column_key, layout_for
from .options import FileOptions
from .rows import Record, Row, Table

_REPLY_LISTS: Final = frozenset({"replies", "children", "comments", "subcomments", "childcomments", "responses"})
_ROW_LISTS: Final = _REPLY_LISTS | {
    *("data", "items", "results", "rows", "records", "list", "hits"),
    *("posts", "reviews", "messages", "tweets", "hotcomments"),
}
_DEEPEST_COLUMN: Final = 4


def holds_rows(key: str) -> bool:
    return column_key(key.rpartition(".")[2]) in _ROW_LISTS


def unnested(table: Table, options: FileOptions) -> Table:
    """Each row made flat, and then the rows inside it. A mere wrapper is left out, but may name their thread."""
    for first in table:
        if isinstance(first, Unreadable) or {dict, list}.isdisjoint(map(type, first.record.values())):
            yield first
            continue
        stack = [first]
        while stack:
            row = stack.pop()
            # Reddit's API wraps each thing.
            wrapped = row.record.keys() == {"kind", "data"} and isinstance(row.record["data"], dict)
            row.record = flat = dict(_columns(row.record["data"] if wrapped else row.record, "", 1))
            lists = [key for key, value in flat.items() if _are_records(value) and (holds_rows(key) or len(flat) == 1)]
            outer, thread = row.outer, row.thread
            if lists:
                bare = Row(row.source, {key: flat[key] for key in flat if key not in lists}, is_json=True)
                layout = layout_for(bare, options)
                if _is_comment(layout, lists):
                    outer, thread = row, {}
                    lists = [key for key in lists if not _REPLY_LISTS.isdisjoint(map(column_key, key.split(".")))]
                else:
                    thread = _thread_of(flat, layout) or thread
            inner = [item for key in lists for item in flat.pop(key)]
            if not inner or outer is row:
                yield row
            stack += [Row(first.source, item, is_json=True, outer=outer, thread=thread) for item in reversed(inner)]


def _is_comment(layout: Layout, lists: list[str]) -> bool:
    # An API's envelope has a `message` too, and `comments` may be a count.
    if column_key(layout.columns.get("text", "")) in ("message", "comments"):
        return "data" not in lists and ("id" in layout.columns or "author" in layout.columns)
    return layout.has_text


def _thread_of(wrapper: Record, layout: Layout) -> Record:
    stated = {name: wrapper[column] for name, column in layout.columns.items() if wrapper[column]}
    # With no title, an id or an address may be the request's. With neither, a title may be the export's.
    thread = stated.get("thread_id") or (stated.get("title") and (stated.get("id") or stated.get("url")))
    return {"thread_id": str(thread), "title": stated.get("title")} if thread else {}


def _columns(record: Record, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST_COLUMN and key != "extra":
            yield from _columns(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _are_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
