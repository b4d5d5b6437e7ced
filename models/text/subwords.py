"""An encoder's own tokenizer, from its `tokenizer.json`."""

import hashlib
import json
from collections.abc import Sequence
from itertools import chain, compress
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers

from .ragged import Indices, lengths_of

_LOADED: Final[dict[bytes, "Subwords"]] = {}


class Encoded(NamedTuple):
    """The tokens of several texts, end to end."""

    ids: NDArray[np.int32]
    starts: Indices
    """Each token's, in its own text."""
    counts: Indices
    """Of each text's tokens."""


class Subwords:
    def __init__(self, content: dict[str, Any]) -> None:
        self._tokenizer = Tokenizer.from_str(json.dumps(content))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        if self.id_of("A") is None and self._tokenizer.normalizer:
            # Chinese BERT has no capitals in its vocabulary, yet does not fold them, so "RTX" would be unknown.
            self._tokenizer.normalizer = normalizers.Sequence([self._tokenizer.normalizer, normalizers.Lowercase()])
        self.marks: list[int] = self._tokenizer.encode("").ids
        """The tokens that are put around a text."""
        normalizer, pre_tokenizer = content["normalizer"] or {}, content["pre_tokenizer"] or {}
        self.is_berts = bool(
            normalizer.get("handle_chinese_chars")
            and pre_tokenizer.get("type") == "BertPreTokenizer"
            and _adds_only_marks(content)
        )
        """Whether each Chinese character and each punctuation mark is sure to be tokenised alone."""
        self.size: int = self._tokenizer.get_vocab_size()

    def id_of(self, token: str) -> int | None:
        return self._tokenizer.token_to_id(token)

    def __call__(self, texts: Sequence[str]) -> Encoded:
        return _encoded(self._tokenizer, texts)


class LeanUnigram(Subwords):
    """Gives the same tokens from a vocabulary of only the pieces that occur in the texts of each call.

    The library's tree of all 250,000 multilingual pieces takes 280 MB, and a few odd comments in any feed need it.
    """

    def __init__(self, content: dict[str, Any]) -> None:
        model, self._added = content["model"], {each["content"]: each["id"] for each in content["added_tokens"]}
        pieces, self._unknown = list(map(itemgetter(0), model["vocab"])), model["unk_id"]
        self._scores = np.fromiter(map(itemgetter(1), model["vocab"]), np.float64)
        hashes = _hashes_of(pieces)
        self._ids = hashes.argsort(kind="stable").astype(np.int32)
        self._hashes, self._longest = hashes[self._ids], max(map(len, pieces))
        super().__init__(content | {"model": model | {"vocab": model["vocab"][: self._unknown + 1]}})
        self.size = max([len(pieces), *(id_ + 1 for id_ in self._added.values())])

    @staticmethod
    def suits(content: dict[str, Any]) -> bool:
        model = content["model"]
        return (
            model.get("type") == "Unigram"
            and model["unk_id"] is not None
            and not model.get("byte_fallback")
            and all(content[part] for part in ("normalizer", "pre_tokenizer", "post_processor"))
            and _adds_only_marks(content)
        )

    def id_of(self, token: str) -> int | None:
        id_ = self._added.get(token, self._ids_of([token]).item())
        return id_ if id_ >= 0 else None

    def __call__(self, texts: Sequence[str]) -> Encoded:
        whole, found = self._tokenizer, dict[str, int]()
        split, normalised = whole.pre_tokenizer.pre_tokenize_str, map(whole.normalizer.normalize_str, texts)
        words = {word for text in normalised for word, _ in split(text)}
        for size in range(1, self._longest + 1):
            parts = [word[start : start + size] for word in words for start in range(len(word) - size + 1)]
            ids = self._ids_of(parts)
            found.update(zip(compress(parts, (ids >= 0).tolist()), ids[ids >= 0].tolist(), strict=True))
        ids = np.array([self._unknown, *found.values()], np.int32)
        # An unknown character's score is set from the lowest of all.
        vocabulary = [("<unk>", self._scores.min()), *zip(found, self._scores[ids[1:]].tolist(), strict=True)]
        part = Tokenizer(models.Unigram(vocabulary, 0, False))
        part.normalizer, part.pre_tokenizer = whole.normalizer, whole.pre_tokenizer
        part.post_processor = whole.post_processor
        encoded = _encoded(part, texts)
        return encoded._replace(ids=ids[encoded.ids])

    def _ids_of(self, pieces: Sequence[str]) -> NDArray[np.int32]:
        """-1 for one that the vocabulary lacks."""
        hashes = _hashes_of(pieces)
        at = self._hashes.searchsorted(hashes, "right") - 1
        return np.where(self._hashes[at] == hashes, self._ids[at], -1)


def read_subwords(file: Path) -> Subwords:
    """Equal files give one object."""
    if (digest := hashlib.sha256(text := file.read_bytes()).digest()) not in _LOADED:
        content = json.loads(text)
        _LOADED[digest] = LeanUnigram(content) if LeanUnigram.suits(content) else Subwords(content)
    return _LOADED[digest]


def _adds_only_marks(content: dict[str, Any]) -> bool:
    """Cleaning keeps an added token that begins with a bracket from ever matching."""
    return all(each["content"].startswith(("<", "[")) for each in content["added_tokens"])


def _hashes_of(pieces: Sequence[str]) -> NDArray[np.int64]:
    """Of their UTF-8, since a string's own hash is of its bytes in memory, and those of `og` and `杯` are the same."""
    return np.fromiter(map(hash, map(str.encode, pieces)), np.int64)


def _encoded(tokenizer: Tokenizer, texts: Sequence[str]) -> Encoded:
    encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    ids, offsets = (chain.from_iterable(map(attrgetter(name), encodings)) for name in ("ids", "offsets"))
    return Encoded(np.fromiter(ids, np.int32), np.fromiter(map(itemgetter(0), offsets), np.intp), lengths_of(encodings))
