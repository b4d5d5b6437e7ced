"""A user's own subtext corpus: a CSV file with a `text` column, and a column of 1, 0 and -1 for each task."""

import csv
from pathlib import Path
from typing import Final, get_args

from ...core.analysis import FLAGS, Passage
from ...core.errors import ThreadtoneError
from .examples import Example, Split, one_of
from .written import split_of

_CLASSES: Final = {"1": "present", "0": "unsure", "-1": "absent"}
"""The tags of the SASICM paper."""


def user_csv(path: Path, split: Split) -> list[Example]:
    """A row with no `split` gets one from its text, so equal texts stay together."""
    line = 1
    try:
        with path.open(encoding="utf-8-sig", newline="") as lines:
            table, rows = csv.DictReader(lines, restval="", strict=True), []
            columns = table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
            if "text" not in columns or not set(FLAGS) & set(columns):
                raise ValueError(f"it needs the column text and one of {', '.join(FLAGS)}, but has {columns}")
            for row in table:
                line = table.line_num
                rows.append(_row(row))
    except OSError as error:
        raise ThreadtoneError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeError, csv.Error) as error:
        raise ThreadtoneError(f"{path} is not CSV in UTF-8: {error}.") from error
    except ValueError as error:
        raise ThreadtoneError(f"{path}, line {line}: {error}.") from error
    for flag in FLAGS:
        if {example.labels.get(flag) for _, example in rows} - {None} == {one_of(flag, _CLASSES[tag]) for tag in "01"}:
            raise ThreadtoneError(f"{path} has only 0 and 1 under {flag}. Write -1 for absent: 0 means unsure.")
    return [example for part, example in rows if part == split]


def _row(row: dict[str, str]) -> tuple[str, Example]:
    if None in row:
        raise ValueError("it has more cells than the header. Put a text that holds commas in double quotes")
    labels = {}
    for flag in FLAGS:
        if tag := row.get(flag, "").strip().removesuffix(".0"):
            if tag not in _CLASSES:
                raise ValueError(f"{flag} is {tag!r}. Write 1 for present, -1 for absent, 0 for unsure, or nothing")
            labels[flag] = one_of(flag, _CLASSES[tag])
    if (split := row.get("split", "").strip() or split_of(row["text"])) not in get_args(Split):
        raise ValueError(f"split is {split!r}. Write train, dev or test")
    passage = Passage(row["text"], row.get("parent") or None, row.get("title") or None)
    return split, Example(passage, labels=labels, language=row.get("language") or None)
