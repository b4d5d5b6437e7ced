"""What the encoder sees of a run of text, so that odd text reads like its clean twin."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from .ragged import Indices, bounds_of, lengths_of, ranges

# Cleaning leaves these as they are, and no two of them make one grapheme.
_PLAIN = r"[\n!-;=-Z\\-~、。\u4e00-\u9fff]"
_PLAIN_RUN_AND_GRAPHEME = regex.compile(rf"({_PLAIN}*(?={_PLAIN}))?(\X)")
_EMOJI = regex.compile(r"(?![©®™‼⁉])[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Variation_Selector}\ufffd]")
# The space after a bracket keeps `</s>` and `[SEP]` in a comment from becoming the encoder's own marks.
_REPLACEMENTS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "<": "< ", "[": "[ "})

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACE_AND_WORD = regex.compile(
    rf"\s*(?:(?:[\w--[_{_UNSPACED}]]|(?<=\d)[.,](?=\d)|(?<=n)'(?=t\b)|(?<=N)'(?=T\b)){{1,40}}|\S\p{{M}}*)",
    regex.V1,
)


class Cleaned(NamedTuple):
    text: str
    starts: Indices
    ends: Indices
    """For each character of `text`, where the grapheme that it came from starts and ends in the original."""

    def words(self) -> tuple[Indices, Indices]:
        """Where each word starts and ends in `text`. In a script without spaces, a character is a word."""
        found = _SPACE_AND_WORD.findall(self.text.rstrip())
        ends = lengths_of(found).cumsum()
        return ends - lengths_of(map(str.lstrip, found)), ends


def clean(runs: Sequence[str]) -> Cleaned:
    """Fold widths and quotes, drop what is invisible, and spell emoji by name.

    The runs have no white space. They are cleaned as one original, in which a line break comes before each.
    """
    parts = list(chain.from_iterable(_PLAIN_RUN_AND_GRAPHEME.findall("\n" + "\n".join(runs))))
    bounds = bounds_of(lengths_of(parts))
    parts[1::2] = map(_clean_grapheme, parts[1::2])
    lengths = lengths_of(parts)
    part = np.repeat(np.arange(len(parts)), lengths)
    is_plain = part % 2 == 0
    starts = np.where(is_plain, ranges(bounds[:-1], lengths), bounds[part])
    return Cleaned("".join(parts), starts, np.where(is_plain, starts + 1, bounds[part + 1]))


@lru_cache(maxsize=16_384)
def _clean_grapheme(grapheme: str) -> str:
    if grapheme == "\n":
        return grapheme
    if _EMOJI.match(grapheme):
        return f" {unicodedata.name(grapheme[0], 'emoji').lower()} "
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", grapheme)).translate(_REPLACEMENTS)
