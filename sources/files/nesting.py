"""Nested records as flat rows: `{"user": {"id": 1}}` has a column `user.id`, and a list of replies holds more rows."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Final

from ...core.comments import Unreadable
from .cells import is_prose
from .columns import Layout, layout_for
from .options import FileOptions
from .paths import USUAL, column_key
from .rows import Note, Record, Row, Table
from .spool import Spool

_REPLY_LISTS: Final = frozenset({"replies", "children", "comments", "subcomments", "childcomments", "responses"})
_ROW_LISTS: Final = _REPLY_LISTS | {
    *("data", "items", "results", "rows", "records", "list", "hits"),
    *("posts", "reviews", "messages", "tweets", "hotcomments"),
    *("item", "entry", "row", "post", "thread", "comment", "review", "wpcomment"),
}
_POINTERS: Final = frozenset({"ts", *USUAL["id"], *USUAL["author"], *USUAL["created_at"]})
_LIKE_REPLIES: Final = re.compile("repl|comment|child|answer|response|回复|评论")
_INTO_LIST: Final = re.compile(r"([\w.]+)\[\*?\]\.(.+)")
_DIGIT: Final = re.compile(r"\d")
_DEEPEST_COLUMN: Final = 4
_SAMPLE, _SCANNED = 20, 10_000


def holds_rows(key: str) -> bool:
    return column_key(key.rpartition(".")[2]) in _ROW_LISTS


def within_list(path: str) -> str:
    """`comments[].body` is `body` to the rows of that list."""
    return into[2] if (into := _INTO_LIST.fullmatch(path)) else path


def unnested(table: Table, options: FileOptions, note: Note) -> Table:
    """Each row made flat, and then the rows inside it. A mere wrapper is left out, but those rows can see it."""
    for first in table:
        if isinstance(first, Unreadable) or {dict, list, Spool}.isdisjoint(map(type, first.record.values())):
            yield first
            continue
        stack = [iter([first])]
        while stack:
            if (row := next(stack[-1], None)) is None:
                stack.pop()
                continue
            _flatten(row)
            outer, wrapper, lists = _inside(row, options, note)
            if lists:
                row.has_rows = True
                stack.append(_rows_in([row.record.pop(key) for key in lists], first.source, outer, wrapper))
            if not lists or outer is row:
                yield row


def _inside(row: Row, options: FileOptions, note: Note) -> tuple[Row | None, Row | None, list[str]]:
    """What the rows inside this one answer, their wrapper, and the columns that list them."""
    flat = row.record
    lists = [key for key, value in flat.items() if type(value) in (list, Spool) and _are_records(value)]
    if not lists:
        return None, None, []
    listing = [key for key in lists if holds_rows(key) or len(flat) == 1]
    bare = Row(row.source, {key: flat[key] for key in flat if key not in listing}, is_json=True, wrapper=row.wrapper)
    layout = layout_for(bare, options)
    is_comment = _is_comment(layout, listing)
    if is_comment and layout.is_known and not layout.preset.posts:
        lists = [key for key in lists if _LIKE_REPLIES.search(key.lower())]
    unusual = [key for key in lists if key not in listing and _has_comments(key, row, options)]
    if not is_comment or any(_is_named_into(key, options) or key == layout.columns.get("text") for key in unusual):
        return (
            row.outer,
            row,
            [key for key in lists if key in listing or key in unusual] or _wordiest(row, lists, layout),
        )
    replies = [key for key in listing if not _REPLY_LISTS.isdisjoint(map(column_key, key.split(".")))]
    replies = [key for key in replies if layout.is_known or not _are_stubs(flat[key])]
    for key in unusual + [key for key in listing if key not in replies and _has_comments(key, row, options)]:
        if layout.preset.posts or _LIKE_REPLIES.search(key.lower()):
            replies.append(key)
        else:
            note(f"its rows have a list {key[:40]}, which is not read. If those are replies, rename it to replies.")
    if layout.preset.posts and not layout.is_known:
        replies = list(dict.fromkeys(replies + listing)) or _wordiest(row, lists, layout)
    return row, row if layout.preset.posts else row.wrapper, replies


def _is_comment(layout: Layout, lists: list[str]) -> bool:
    # An API's envelope has a `message` too, and `comments` may be a count.
    if column_key(layout.columns.get("text", "")) in ("message", "comments"):
        return "data" not in lists and ("id" in layout.columns or "author" in layout.columns)
    return layout.has_text


def _has_comments(key: str, row: Row, options: FileOptions) -> bool:
    """Pieces of a text, links and tags have words too, but no writer and no time."""
    shapes = {tuple(item): item for item in islice(row.record[key], _SCANNED) if isinstance(item, dict)}
    for item in _first_in(row, shapes.values()):
        layout = layout_for(item, options)
        is_alike = layout.columns.get("text") in row.record.keys() - {key}
        signs = len(layout.columns.keys() & {"id", "author", "created_at"}) + is_alike
        is_named = _is_named_into(key, options)
        if (layout.has_text or is_named) and signs >= (1 if is_named or _LIKE_REPLIES.search(key.lower()) else 2):
            return True
    return False


def _are_stubs(items: Iterable[Any]) -> bool:
    """Whether the list only points at replies that are rows of their own, as with their writer and time."""
    return all(isinstance(item, dict) and _POINTERS.issuperset(map(column_key, item)) for item in items)


def _is_named_into(key: str, options: FileOptions) -> bool:
    into = _INTO_LIST.fullmatch(options.columns.get("text", ""))
    return into is not None and into[1] == key


def _wordiest(row: Row, lists: list[str], layout: Layout) -> list[str]:
    """With no known name to go by, the rows are where the words are."""
    words = {key: sum(_prose_in(item.record.values()) for item in _first_in(row, row.record[key])) for key in lists}
    best = max(lists, key=words.__getitem__)
    return (
        [best]
        if words[best] > _prose_in(value for key, value in row.record.items() if key not in lists)
        and not layout.is_known
        else []
    )


def _prose_in(values: Iterable[Any]) -> int:
    return sum(
        _prose_in(_flat(each).values() if isinstance(each, dict) else each[:_SAMPLE])
        if isinstance(each, dict | list)
        else len(each[:200]) * is_prose(each)
        for each in values
        if isinstance(each, str | dict | list)
    )


def _first_in(row: Row, items: Iterable[Any]) -> Iterator[Row]:
    for item in islice(_rows_in([items], row.source, None, row), _SAMPLE):
        _flatten(item)
        yield item


def _rows_in(lists: list[Iterable[Any]], source: str, outer: Row | None, wrapper: Row | None) -> Iterator[Row]:
    items = (item if isinstance(item, dict) else {"value": item} for each in lists for item in each)
    return (Row(source, item, is_json=True, outer=outer, wrapper=wrapper) for item in items)


def _flatten(row: Row) -> None:
    # Reddit's API wraps each thing.
    is_wrapped = row.record.keys() == {"kind", "data"} and isinstance(row.record["data"], dict)
    row.nested = row.record["data"] if is_wrapped else row.record
    row.record = _flat({"items": row.nested} if _is_keyed(row.nested) else _by_rows(row.nested))


def _by_rows(record: Record) -> Record:
    """A data frame may be saved column by column, or as its names and its cells."""
    if record.keys() - {"index"} == {"columns", "data"} and all(isinstance(each, list) for each in record.values()):
        names = list(map(str, record["columns"]))
        return {
            "items": [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in record["data"]]
        }
    columns = []
    for column in record.values():
        is_numbered = isinstance(column, dict) and all(map(str.isdecimal, column))
        if not (is_numbered or isinstance(column, list | Spool)) or len(column) < 2:
            return record
        columns.append(column.values() if is_numbered else column)
    if len(columns) < 2 or len(set(map(len, columns))) > 1 or any(map(_are_records, columns)):
        return record
    return {"items": Spool(dict(zip(record, cells, strict=True)) for cells in zip(*columns, strict=True))}


def _flat(record: Record, prefix: str = "", depth: int = 1) -> Record:
    flat: Record = {}
    for key, value in record.items():
        if type(value) in (list, Spool) and _are_texts(key, value):
            flat[prefix + key] = (list if type(value) is list else Spool)({"text": text} for text in value)
        elif not isinstance(value, dict) or depth == _DEEPEST_COLUMN or key == "extra":
            flat[prefix + key] = value
        elif _is_keyed(value) and holds_rows(key):
            flat[prefix + key] = [item if "id" in item else item | {"id": id_} for id_, item in value.items()]
        else:
            flat |= _flat(value, f"{prefix}{key}.", depth + 1)
    return flat


def _is_keyed(record: Record) -> bool:
    """Whether it is a list in all but name, with each row under its id."""
    return bool(record) and all(isinstance(item, dict) and _DIGIT.search(key) for key, item in record.items())


def _are_texts(key: str, value: Iterable[Any]) -> bool:
    """Whether this is a list of comments that have nothing but their words."""
    return key.endswith("s") and holds_rows(key) and any(map(is_prose, islice(value, _SAMPLE)))


def _are_records(value: Iterable[Any]) -> bool:
    return any(isinstance(item, dict) for item in islice(value, _SAMPLE))
