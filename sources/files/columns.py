"""Which column holds which field."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Final

from ...core.errors import ThreadtoneError
from ...core.settings.files import Preset
from .cells import is_nothing, is_prose
from .options import FIELDS, FileOptions
from .paths import USUAL, Names, column_key, columns_in, holds, is_expression, keys_of, located, plain_keys
from .presets import COMMENT_MARKS, POST_TEXTS, presets_with
from .rows import Row

_NO_PRESET, _POSTS, _OWN = "usual names", "posts", "threadtone's own shape"
_GENERAL: Final = {
    _NO_PRESET: Preset(marks=("text",), skip_texts=re.compile(r"RT @\w+: ")),
    _POSTS: Preset(marks=("title",), posts=True),
    _OWN: Preset(marks=("id", "text"), columns={name: (name,) for name in FIELDS}, ids="sound"),
}
_COLUMNS_LISTED: Final = 40
_POST_TEXTS: Final = [column_key(name) for name in POST_TEXTS.split()]
_TEXTS: Final = frozenset([*USUAL["text"], *_POST_TEXTS]) - {"comments"}
# Beside a review with no words, these hold the seller's answer or the product's description.
_ANSWERS: Final = frozenset({"replytext", "回复内容", *_POST_TEXTS})
_COMMENT_MARKS: Final = frozenset(map(column_key, COMMENT_MARKS.split()))
_KNOWN: Final = _TEXTS.union(*USUAL.values())


@dataclass(frozen=True, slots=True, eq=False)
class Findings:
    """What a table's values show, which its names do not."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For the fields that no known name gives, or gives less well."""
    refused: frozenset[str] = frozenset()
    """Columns that do not hold what their names say."""
    notices: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
    """The columns, and their values, that mark a system message or a repost."""
    markup: str | None = None
    unkeyed: tuple[str, ...] = ()
    """Fields that were not read when the rows were first stored, and so are no part of the ids made for them."""
    headline: str | None = None
    """A column that was read as the title then, and so is a part of those ids."""
    is_early: bool = False
    """The database has the table as the first release read it, and reading it better would store it twice."""


NOTHING_FOUND: Final = Findings()
EARLY: Final = Findings(is_early=True)


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    name: str
    preset: Preset
    columns: Mapping[str, str]
    """Each field's column as the file spells it, or its JMESPath."""
    kept: Names
    unread: Names
    rivals: Names
    """Other columns that could be the text."""
    comment_marks: Names = ()
    """In a table that has the columns of posts too, those that make a row a comment."""

    @property
    def is_own(self) -> bool:
        return self.name == _OWN

    @property
    def is_known(self) -> bool:
        return self.name not in _GENERAL

    @property
    def has_text(self) -> bool:
        return "text" in self.columns or self.preset.posts or self.is_own


def count_known(names: Iterable[str], options: FileOptions) -> int:
    """How many of these names mean something, as a header's would."""
    keys = set(map(column_key, names))
    named = [*options.columns.values(), *(mark for preset in options.presets.values() for mark in preset.marks)]
    return len(keys & _KNOWN) + len(keys.intersection(map(column_key, named)))


def columns_of(row: Row) -> str:
    """For a message."""
    names = [name[:40] for name in row.record]
    return ", ".join(names[:_COLUMNS_LISTED]) + (" and more" if len(names) > _COLUMNS_LISTED else "")


def layout_for(row: Row, options: FileOptions, found: Findings = NOTHING_FOUND) -> Layout:
    record = row.record
    layout = _chosen(row, tuple(record), options, found)
    if layout.comment_marks and all(is_nothing(record[name]) for name in layout.comment_marks):
        return _chosen(row, tuple(name for name in record if name not in layout.comment_marks), options, found)
    # Batches that were joined under different headers each leave the other's columns empty.
    if layout.rivals and record.get(layout.columns["text"]) in ("", None) and not found.is_early:
        others = (record[name] for name in layout.rivals if column_key(name) not in _ANSWERS)
        if any(is_prose(value, words=1) for value in others):
            filled = tuple(name for name in record if not is_nothing(record[name]))
            return _layout(layout.name, filled, tuple(row.wrapper.record) if row.wrapper else (), options, found)
    return layout


def _chosen(row: Row, names: Names, options: FileOptions, found: Findings) -> Layout:
    *conditional, last = _layouts(names, tuple(row.wrapper.record) if row.wrapper else (), row.is_json, options, found)
    for layout in conditional:
        if holds(row, layout.preset.when or ""):
            return layout
    return last


@lru_cache(maxsize=8)
def all_presets(options: FileOptions) -> dict[str, Preset]:
    presets = presets_with(options.presets)
    for name, preset in presets.items():
        paths = [path for paths in preset.columns.values() for path in paths if "[" in path or "|" in path]
        for condition in filter(None, (preset.when, preset.skip, *paths)):
            if not is_expression(condition):
                raise ThreadtoneError(f"In the preset {name}, {condition} is not JMESPath. See https://jmespath.org.")
    return presets


