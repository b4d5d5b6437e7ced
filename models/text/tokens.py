"""Texts to subword tokens, each knowing the word that it stands for."""

import re
from collections.abc import Sequence
from itertools import chain, filterfalse
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ModelError
from .cleaning import Cleaned, clean
from .ragged import Indices, bounds_of, lengths_of, ranges, slices
from .subwords import read_subwords

MAX_WORD_TOKENS: Final = 24
_REMEMBERED_BYTES, _ENTRY_BYTES, _ROW_BYTES = 20_000_000, 150, 16

# A chunk is a run of text with the white space before it. \x1c to \x1f are controls, though Python calls them spaces.
_CHUNK = re.compile(r"[^\S\x1c-\x1f]*[\S\x1c-\x1f]+")
# BERT also parts Chinese characters from each other, and a word from the marks after it. Such chunks recur far more.
_LONE = r"\u4e00-\u9fff，。！？、"
# An atomic group, since Python 3.11.2 mismatches a possessive repeat of a group.
_BERT_CHUNK = re.compile(
    rf"""[^\S\x1c-\x1f]*+(?=.)(?:
      [A-Za-z]++(?=[.,!?):;"]*+(?![\S\x1c-\x1f]))
    | (?>(?:[^\s{_LONE}]++|[\x1c-\x1f]|[{_LONE}](?![{_LONE}]))*)[{_LONE}]?
    )""",
    re.VERBOSE,
)
_LINK = re.compile(r"https?://[!-~]+")
_NONE: Final = -1

Ints = NDArray[np.int32]


class Tokens(NamedTuple):
    ids: Ints
    firsts: Ints
    """For each word, the index of the token whose vector stands for it."""
    starts: Ints
    ends: Ints
    """For each word, its place in the text."""


