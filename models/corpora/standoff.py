"""Real comments from public corpora's training splits, with labels that a language model added.

The package holds only the labels, each with a hash of its comment. The comments come from their own corpora.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from ...core.analysis import Passage
from .examples import Example, Split, example_from
from .files import CorpusFiles
from .notation import analysis_from
from .opinions import diaasq, dmaste
from .subtext import fanchuan, goemotions, isarcasmeval, multipico
from .written import split_of

FOLDER: Final = Path(__file__).parent / "labels"
SOURCES: Final = {read.__name__: read for read in (diaasq, dmaste, fanchuan, goemotions, isarcasmeval, multipico)}


def key_of(passage: Passage) -> str:
    return hashlib.sha256(f"{passage.parent or ''}\0{passage.text}".encode()).hexdigest()[:12]


def relabelled(files: CorpusFiles, split: Split) -> Iterator[Example]:
    """Replies to one parent share a split."""
    for name, read in SOURCES.items():
        with (FOLDER / f"{name}.jsonl").open(encoding="utf-8") as lines:
            rows = {row["key"]: row for row in map(json.loads, lines)}
        for example in read(files, "train"):
            passage = example.passage
            if (row := rows.pop(key_of(passage), None)) and split_of(passage.parent or passage.text) == split:
                yield example_from(passage, analysis_from(row, passage), example.language)
