"""The key under which spellings of one name fall together."""

import unicodedata
from functools import lru_cache
from typing import Final

import regex

MAX_KEY_LENGTH: Final = 200

_POSSESSIVE = regex.compile(r"(?<=\w)['’]s\W*$|(?<=\w\w)(?<!目)的$")
# `+` and `#` tell C++ and C# from C, and a point between digits tells 4.1 from 41.
_SEPARATORS = regex.compile(
    r"(?:(?!(?<=\d)\.\d|(?<=\w)#)"
    r"[\p{P}\p{Z}\p{Cc}\p{Cf}\p{Variation_Selector}\p{Extended_Pictographic}\p{Emoji_Modifier}`])+"
)


@lru_cache(maxsize=10_000)
def name_key(name: str) -> str:
    """Fold case, width, a possessive, spaces, punctuation and emoji: `Open AI's` and `ＯｐｅｎＡＩ` give `openai`."""
    folded = unicodedata.normalize("NFKC", name.replace("™", "")).casefold().strip()
    return (_SEPARATORS.sub("", _POSSESSIVE.sub("", folded)) or folded)[:MAX_KEY_LENGTH]
