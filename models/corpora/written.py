"""The project's own comment threads, written and labelled by a language model."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, Literal

from ...core.analysis import Passage
from ...core.errors import ThreadtoneError
from .examples import Example, Split, example_from
from .notation import analysis_from

FOLDER: Final = Path(__file__).parent / "comments"
Part = Literal["natural", "rich", "pairs"]


def split_of(key: str) -> Split:
    """A tenth each for dev and test. It depends on the key alone, so adding data moves nothing."""
    held_out: dict[int, Split] = {0: "dev", 1: "test"}
    return held_out.get(zlib.crc32(key.encode()) % 10, "train")


def written(part: Part, split: Split) -> Iterator[Example]:
    for path in sorted(FOLDER.glob(f"{part}-*.jsonl")):
        for thread in read_threads(path):
            if split_of(thread[0].passage.text) == split:
                yield from thread


def read_threads(path: Path) -> list[list[Example]]:
    """A line with no text opens a thread, and gives its title and language."""
    threads: list[list[Example]] = []
    header: dict[str, Any] = {}
    texts: dict[int, str] = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        try:
            row = json.loads(line) if line.strip() else None
            if row and "text" not in row:
                header, texts = row, {}
                threads.append([])
            elif row:
                passage = Passage(row["text"], texts[row["parent"]] if row.get("parent") else None, header["title"])
                threads[-1].append(example_from(passage, analysis_from(row, passage), header["language"]))
                texts[row["id"]] = passage.text
        except (ValueError, LookupError, TypeError) as error:
            raise ThreadtoneError(f"{path}, line {number}: {error!r}") from error
    return [thread for thread in threads if thread]
