"""The keys under which spellings of one topic, and like wordings of an opinion, fall together."""

import unicodedata
from functools import lru_cache
from hashlib import blake2b
from typing import Final

import regex

from .names import MAX_KEY_LENGTH, name_key

_LONGEST_PART: Final = 3
_UNSPACED: Final = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_WORD = regex.compile(rf"{_UNSPACED}|(?:(?!{_UNSPACED})[\w+*])+")
# A stem need not be a word. It only has to be the same for the singular and the plural.
_ENDING = regex.compile(r"(?<=\w\w)(?:y|ies?)$|(?<=ss|[xz]|[cs]h)es?$|(?<=len|bia)ses$|(?<=[a-z][a-rt-z])(?<!^new)s$")
_ARTICLE = regex.compile(r"^(?:the|an?|my|its|their)(?: |$)")
# As a target, these stand for the thing itself or for nothing in particular.
_VAGUE: Final = """
    it its this that they them these those he she him her you your i me we us one ones thing things stuff something
    everything anything his hers mine yours ours theirs all both which what who guy guys people product
    das dies dieser diese sie der die cela ceci elle ils elles esto eso este esta ella ellos isso isto ele ela questo
    questa это этот эта оно она они det den dette het dit 它 这 那 他 她 你 我 这个 那个 他们 它们 东西 これ それ
"""


def stems(text: str) -> list[str]:
    """The words, whatever their case and number. In a script without spaces, each character is a word."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return [_ENDING.sub(lambda ending: "y" * (ending[0][0] in "iy"), word) for word in words]


@lru_cache(maxsize=10_000)
def topic_key(name: str) -> str:
    """One for `Battery life` and `battery-life`, and for `bug` and `bugs`.

    It is a digest, so that a stored key does not spell out the words of a comment that has been erased.
    """
    folded = "".join(stems(name)) or name.strip()
    return blake2b(folded.encode(), digest_size=12).hexdigest()


def part_judged(target: str | None, about: str | None) -> str | None:
    """The target, if it names a part or a trait of the thing, as `battery` does, and not the thing itself."""
    words = _ARTICLE.sub("", (target or "").lower()).split()
    part, whole = name_key(" ".join(words)), name_key(about or "")
    itself = not part or (whole and (part in whole or whole in part)) or words[0] in _VAGUE.split()
    if itself or len(words) > _LONGEST_PART:
        return None
    # A version's name has a digit, and a pronoun of a language that the list lacks is mostly short.
    return None if regex.search(r"\d|^\p{Latin}{,2}$|^\W*$", part) else " ".join(words)[:MAX_KEY_LENGTH]


def wording_key(meant: str, expression: str, target: str | None, about: str | None) -> str:
    """One for all opinions that say the same words of the same part, whatever their subject."""
    return topic_key(f"{meant} {part_judged(target, about) or ''} {expression}")
