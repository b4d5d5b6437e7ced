"""Finding a search's words in a text, where the platform does not or does so too loosely."""

import re
from collections.abc import Callable
from typing import Final

# Chinese, Japanese and Thai put no spaces between words, and Korean joins endings to them.
# `\w` leaves out accents and the vowel signs of India's scripts.
_LETTER: Final = r"(?:[^\W_\u0e00-\u0e7f\u2e80-\ud7af]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"


def whole_word(word: str) -> re.Pattern[str]:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return re.compile(before + re.escape(word) + after, re.IGNORECASE)


def keyword_filter(search: str) -> Callable[[str], bool]:
    """Commas separate alternatives, and all the words of one must be there, whole and in any case."""
    choices = [
        [whole_word(word.strip('"')) for word in re.findall(r'"[^"]+"|[^\s"]+', choice)]
        for choice in re.split("[,，]", search)
    ]
    return lambda text: any(words and all(word.search(text) for word in words) for words in choices)
