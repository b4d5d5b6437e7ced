"""What the encoder sees of a run of text, so that odd text reads like its clean twin."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

_PLAIN = regex.compile(r"[!-;=-Z\\-~]*")
_GRAPHEME = regex.compile(r"\X")
_EMOJI = regex.compile(r"(?![©®™‼⁉])[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Variation_Selector}\ufffd]")
# The space after a bracket keeps `</s>` and `[SEP]` in a comment from becoming the encoder's own marks.
_REPLACEMENTS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "<": "< ", "[": "[ "})

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?:[\w--[_{_UNSPACED}]]|(?<=\d)[.,](?=\d)|(?<=n)'(?=t\b)|(?<=N)'(?=T\b)){{1,40}}|\S\p{{M}}*",
    regex.V1,
)


class Cleaned(NamedTuple):
    text: str
    starts: Sequence[int]
    ends: Sequence[int]
    """For each character of `text`, where the grapheme that it came from starts and ends in the original."""

    def words(self) -> list[tuple[int, int]]:
        """Each word's place in `text`. In a script without spaces, a character is a word."""
        return [match.span() for match in _WORD.finditer(self.text)]


def clean(original: str) -> Cleaned:
    """Fold widths and quotes, drop what is invisible, and spell emoji by name. `original` has no white space."""
    if _PLAIN.fullmatch(original):
        return Cleaned(original, range(len(original)), range(1, len(original) + 1))
    parts, starts, ends, start = [], list[int](), list[int](), 0
    for grapheme in _GRAPHEME.findall(original):
        part = _clean_grapheme(grapheme)
        parts.append(part)
        starts += [start] * len(part)
        start += len(grapheme)
        ends += [start] * len(part)
    return Cleaned("".join(parts), starts, ends)


@lru_cache(maxsize=16_384)
def _clean_grapheme(grapheme: str) -> str:
    if _EMOJI.match(grapheme):
        return f" {unicodedata.name(grapheme[0], 'emoji').lower()} "
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", grapheme)).translate(_REPLACEMENTS)
