"""What counts as a word in a search. Both databases index these words and no others, so they find the same comments.

A change here needs a migration that fills `comments.words` again.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

import regex

LONGEST_WORD: Final = 64
GAP: Final = "¦"
"""Stands between two characters of an unspaced script that do not touch, so that 很好，用了 does not hold 好用."""

# Korean has spaces, but joins its particles to the word before.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_MARK = r"[\p{M}ﾞﾟ]"
_LETTER = rf"[[\p{{L}}\p{{Nd}}]--{_UNSPACED}--[ʼʻ]]"
_WORD = regex.compile(
    rf"{_LETTER}[{_LETTER}\p{{M}}\xad]*"
    rf"|([{_UNSPACED}&&[\p{{L}}\p{{N}}]][{_MARK}\u1160-\u11ff]*)"
    r"|\p{Regional_Indicator}{2}|[\p{Extended_Pictographic}--[©®™‼⁉]]"
    # These signs tell C++ and C# from C.
    r"|(?<=[A-Za-z])(?:\+\+?|#)(?![A-Za-z0-9+#])",
    regex.V1,
)
_UNSOUNDED = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}\d])\p{M}+|[\xad\u0640\p{Variation_Selector}]", regex.V1
)
_SIGNS: Final = str.maketrans("+#", "＋＃")
_PLAIN_WORD = re.compile("[A-Za-z0-9]+")
_MAYBE_NOT_PLAIN = re.compile(f"[^\0-*,-\x7f‐-‧]|#|[A-Za-z0-9]{{{LONGEST_WORD + 1}}}")


class Word(NamedTuple):
    folded: str
    """Never empty, and of ASCII it has only small letters and digits."""
    start: int
    end: int


def words_of(text: str) -> Iterator[Word]:
    """In a script with no spaces each character is a word, and a longer word is sought as a phrase."""
    unspaced_end = None
    for match in _WORD.finditer(text):
        if not (folded := _folded(match[0])):
            continue
        start, end = match.span()
        if match.lastindex and unspaced_end not in (None, start):
            yield Word(GAP, start, start)
        unspaced_end = end if match.lastindex else None
        yield Word(folded, start, end)


def stored_words(text: str) -> str | None:
    """The value of `comments.words`. It is None for most English, whose words are just its runs of ASCII letters and
    digits: a database can find those for itself, and need not store the text twice."""
    if not _MAYBE_NOT_PLAIN.search(text):
        return None
    words = " ".join(word.folded for word in words_of(text))
    return None if words == plain_words(text) else words


def plain_words(text: str) -> str:
    return " ".join(_PLAIN_WORD.findall(text)).lower()


@lru_cache(maxsize=20_000)
def _folded(word: str) -> str:
    """With no case, width or accents."""
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    folded = unicodedata.normalize("NFC", _UNSOUNDED.sub("", apart)).translate(_SIGNS)
    # A few single letters stand for a whole phrase, spaces and all.
    return (word.lower() if " " in folded else folded)[:LONGEST_WORD]
