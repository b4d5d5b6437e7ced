"""What to tell the user of a table's columns. A flag is suggested only once it has worked on the first rows."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Final, TypeGuard

from ...core.comments import Comment
from ...core.errors import ThreadtoneError
from .cells import is_nothing, is_prose, joined_pieces
from .columns import EARLY, Findings, Layout, columns_of, layout_for
from .hints import LIKE_A_TEXT, NO_TEXT, SPREAD_LIST
from .identity import Ledger, Stored
from .nesting import within_list
from .options import FileOptions
from .paths import WRAPPER, column_key, is_expression, keys_of, located, quoted, value_at
from .records import Converter
from .rows import AFRESH, Note, Row
from .times import AmbiguousDateError

_TRIED: Final = 50
# One item of a list that was spread over columns.
_NUMBERED: Final = re.compile(r"[./]\d+(?:[./]|$)")
_MEANINGS: Final = {"created_at": "time", "thread_id": "thread", "parent_id": "parent"}


def aimed(options: FileOptions, rows: Sequence[Row]) -> FileOptions:
    """The options, with each --column that names nothing in the rows pointed into their list or at their wrapper."""
    columns = {}
    for field, path in options.columns.items():
        ways = (path, within_list(path), WRAPPER + path, f"wrapper | {path}", f"({path})") if path else ()
        columns[field] = next((way for way in ways if any(_has(row, way) for row in rows)), path)
    return options if columns == options.columns else replace(options, columns=columns)


def check_columns(path: Path, rows: Sequence[Row], options: FileOptions, found: Findings, note: Note) -> int:
    """Refuse a table when its first rows show that the columns are not understood. Returns a typical row's place."""
    layouts = [layout_for(row, options, found) for row in rows]
    # The rows inside a post are its comments, with or without a known text.
    are_comments = [
        not each.preset.posts and (each.has_text or (bool(row.outer) and not each.is_known))
        for row, each in zip(rows, layouts, strict=True)
    ]
    at = max(range(len(rows)), key=lambda at: (are_comments[at], layouts[at].has_text))
    layout, columns = layouts[at], f"Its columns are: {columns_of(rows[at])}."
    if layout.preset.posts:
        ids = [row.record[id_] for row in rows if (id_ := layout.columns.get("id")) in row.record]
        if ids and len(set(map(str, ids))) <= len(ids) / 2:
            advice = _text_flags(rows, layout.unread, options, found)
            note(
                f"is read as posts, but their ids repeat. {columns}"
                + (advice and f" For comments, add {advice}{AFRESH}.")
            )
        return at
    for field, name in options.columns.items():
        if name and not any(field in layout.columns for layout in layouts):
            is_broken = "[" in name and not is_expression(name)
            raise ThreadtoneError(
                f"{path} has no column {name}{', and that is not JMESPath' if is_broken else ''}. {columns}\n"
                "Give --column one of them."
            )
    if not layout.has_text and not layout.is_known:
        raise ThreadtoneError(f"{path} has no text column. {columns}\n{_remedy(rows, layouts, options, found)}")
    text = layout.columns.get("text", "")
    worded = [row for row in rows if row.record.get(text, "absent") not in ("", None)]
    if not worded:
        advice = _text_flags(rows, layout.unread, options, found)
        note(
            f"the column {text} is empty." + (advice and f" If the text is in another, name it with {advice}{AFRESH}.")
        )
    elif not layout.is_known and (advice := _text_flags(worded, layout.rivals, options, found)):
        note(f"the text is read from {text}. For another column, add {advice}{AFRESH}.")
    keys = {column_key(part) for row in rows for name in row.record for part in (name, name.partition(".")[0])}
    for name in options.keep:
        if name != "*" and column_key(name) not in keys:
            note(f"has no column {name} to keep. {columns}")
    return at


