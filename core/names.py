"""The key under which spellings of one name fall together."""

import re
import unicodedata
from functools import lru_cache
from typing import Final

import regex

MAX_KEY_LENGTH: Final = 200

_POSSESSIVE = regex.compile(r"(?<=\w)['’]s\W*$|(?<=\w\w)(?<!目)的$")
_BETWEEN_NUMBERS = regex.compile(r"(?<=\d) (?=\d)")
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SEPARATOR = r"[\p{P}\p{Z}\p{Cc}\p{Cf}\p{Variation_Selector}\p{Extended_Pictographic}\p{Emoji_Modifier}`]"
_OPENING = regex.compile(rf"^(?:(?!\.){_SEPARATOR})+")
# `+` and `#` tell C++ and C# from C. A point tells 4.1 from 41, and .NET from net.
_SEPARATORS = regex.compile(rf"(?:(?!(?<=\d)\.\d|(?<=\w)#|^\.[A-Za-z0-9]){_SEPARATOR})+")
# Most names are only letters and digits, with a space at most where it does not part two numbers. 的 is a possessive.
_SIMPLE = re.compile(r"(?:[A-Za-z0-9\u4e00-\u7683\u7685-\u9fff]| (?=[A-Za-z])|(?<=[A-Za-z]) (?=[0-9]))*")
# In small letters these are pronouns. Other names are one in any case, as AMD and amd are.
_CAPITALS: Final = frozenset(("US", "IT", "WHO"))


@lru_cache(maxsize=10_000)
def name_key(name: str) -> str:
    """Fold case, width, a possessive, spaces, punctuation and emoji: `Open AI's` and `ＯｐｅｎＡＩ` give `openai`.

    Two numbers stay apart: `Qwen3 8B` gives `qwen3-8b`.
    """
    if _SIMPLE.fullmatch(name):
        bare = name.replace(" ", "")
        return bare if bare in _CAPITALS else bare.lower()[:MAX_KEY_LENGTH]
    plain = unicodedata.normalize("NFKC", name.replace("™", "")).strip()
    if (bare := _joined(plain)) in _CAPITALS:
        return bare
    return (_joined(folded := plain.casefold()) or folded)[:MAX_KEY_LENGTH]


def _joined(name: str) -> str:
    words = _SEPARATORS.sub(" ", _THOUSANDS.sub("", _POSSESSIVE.sub("", _OPENING.sub("", name))))
    return _BETWEEN_NUMBERS.sub("-", words).replace(" ", "")
