"""SQLite's index of words: the table `word_index`, which has each word's places in each block of 4,096 comments.

FTS5 keeps an erased text's words in its pages until it merges them all. Here a change rewrites the few rows that had
them, at a cost that does not grow with the database. A row starts with a page of zeros, so all else lies in overflow
pages. SQLite zeroes those when it frees them, and never moves them, which is how other cells leave copies behind.
"""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import groupby
from operator import and_, or_
from typing import Final

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, column, func, select, table

from ...core.search import Search, Term
from ...core.words import plain_words
from .sql import among
from .tables import comments

Texts = Iterable[Row[int, str, str | None]]
"""The `pk`, `text` and `words` of some comments, in the order of `pk`."""

# A place is 32 bits: the comment's number in its block, and the word's in the comment, which wraps after a million.
_BLOCK, _WORD_BITS, _PLACE = 4_096, 20, np.dtype("<u4")
# A block has a row for each group of first letters, and within that for each group of second letters.
_FIRSTS, _SECONDS = 16, 4
_BLOCKS_AT_ONCE: Final = 32

# `places` has those of each of the `words` in turn, and `ends` says at which byte each word's end.
_INDEX = table("word_index", *map(column, ("id", "words", "ends", "places")))
_ROWS = select(_INDEX).where(among(_INDEX.c.id, "ids"))
_REPLACE: Final = "REPLACE INTO word_index VALUES (?, zeroblob((SELECT * FROM pragma_page_size)), ?, ?, ?)"


def add(connection: Connection, texts: Texts) -> None:
    _change(connection, texts, bytes.__add__)


def remove(connection: Connection, texts: Texts) -> None:
    def without(stored: bytes, gone: bytes) -> bytes:
        places, others = (np.frombuffer(each, _PLACE) for each in (stored, gone))
        return places[~_are_in(places, others)].tobytes()

    _change(connection, texts, without)


def fitting(connection: Connection, search: Search) -> NDArray[np.bool_]:
    """By `pk`, whether a comment has the wanted words and no unwanted one. If none are wanted, a tombstone fits too."""
    size = 1 + (connection.scalar(select(func.max(comments.c.pk))) or 0)

    def any_of(terms: Iterable[Term]) -> NDArray[np.bool_]:
        return reduce(or_, (_having(connection, term, size) for term in terms), np.zeros(size, bool))

    return reduce(and_, map(any_of, search.wanted), ~any_of(search.unwanted))


def _change(connection: Connection, texts: Texts, combine: Callable[[bytes, bytes], bytes]) -> None:
    for block, rows in groupby(texts, lambda row: row.pk // _BLOCK):
        places = defaultdict(list)
        for pk, text, words in rows:
            start = pk % _BLOCK << _WORD_BITS
            for number, word in enumerate((words or plain_words(text)).split(" ")):
                places[word].append(start + number % 2**_WORD_BITS)
        changed = defaultdict(list)
        for word in filter(None, places):
            changed[_id(block, word)].append(word)
        stored = {id_: _unpacked(*fields) for id_, *fields in connection.execute(_ROWS, {"ids": changed})}
        for id_, group in changed.items():
            row = stored.setdefault(id_, {})
            for word in group:
                row[word] = combine(row.get(word, b""), struct.pack(f"<{len(places[word])}I", *places[word]))
        if stored:
            connection.exec_driver_sql(_REPLACE, [(id_, *_packed(row)) for id_, row in stored.items()])


def _having(connection: Connection, term: Term, size: int) -> NDArray[np.bool_]:
    found, blocks = np.zeros(size, bool), range(size // _BLOCK + 1)
    for first in blocks[::_BLOCKS_AT_ONCE]:
        some = blocks[first : first + _BLOCKS_AT_ONCE]
        starts = _places(connection, some, term.words[-1], term.is_prefix)
        for word in term.words[-2::-1]:
            if starts.size:
                starts = starts[_are_in(starts - 1, _places(connection, some, word, False))] - 1
        pks = starts >> _WORD_BITS
        # Outside a snapshot, a writer may have added some since.
        found[pks[pks < size]] = True
    return found


def _places(connection: Connection, blocks: Sequence[int], word: str, is_prefix: bool) -> NDArray[np.int64]:
    """With the whole `pk` in place of the number in the block."""
    seconds = map(chr, range(_SECONDS)) if is_prefix and len(word) == 1 else [""]
    ids = [_id(block, word + second) for second in seconds for block in blocks]
    sought = f" {word}" if is_prefix else f" {word} "
    found = [np.empty(0, np.int64)]
    for id_, words, ends, places in connection.execute(_ROWS.where(func.instr(_INDEX.c.words, sought)), {"ids": ids}):
        # The words are sorted, so those with a prefix lie together.
        first = words.count(" ", 0, words.index(sought))
        start, end = np.frombuffer(ends, _PLACE)[[first, first + words.count(sought)]]
        block = np.int64(id_ // (_FIRSTS * _SECONDS) * _BLOCK << _WORD_BITS)
        found.append(np.frombuffer(places[start:end], _PLACE) + block)
    return np.concatenate(found)


def _id(block: int, word: str) -> int:
    first, second = ord(word[0]), ord(word[1:2] or "\0")
    return (block * _FIRSTS + first % _FIRSTS) * _SECONDS + (first // _FIRSTS + second) % _SECONDS


def _packed(row: dict[str, bytes]) -> tuple[str, bytes, bytes]:
    words = sorted(filter(row.get, row))
    places = list(map(row.__getitem__, words))
    return f" {' '.join(words)} ", np.cumsum([0, *map(len, places)], dtype=_PLACE).tobytes(), b"".join(places)


def _unpacked(words: str, ends: bytes, places: bytes) -> dict[str, bytes]:
    at = np.frombuffer(ends, _PLACE).tolist()
    return {word: places[start:end] for word, start, end in zip(words[1:].split(" "), at, at[1:], strict=False)}


def _are_in(places: NDArray[np.integer], others: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Several times faster than `np.isin`, since both are nearly in order."""
    others = np.sort(others, kind="stable")
    return (
        others.take(others.searchsorted(places), mode="clip") == places if others.size else np.zeros(len(places), bool)
    )