def suggest(
    doubts: Mapping[str, Sequence[str]], rows: Sequence[Row], options: FileOptions, found: Findings, note: Note
) -> None:
    for field, names in doubts.items():
        if field == "id" and "id" in layout_for(rows[-1], options, found).columns:
            for flags in filter(None, [_working_flags(field, names, rows, options, found)]):
                note(f"replies do not name their parents by the id that is read. To link them, add {flags}{AFRESH}.")
        elif field in ("thread_id", "parent_id", "title") and _is_given(field, rows, options, found):
            continue
        elif flags := _working_flags(field, names, rows, options, found):
            note(f"no {_MEANINGS.get(field, field)} is read, but a column may hold it. If so, add {flags}.")


def misplaced_texts(
    rows: Sequence[Row], layouts: Sequence[Layout], options: FileOptions, found: Findings
) -> dict[int, str]:
    """By each row's `id()`, why it is no comment: it has no text, but words in a column that rows with a text lack."""
    pairs = [(row, layout, layout.columns.get("text", "")) for row, layout in zip(rows, layouts, strict=True)]
    blank = [(row, layout, text) for row, layout, text in pairs if row.record.get(text, "absent") in ("", None)]
    blank = [each for each in blank if not each[1].preset.posts]
    if not blank or found.is_early or "text" in options.columns:
        return {}
    worded = [row for row, _, text in pairs if not is_nothing(row.record.get(text))]
    spare = [name for name in blank[0][1].unread if all(is_nothing(row.record.get(name)) for row in worded)]
    for name in _wordy([row for row, _, _ in blank], spare, words=3)[:1]:
        path = f"{quoted(blank[0][2])} || {quoted(name)}"
        lost = [row for row, _, _ in blank if not is_nothing(row.record.get(name))]
        if flag := _working_flags("text", [path], lost, options, found):
            return dict.fromkeys(
                map(id, lost), f"{blank[0][2]} is empty, but {name} has words; to read both, add {flag}"
            )
    return {}


def is_stored_early(rows: Sequence[Row], options: FileOptions, found: Findings, stored: Stored) -> bool:
    """Whether the database has these rows as the first release read them, and they would not be known again."""
    tried = rows[:_TRIED]
    try:
        pairs = zip(_trial(tried, options, EARLY), _trial(tried, options, found), strict=True)
        changed = {
            (early.platform, early.id): (early, now) for early, now in pairs if early and now and _changes(early, now)
        }
    except AmbiguousDateError:
        return False
    for platform in {platform for platform, _ in changed}:
        for row in stored(platform, [id_ for its_platform, id_ in changed if its_platform == platform]):
            early, now = changed[platform, row.id]
            # Another --timezone may have been given then, so the time counts only if nothing else tells.
            telling = {"text", "thread_id"} | ({"created_at"} if _changes(early, now) == {"created_at"} else set())
            if not row.deleted and all(getattr(row, name) == getattr(early, name) for name in telling):
                return True
    return False


def with_stored_ids(rows: Sequence[Row], options: FileOptions, found: Findings, stored: Stored) -> Findings:
    """Rows with no id keep the ones that were made for them, when a second reading names more columns."""
    named = [
        field for field in ("thread_id", "parent_id", "author", "created_at", "title") if options.columns.get(field)
    ]
    if not named or "id" in layout_for(rows[-1], options, found).columns:
        return found
    title = layout_for(rows[-1], options).columns.get("title")
    for unkeyed in (some for size in range(len(named) + 1) for some in combinations(named, size)):
        earlier = replace(found, unkeyed=unkeyed, headline=title if unkeyed and title in found.refused else None)
        with suppress(AmbiguousDateError):
            comments = list(filter(None, _trial(rows[:_TRIED], options, earlier)))
            known = list(stored(comments[0].platform, [comment.id for comment in comments])) if comments else []
            # Another file may have had a few of the same texts.
            if len(known) > len(comments) / 2:
                return earlier
    return found


def _changes(early: Comment, now: Comment) -> set[str]:
    """What would make the second pass for another comment."""
    names = ("platform", "id", "thread_id", "text", "created_at")
    return {name for name in names if getattr(early, name) not in (None, getattr(now, name))}


