"""What someone typed into a search box, and where a text has it."""

import re
from dataclasses import dataclass
from typing import Final

from .analysis import Span
from .errors import ThreadtoneError
from .words import words_of

MOST_TERMS: Final = 20
MOST_CHARACTERS: Final = 1_000

_QUOTES: Final = '"“”„＂「」『』«»'
# A phrase whose quote is not closed runs to the end.
_TERM = re.compile(rf"([-－]?)(?:[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?([*＊]?)|([^\s{_QUOTES}]+))")
_STAR = re.compile(r"[*＊]\W*$")
_STRAY_OR: Final = (
    "OR needs a word or a phrase on each side, and neither may have a minus, as in: leak OR drip.\n"
    "To find the word itself, write it in small letters."
)


@dataclass(frozen=True, slots=True)
class Term:
    """One word, or several that follow each other."""

    words: tuple[str, ...]
    is_prefix: bool = False
    """Whether the last word may go on."""

    def starts_at(self, words: list[str], place: int) -> bool:
        found = words[place : place + len(self.words)]
        if self.is_prefix and len(found) == len(self.words):
            found[-1] = found[-1][: len(self.words[-1])]
        return tuple(found) == self.words


@dataclass(frozen=True, slots=True)
class Search:
    """A comment fits if it has a term of each group in `wanted`, and no term of `unwanted`."""

    wanted: tuple[tuple[Term, ...], ...]
    unwanted: tuple[Term, ...]

    def spans(self, text: str) -> list[Span]:
        """Each place where `text` has a wanted term, in order."""
        words = list(words_of(text))
        folded = [word.folded for word in words]
        places = {
            (word.start, words[place + len(term.words) - 1].end)
            for group in self.wanted
            for term in group
            for place, word in enumerate(words)
            if word.folded.startswith(term.words[0]) and term.starts_at(folded, place)
        }
        return [Span(start, end, text[start:end]) for start, end in sorted(places)]


def parse_search(typed: str | None) -> Search | None:
    """None if nothing was typed."""
    if not typed or typed.isspace():
        return None
    if len(typed) > MOST_CHARACTERS:
        raise ThreadtoneError(f"A search can have at most {MOST_CHARACTERS:,} characters. Shorten it.")
    wanted: list[tuple[Term, ...]] = []
    unwanted: list[Term] = []
    may_join = joins = False
    for minus, phrase, star, bare in _TERM.findall(typed):
        if (minus, bare) == ("", "OR"):
            if not may_join:
                raise ThreadtoneError(_STRAY_OR)
            may_join, joins = False, True
        elif (minus, bare) != ("", "AND") and (words := tuple(word.folded for word in words_of(phrase or bare))):
            term = Term(words, bool(star or _STAR.search(phrase or bare)))
            if minus and joins:
                raise ThreadtoneError(_STRAY_OR)
            if minus:
                unwanted.append(term)
            else:
                wanted.append((*wanted.pop(), term) if joins else (term,))
            may_join, joins = not minus, False
    if joins:
        raise ThreadtoneError(_STRAY_OR)
    if not (wanted or unwanted):
        raise ThreadtoneError("This search has no word in it. Search finds words, numbers and emoji, not punctuation.")
    if sum(map(len, wanted)) + len(unwanted) > MOST_TERMS:
        raise ThreadtoneError(f"Search for at most {MOST_TERMS} words. Put a phrase in double quotes.")
    return Search(tuple(wanted), tuple(unwanted))
