"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from .cells import is_nothing
from .options import FIELDS, FileOptions
from .presets import COMMENT_MARKS, POST_TEXTS, PRESETS, USUAL_NAMES, Preset
from .rows import Row

_NO_PRESET: Final = Preset("usual names", "")
_POSTS: Final = Preset("posts", "", posts=True)
_OWN: Final = Preset("threadtone's own shape", "", columns={name: name for name in FIELDS})
_NOISE: Final = re.compile(r"[\W_]+")
_COLUMNS_LISTED: Final = 40


@lru_cache(maxsize=4_096)
def column_key(name: str) -> str:
    """`Created At`, `created_at` and `createdAt` share a key."""
    return _NOISE.sub("", unicodedata.normalize("NFKC", name[:200]).casefold()) or name[:200]


def _keys(names: str) -> list[str]:
    return [column_key(name) for name in names.split()]


_USUAL: Final = {name: _keys(names) for name, names in USUAL_NAMES.items()}
_POST_TEXTS: Final = _keys(POST_TEXTS)
_TEXTS: Final = frozenset(
    [*_USUAL["text"], *_POST_TEXTS, *(key for preset in PRESETS for key in _keys(preset.columns.get("text", "")))]
) - {"comments"}
_COMMENT_MARKS: Final = frozenset(_keys(COMMENT_MARKS))
_KNOWN: Final = _TEXTS.union(*_USUAL.values())
_MARKS: Final = [(frozenset(_keys(preset.marks)), preset) for preset in PRESETS]


@dataclass(frozen=True, slots=True)
class Layout:
    preset: Preset
    columns: Mapping[str, str]
    """Each field's column, as the file spells it."""
    kept: tuple[str, ...]
    unread: tuple[str, ...]
    rivals: tuple[str, ...]
    """Other columns that could be the text."""
    comment_marks: tuple[str, ...]
    """In a table that has the columns of posts too, those that make a row a comment."""

    @property
    def is_own(self) -> bool:
        return self.preset is _OWN

    @property
    def has_text(self) -> bool:
        return "text" in self.columns or self.preset.posts or self.is_own


def count_known(names: Iterable[str], options: FileOptions) -> int:
    """How many of these names mean something, as a header's would."""
    keys = set(map(column_key, names))
    return len(keys & _KNOWN) + len(keys.intersection(map(column_key, options.columns.values())))


def columns_of(row: Row) -> str:
    """For a message."""
    names = [name[:40] for name in row.record]
    return ", ".join(names[:_COLUMNS_LISTED]) + (" and more" if len(names) > _COLUMNS_LISTED else "")


def layout_for(row: Row, options: FileOptions) -> Layout:
    flags = (row.is_json, tuple(options.columns.items()), tuple(options.keep))
    layout = _layout(tuple(row.record), *flags)
    if layout.comment_marks and all(is_nothing(row.record[name]) for name in layout.comment_marks):
        return _layout(tuple(name for name in row.record if name not in layout.comment_marks), *flags)
    return layout


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...], is_json: bool, named: tuple[tuple[str, str], ...], keep: tuple[str, ...]) -> Layout:
    by_key = {column_key(name): name for name in reversed(names)}
    chosen = {field: name if name in names else by_key.get(column_key(name)) for field, name in named}
    named_text = chosen.get("text")
    preset = _preset(by_key, is_json, has_text=bool(named_text), posts_too=True)
    marks = [
        name for key, name in by_key.items() if key in _COMMENT_MARKS or (name == named_text and key not in _TEXTS)
    ]
    if not preset.posts:
        marks = []
    elif marks:
        preset = _preset(by_key, is_json, has_text=bool(named_text), posts_too=False)
    else:
        # The flags describe the comments, and a file of posts beside them has other columns.
        chosen = {field: name for field, name in chosen.items() if name}
    free = {key: name for key, name in by_key.items() if name not in chosen.values()}
    columns = {field: _first(_candidates(field, preset, by_key), free) for field in FIELDS} | chosen
    if preset.posts and not columns["id"]:
        columns["id"] = columns["thread_id"]

    text = columns["text"]
    is_guess = text and "text" not in chosen and "text" not in preset.columns and preset is _NO_PRESET
    rivals = [name for name in names if is_guess and name != text and column_key(name.partition(" (")[0]) in _TEXTS]
    mapped = {field: name for field, name in columns.items() if name}
    kept = [name for name in names if _is_kept(name, keep, is_mapped=name in mapped.values())]
    unread = [name for name in names if name not in kept and name not in mapped.values()]
    return Layout(preset, mapped, tuple(kept), tuple(unread), tuple(rivals), tuple(marks))


def _preset(by_key: Mapping[str, str], is_json: bool, has_text: bool, posts_too: bool) -> Preset:
    keys = by_key.keys()
    for marks, preset in _MARKS:
        # Our own shape may carry Reddit's fields along.
        is_carried = is_json and {"id", "text"} <= keys and marks & {"body", "selftext"}
        if marks <= keys and not is_carried and (posts_too or not preset.posts):
            return preset
    has_text = has_text or not keys.isdisjoint(set(_USUAL["text"]) - {"comments"})
    if is_json and "id" in keys and ("text" in keys or (keys & {"deleted", "removed"} and not has_text)):
        return _OWN
    is_titled = _first(_USUAL["title"], by_key) and _first(_USUAL["thread_id"] + _USUAL["id"], by_key)
    # An unknown column may be a comment's text, and the title that of its thread.
    if posts_too and is_titled and not has_text and (_first(_POST_TEXTS, by_key) or keys <= _KNOWN):
        return _POSTS
    return _NO_PRESET


def _candidates(field: str, preset: Preset, by_key: Mapping[str, str]) -> list[str]:
    if preset.columns.get(field) == "":
        return []
    usual = _USUAL[field]
    if field == "text" and preset.posts:
        usual = _POST_TEXTS + [key for key in usual if key != "comments"]
    # These four are such common words that only a file with our other names means them as we do.
    elif not usual and {"id", "text"} <= by_key.keys():
        usual = [field]
    return _keys(preset.columns.get(field, "")) + usual


def _first(keys: Iterable[str], by_key: Mapping[str, str]) -> str | None:
    return next((by_key[key] for key in keys if key in by_key), None)


def _is_kept(name: str, keep: Iterable[str], is_mapped: bool) -> bool:
    keys = (column_key(name), column_key(name.partition(".")[0]))
    return any(not is_mapped if wanted == "*" else column_key(wanted) in keys for wanted in keep)