def _is_given(field: str, rows: Sequence[Row], options: FileOptions, found: Findings) -> bool:
    """A wrapper or an outer comment may give it with no column."""
    return any(
        getattr(comment, field, None)
        for comment in _trial(rows[:_TRIED], options, found)
        if comment and comment.thread_id != comment.id
    )


def _remedy(rows: Sequence[Row], layouts: Sequence[Layout], options: FileOptions, found: Findings) -> str:
    if not rows[0].is_json and any(name[:1].isdigit() and not is_prose(name) for name in rows[0].record):
        return "Those look like a comment's cells. Add a header row, with the name text above the comments' words."
    names = list(dict.fromkeys(name for layout in layouts for name in (*layout.unread, *layout.kept)))
    if spread := next(filter(SPREAD_LIST.fullmatch, names), None):
        return f"Its comments are spread over columns such as {spread}. Export it as JSON, or with one comment a row."
    if flags := _text_flags(rows, names, options, found):
        return f"Name it with {flags}." + ("" if rows[0].is_json else " If those are no names, add a header row.")
    return "None of them holds words in the first rows. Check that this is the file of comments."


def _text_flags(rows: Sequence[Row], names: Sequence[str], options: FileOptions, found: Findings) -> str:
    return _working_flags("text", _wordy(rows, names), rows, options, found)


def _wordy(rows: Sequence[Row], names: Sequence[str], words: int = 2) -> list[str]:
    """The columns with the most prose that does not repeat from row to row, best first."""
    amounts = {}
    for name in names[:1_000]:
        key = column_key(name)
        values = [value for row in rows[: 4 * _TRIED] if not is_nothing(value := row.record.get(name))]
        texts = [joined_pieces(value) if _has_runs(value) else value for value in values]
        is_likely = bool(LIKE_A_TEXT.search(key))
        prose = {str(text)[:300] for text in texts if is_prose(text, 1 if is_likely else words)}
        if len(prose) > len(values) / 3 and (is_likely or not NO_TEXT.search(key)) and not _NUMBERED.search(name):
            amounts[name] = sum(map(len, prose)) * (3 if is_likely and not NO_TEXT.search(key) else 1)
    best = sorted(amounts, key=lambda name: -amounts[name])
    return [name for name in best if amounts[name] > amounts[best[0]] / 2]


def _has_runs(value: object) -> TypeGuard[list[object]]:
    """A list of bare texts may be as many comments."""
    return isinstance(value, list) and any(isinstance(piece, dict) for piece in value)


def _working_flags(field: str, paths: Sequence[str], rows: Sequence[Row], options: FileOptions, found: Findings) -> str:
    flags = []
    for path in paths[:3]:
        tried = [row for row in rows if _has(row, path)][:_TRIED]
        try:
            comments = _trial(tried, replace(options, columns={**options.columns, field: path}), found)
            works = sum(comment is not None and getattr(comment, field) not in (None, "") for comment in comments)
        except AmbiguousDateError:
            # With the flag, the file is refused with the two readings to choose from.
            works = len(tried)
        if works > len(tried) / 2:
            flags.append(f"--column {shlex.quote(f'{field}={path}')}")
    return " or ".join(flags)


def _trial(rows: Sequence[Row], options: FileOptions, found: Findings) -> Iterator[Comment | None]:
    """Convert copies of the rows, and leave no trace."""
    copies = {id(row): copy(row) for row in rows}
    with closing(Ledger()) as ledger:
        converter = Converter(options, ledger, lambda _: None)
        converter.learn(rows, found)
        for row in copies.values():
            row.outer = copies.get(id(row.outer), row.outer)
            try:
                yield converter.convert(row, layout_for(row, options, found))
            except AmbiguousDateError:
                raise
            except ThreadtoneError:
                yield None


def _has(row: Row, path: str) -> bool:
    names = tuple(row.record)
    try:
        way = located(path, names, keys_of(names), tuple(row.wrapper.record) if row.wrapper else ())
        return bool(way) and not is_nothing(value := value_at(row, way or "")) and value != []
    except ThreadtoneError:
        return False