@lru_cache(maxsize=256)
def _layouts(names: Names, wrapper: Names, is_json: bool, options: FileOptions, found: Findings) -> list[Layout]:
    """Those that these columns allow. All but the last have a condition."""
    keys = _keys(names, found)
    text = _named(names, wrapper, keys, options).get("text")
    marks = {name for key, name in keys.items() if key in _COMMENT_MARKS or (name == text and key not in _TEXTS)}
    layouts, mixed = [], set[str]()
    for name, preset in _fitting(names, wrapper, is_json, bool(text), options, found):
        own_texts = {keys.get(column_key(path)) for path in preset.columns.get("text", ())}
        if preset.posts and (mixed := mixed or marks - own_texts):
            continue
        layouts.append(replace(_layout(name, names, wrapper, options, found), comment_marks=tuple(mixed)))
        if not preset.when:
            break
    return layouts


def _fitting(
    names: Names, wrapper: Names, is_json: bool, has_text: bool, options: FileOptions, found: Findings
) -> Iterator[tuple[str, Preset]]:
    keys = _keys(names, found)
    present = {*keys, *(f"wrapper{key}" for key in keys_of(wrapper))}
    is_ours = is_json and {"id", "text"} <= plain_keys(names).keys()
    is_surely_ours = is_ours and not {"platform", "thread_id", "parent_id"}.isdisjoint(names)
    for name, preset in all_presets(options).items():
        if not present.issuperset(map(column_key, preset.marks)):
            continue
        is_too_new = (found.is_early or is_surely_ours) and not preset.early and name not in options.presets
        # Our own shape may carry Reddit's fields along.
        is_carried = is_ours and preset.early and not {"body", "selftext"}.isdisjoint(preset.marks)
        if not is_too_new and not is_carried:
            yield name, preset
    has_text = has_text or not keys.keys().isdisjoint(set(USUAL["text"]) - {"comments"})
    if is_ours or (is_json and "id" in keys and keys.keys() & {"deleted", "removed"} and not has_text):
        yield _OWN, _GENERAL[_OWN]
    is_titled = _first(USUAL["title"], keys) and _first(USUAL["thread_id"] + USUAL["id"], keys)
    # An unknown column may be a comment's text, and the title that of its thread.
    if is_titled and not has_text and (_first(_POST_TEXTS, keys) or keys.keys() <= _KNOWN):
        yield _POSTS, _GENERAL[_POSTS]
    yield _NO_PRESET, _GENERAL[_NO_PRESET]


@lru_cache(maxsize=256)
def _layout(name: str, names: Names, wrapper: Names, options: FileOptions, found: Findings) -> Layout:
    preset, keys = _GENERAL.get(name) or all_presets(options)[name], _keys(names, found)
    chosen = _named(names, wrapper, keys, options)
    if preset.posts:
        # The flags describe the comments, and a file of posts beside them has other columns.
        chosen = {field: path for field, path in chosen.items() if path}
    taken = {*chosen.values(), *found.refused, *(keys.get(column_key(each)) for each in preset.keep)}
    free = {key: column for key, column in keys.items() if column not in taken}
    columns: dict[str, str | None] = {}
    for each in FIELDS:
        stated = preset.columns.get(each, ())
        if stated == ("",) or (each == "platform" and stated and name != _OWN and options.platform):
            continue
        paths = (path for path in (located(path, names, keys, wrapper) for path in stated) if path not in taken)
        guess = None if preset.posts and each in ("thread_id", "parent_id") else found.columns.get(each)
        guess = guess and located(guess, names, keys, wrapper)
        columns[each] = guess or next(filter(None, paths), None) or _first(_usual(each, preset, keys), free)
    columns |= chosen
    if preset.posts and not columns.get("id"):
        columns["id"] = columns.get("thread_id")

    mapped = {field: path for field, path in columns.items() if path}
    used = {column for path in mapped.values() for column in columns_in(path, names, keys)}
    is_open = "text" in mapped and "text" not in chosen and not preset.posts and name != _OWN
    rivals = [each for each in names if is_open and each not in used and _is_text(each)]
    kept = [each for each in names if _is_kept(each, [*options.keep, *preset.keep], is_mapped=each in used)]
    unread = [each for each in names if each not in kept and each not in used]
    return Layout(name, preset, mapped, tuple(kept), tuple(unread), tuple(rivals))


def _keys(names: Names, found: Findings) -> Mapping[str, str]:
    return plain_keys(names) if found.is_early else keys_of(names)


def _named(names: Names, wrapper: Names, keys: Mapping[str, str], options: FileOptions) -> dict[str, str | None]:
    return {field: located(path, names, keys, wrapper) if path else None for field, path in options.columns.items()}


def _usual(field: str, preset: Preset, keys: Mapping[str, str]) -> list[str]:
    if field == "text" and preset.posts:
        return _POST_TEXTS + [key for key in USUAL[field] if key != "comments"]
    # The four that have no usual names are such common words that only a file with our others means them as we do.
    return USUAL[field] or ([field] if {"id", "text"} <= keys.keys() else [])


def _first(wanted: Iterable[str], keys: Mapping[str, str]) -> str | None:
    return next((keys[key] for key in wanted if key in keys), None)


def _is_text(name: str) -> bool:
    return (key := column_key(name.partition(" (")[0])) in _TEXTS or key == "comments"


def _is_kept(name: str, keep: Iterable[str], is_mapped: bool) -> bool:
    keys = (column_key(name), column_key(name.partition(".")[0]))
    return any(not is_mapped if wanted == "*" else column_key(wanted) in keys for wanted in keep)
