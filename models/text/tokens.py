"""Texts to subword tokens, each knowing the word that it stands for."""

import hashlib
import re
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, normalizers

from ...core.errors import ModelError
from .cleaning import Cleaned, clean

MAX_WORD_TOKENS: Final = 24
_REMEMBERED_CHUNKS, _LONGEST_REMEMBERED = 200_000, 40

# A chunk is a run of text with the white space before it. \x1c to \x1f are controls, though Python calls them spaces.
_CHUNK = re.compile(r"[^\S\x1c-\x1f]*[\S\x1c-\x1f]+")
_LINK = re.compile(r"https?://[!-~]+")
_NONE: Final = -1
_LOADED: Final[dict[bytes, Tokenizer]] = {}

Ints = NDArray[np.int32]


class Tokens(NamedTuple):
    ids: Ints
    firsts: Ints
    """For each word, the index of the token whose vector stands for it."""
    starts: Ints
    ends: Ints
    """For each word, its place in the text."""


def shared_tokenizer(file: Path) -> Tokenizer:
    """Equal files give one object, which nobody may change: a multilingual vocabulary takes hundreds of megabytes."""
    digest = hashlib.sha256(file.read_bytes()).digest()
    if digest not in _LOADED:
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        if tokenizer.token_to_id("A") is None and tokenizer.normalizer:
            # Chinese BERT has no capitals in its vocabulary, yet does not fold them, so "RTX" would be unknown.
            tokenizer.normalizer = normalizers.Sequence([tokenizer.normalizer, normalizers.Lowercase()])
        _LOADED[digest] = tokenizer
    return _LOADED[digest]


class WordTokenizer:
    """Tokenises each distinct chunk once. No encoder's tokenizer joins words across a space."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = shared_tokenizer(file)
        if not (marks := self._tokenizer.encode("").ids):
            raise ModelError(f"{file} marks neither end of a text, so its model is no encoder. Name one such as BERT.")
        self.opening, self.closing = marks[0], marks[-1]
        masks = (self._tokenizer.token_to_id(name) for name in ("[MASK]", "<mask>"))
        self.blank = next((token for token in masks if token is not None), self.closing)
        """What training puts in place of a token that it hides."""
        self._known: dict[str, bytes] = {}

    @property
    def size(self) -> int:
        return self._tokenizer.get_vocab_size()

    def __call__(self, texts: Sequence[str], done: dict[str, Tokens] | None = None) -> list[Tokens]:
        """Texts in `done` are taken from there, and the others are added to it."""
        done = {} if done is None else done
        new = [text for text in dict.fromkeys(texts) if text not in done]
        done.update(zip(new, self._tokenise(new), strict=True))
        return [done[text] for text in texts]

    def _tokenise(self, texts: Sequence[str]) -> list[Tokens]:
        chunked = [_CHUNK.findall(text.rstrip()) for text in texts]
        known, distinct = self._known, set(chain.from_iterable(chunked))
        tables = dict(zip(distinct, map(known.get, distinct, repeat(b"")), strict=True))
        new = [chunk for chunk, table in tables.items() if not table]
        cleaned = [_clean_chunk(chunk.lstrip()) for chunk in new]
        encodings = self._tokenizer.encode_batch([f" {each.text}" for each in cleaned], add_special_tokens=False)
        if len(known) > _REMEMBERED_CHUNKS:
            known.clear()
        for chunk, view, encoding in zip(new, cleaned, encodings, strict=True):
            tables[chunk] = self._table(chunk, view, encoding)
            if len(chunk) <= _LONGEST_REMEMBERED:
                known[chunk] = tables[chunk]
        return _split([b"".join(map(tables.__getitem__, chunks)) for chunks in chunked])

    def _table(self, chunk: str, view: Cleaned, encoding: Encoding) -> bytes:
        """Rows of (token, its word's start, its word's end, how far the text moves on), as 32-bit integers."""
        lead, ids = len(chunk) - len(chunk.lstrip()), encoding.ids
        words = _words(view, [start - 1 for start, _ in encoding.offsets]) if ids else []
        rows = [self.closing, _NONE, _NONE, 0] if words and "\n" in chunk[:lead] else []
        for (first, start, end), following in zip(words, [*words[1:], [len(ids)]], strict=False):
            rows += (ids[first], lead + start, lead + end, 0)
            for token in ids[first + 1 : min(following[0], first + MAX_WORD_TOKENS)]:
                rows += (token, _NONE, _NONE, 0)
        rows = rows or [_NONE, _NONE, _NONE, 0]
        rows[-1] = len(chunk)
        return array("i", rows).tobytes()


def _clean_chunk(chunk: str) -> Cleaned:
    # An address would cost dozens of tokens, and say nothing.
    if _LINK.fullmatch(chunk):
        return Cleaned("link", [0] * 4, [len(chunk)] * 4)
    return clean(chunk)


def _words(view: Cleaned, token_starts: list[int]) -> list[list[int]]:
    """Each word's first token and its place in the original. Words that share a token or a grapheme become one."""
    words: list[list[int]] = []
    previous_end = 0
    for start, end in view.words():
        token = max(0, bisect_right(token_starts, start) - 1)
        if words and (token_starts[token] < previous_end or view.starts[start] < words[-1][2] or token == words[-1][0]):
            words[-1][2] = view.ends[end - 1]
        else:
            words.append([token, view.starts[start], view.ends[end - 1]])
        previous_end = end
    return words


def _split(tables: Sequence[bytes]) -> list[Tokens]:
    """Each text's rows as its tokens. All are done at once, since a call to numpy costs more than a short text."""
    ids, starts, ends, steps = np.frombuffer(b"".join(tables), dtype=np.int32).reshape(-1, 4).T
    rows = np.array([0, *map(len, tables)]).cumsum() // (4 * ids.itemsize)
    present, is_word = ids != _NONE, starts != _NONE
    # Before each row: the characters, the tokens and the words of all the texts so far.
    passed, tokens, words = (np.pad(each.cumsum(dtype=np.int32), (1, 0)) for each in (steps, present, is_word))
    at = is_word.nonzero()[0]
    first_rows = np.repeat(rows[:-1], np.diff(words[rows]))
    offsets = passed[at] - passed[first_rows]
    ids, firsts, starts, ends = ids[present], tokens[at] - tokens[first_rows], starts[at] + offsets, ends[at] + offsets
    bounds = zip(pairwise(tokens[rows].tolist()), pairwise(words[rows].tolist()), strict=True)
    return [Tokens(ids[low:high], firsts[a:b], starts[a:b], ends[a:b]) for (low, high), (a, b) in bounds]