class WordTokenizer:
    """Tokenises each distinct chunk once. No encoder's tokenizer joins words across a space."""

    def __init__(self, file: Path) -> None:
        self._subwords = read_subwords(file)
        if not (marks := self._subwords.marks):
            raise ModelError(f"{file} marks neither end of a text, so its model is no encoder. Name one such as BERT.")
        self.opening, self.closing = marks[0], marks[-1]
        masks = map(self._subwords.id_of, ("[MASK]", "<mask>"))
        self.blank = next((token for token in masks if token is not None), self.closing)
        """What training puts in place of a token that it hides."""
        self._chunks_of = (_BERT_CHUNK if self._subwords.is_berts else _CHUNK).findall
        self._known: dict[str, bytes] = {}
        self._known_bytes = 0

    @property
    def size(self) -> int:
        return self._subwords.size

    def __call__(self, texts: Sequence[str], done: dict[str, Tokens] | None = None) -> list[Tokens]:
        """Texts in `done` are taken from there, and the others are added to it."""
        done = {} if done is None else done
        new = [text for text in dict.fromkeys(texts) if text not in done]
        if new:
            done.update(zip(new, self._tokenise(new), strict=True))
        return [done[text] for text in texts]

    def _tokenise(self, texts: Sequence[str]) -> list[Tokens]:
        chunked = [self._chunks_of(text.rstrip()) for text in texts]
        known = self._known
        if new := list(dict.fromkeys(filterfalse(known.__contains__, chain.from_iterable(chunked)))):
            tables = self._tables(new)
            known.update(zip(new, tables, strict=True))
            self._known_bytes += sum(map(len, chain(new, tables))) + _ENTRY_BYTES * len(new)
        if self._known_bytes > _REMEMBERED_BYTES:
            # Not emptied, since another thread may be reading it.
            self._known, self._known_bytes = {}, 0
        return _split([b"".join(map(known.__getitem__, chunks)) for chunks in chunked])

    def _tables(self, chunks: Sequence[str]) -> list[bytes]:
        """For each, rows of (token, its word's start, its word's end, how far the text moves on) as 32-bit integers."""
        bodies = list(map(str.lstrip, chunks))
        # An address would cost dozens of tokens, and say nothing.
        shown = ["link" if "://" in body and _LINK.fullmatch(body) else body for body in bodies]
        sizes, body_sizes, shown_sizes = map(lengths_of, (chunks, bodies, shown))
        ids, words = self._words(clean(shown))
        origins = bounds_of(shown_sizes + 1)[:-1] + 1 - (sizes - body_sizes)

        rows = np.full((words.sizes.sum(), 4), _NONE, np.int32)
        rows[:, 0], rows[:, 3] = ids[ranges(words.firsts, words.sizes)], 0
        first_rows = bounds_of(words.sizes)
        rows[first_rows[:-1], 1] = words.starts - origins[words.owners]
        rows[first_rows[:-1], 2] = words.ends + (body_sizes - shown_sizes - origins)[words.owners]

        # One more row stands for a line break before a chunk, or carries the step of a chunk that has no words.
        bounds = first_rows[words.owners.searchsorted(np.arange(len(chunks) + 1))]
        is_empty = np.diff(bounds) == 0
        has_extra = is_empty | ["\n" in chunk and "\n" in chunk.removesuffix(chunk.lstrip()) for chunk in chunks]
        extras = [(_NONE if empty else self.closing, _NONE, _NONE, 0) for empty in is_empty[has_extra].tolist()]
        rows = np.insert(rows, bounds[:-1][has_extra], np.reshape(extras, (-1, 4)), axis=0)
        bounds += bounds_of(has_extra)
        rows[bounds[1:] - 1, 3] = sizes
        return list(map(rows.tobytes().__getitem__, slices(_ROW_BYTES * bounds)))

    def _words(self, view: Cleaned) -> tuple[Ints, "_Words"]:
        """The tokens of cleaned chunks, and their words. Words that share a token or a grapheme become one."""
        texts = view.text.replace("\n", "\n ").split("\n")[1:]
        (ids, offsets, counts), places = self._subwords(texts), bounds_of(lengths_of(texts))[:-1]
        token_starts = offsets + np.repeat(places, counts)

        starts, ends = view.words()
        owners, bounds = places.searchsorted(starts, "right") - 1, bounds_of(counts)
        starts, ends, owners = (each[counts[owners] > 0] for each in (starts, ends, owners))
        tokens = np.maximum(token_starts.searchsorted(starts, "right") - 1, bounds[owners])
        apart = np.ones(len(starts) + 1, np.bool_)
        apart[1:-1] = (owners[1:] != owners[:-1]) | (
            (token_starts[tokens[1:]] >= ends[:-1])
            & (view.starts[starts[1:]] >= view.ends[ends[:-1] - 1])
            & (tokens[1:] != tokens[:-1])
        )
        owners, tokens, starts, ends = owners[apart[:-1]], tokens[apart[:-1]], starts[apart[:-1]], ends[apart[1:]]
        stops = np.minimum(np.append(tokens, len(ids))[1:], bounds[owners + 1])
        sizes = np.minimum(stops - tokens, MAX_WORD_TOKENS)
        return ids, _Words(owners, tokens, sizes, view.starts[starts], view.ends[ends - 1])


class _Words(NamedTuple):
    """For each: its chunk, its first token, how many tokens it keeps, and its place in the text before cleaning."""

    owners: Indices
    firsts: Indices
    sizes: Indices
    starts: Indices
    ends: Indices


def _split(tables: Sequence[bytes]) -> list[Tokens]:
    """Each text's rows as its tokens."""
    ids, starts, ends, steps = np.frombuffer(b"".join(tables), dtype=np.int32).reshape(-1, 4).T
    rows = bounds_of(lengths_of(tables)) // _ROW_BYTES
    present, is_word = ids != _NONE, starts != _NONE
    # Before each row: the characters, the tokens and the words of all the texts so far.
    passed, tokens, words = map(bounds_of, (steps, present, is_word))
    at = is_word.nonzero()[0]
    first_rows = np.repeat(rows[:-1], np.diff(words[rows]))
    offsets = passed[at] - passed[first_rows]
    columns = tokens[at] - tokens[first_rows], starts[at] + offsets, ends[at] + offsets
    of_words = slices(words[rows])
    by_word = (map(column.astype(np.int32).__getitem__, of_words) for column in columns)
    return list(map(Tokens, map(ids[present].__getitem__, slices(tokens[rows])), *by_word))
