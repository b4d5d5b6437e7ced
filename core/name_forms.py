"""What a name's spelling alone says: the shorter names in it, and how it may be shortened or mistyped."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

import regex

from .names import name_key

_MOST_WORDS: Final = 10
_LONGEST_PART: Final = 5
_CLIPPED_TO: Final = (4, 5)
_SOFT: Final = frozenset("aeiouhwy")

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_VERSION = r"[A-Za-z]?\d+(?:\.\d+)*(?:[A-Za-z]{1,2}(?![A-Za-z]))?"
_WORD = regex.compile(
    rf"(?V1)(?:['’]s\b|的)(*SKIP)(*FAIL)|(?:[{_UNSPACED}]|{_VERSION}|[\p{{L}}\p{{M}}--{_UNSPACED}]+)[+#]*"
)
_INITIALS = regex.compile(r"\d+|\p{Lu}|(?<!\p{L})\p{L}")
_SPOKEN = regex.compile(r"[a-z]{4,}")
_IDEOGRAPHS = regex.compile(r"\p{Han}+")
_ADDRESS = regex.compile(r"://|^/?[ru]/")


class Part(NamedTuple):
    """A run of a name's words."""

    key: str
    before: tuple[str, ...]
    words: tuple[str, ...]
    after: tuple[str, ...]
    is_glued: bool
    """Whether a hyphen or a point makes one word of it and what follows, as in `llama.cpp`."""


@lru_cache(maxsize=20_000)
def is_version(word: str) -> bool:
    return any(map(str.isdigit, word))


def is_fragment(key: str) -> bool:
    """One ideograph, or a sign with no letter, is at most a piece of a name."""
    return bool(len(key) == 1 and _IDEOGRAPHS.match(key)) or not any(map(str.isalnum, key))


@lru_cache(maxsize=20_000)
def parts_of(spelling: str) -> tuple[Part, ...]:
    """`Qwen3 Coder` has `qwen`, `qwen3`, `3`, `3coder` and `coder`. An ideograph is a word, and an address has none."""
    text = unicodedata.normalize("NFKC", spelling)
    found = [] if _ADDRESS.search(text) else list(_WORD.finditer(text))[:_MOST_WORDS]
    words = tuple(match[0] for match in found)
    parts, whole = [], name_key(spelling)
    for first in range(len(found)):
        for last in range(first, min(first + _LONGEST_PART, len(found))):
            end = found[last].end()
            key = name_key(text[found[first].start() : end])
            if key != whole:
                around = (words[:first], words[first : last + 1], words[last + 1 :])
                parts.append(Part(key, *around, text[end : end + 1] in tuple("-‐‑._")))
    return tuple(parts)


def part_in(spelling: str, key: str | None) -> Part | None:
    return next((part for part in parts_of(spelling) if part.key == key), None)


def singular(spelling: str) -> tuple[str, ...]:
    """Its key, if the spelling may be a plural."""
    return (key[:-1],) if spelling.endswith("s") and len(key := name_key(spelling)) > 3 and key.endswith("s") else ()


def short_forms(spelling: str) -> Iterator[str]:
    """The keys of its initials, as `hl2` for `HoloLens 2` and 北大 for 北京大学, and of the start of one long word."""
    key = name_key(spelling)
    if _IDEOGRAPHS.fullmatch(key):
        yield from [key[::2]] * (len(key) == 4)
    elif 1 < len(initials := "".join(_INITIALS.findall(spelling)).lower()) < len(key):
        yield initials
    if spelling.isalpha():
        yield from (key[:length] for length in _CLIPPED_TO if len(key) >= length + 2)


@lru_cache(maxsize=20_000)
def outline(key: str) -> tuple[str, ...]:
    """What a typo of a word seldom changes: its first letter, and which hard consonants follow. It is like no key."""
    return (f"{key[0]} {''.join(sorted({*key[1:]} - _SOFT))}",) if _SPOKEN.fullmatch(key) else ()


@lru_cache(maxsize=20_000)
def terms_of(spelling: str) -> frozenset[str]:
    """The keys of the names that it may hold or be shortened to, and its outline."""
    parts = (part.key for part in parts_of(spelling))
    return frozenset((*parts, *short_forms(spelling), *singular(spelling), *outline(name_key(spelling))))


def is_one_slip(one: str, other: str) -> bool:
    """Whether a letter is added, left out or changed, or two are swapped."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one[1::-1] + one[2:] == other
