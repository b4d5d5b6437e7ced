"""Which of a model's networks reads a comment. Only the comment's own text decides."""

import re
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from ..spec import Script
from .ragged import lengths_of
from .tokens import Tokens

# What one letter counts for: a Chinese character says about as much as four Latin letters, and
# Japanese, though half of it is Chinese characters, is not Chinese.
_SCRIPTS: dict[Script | None, tuple[regex.Pattern[str], float]] = {
    "Latin": (regex.compile(r"\p{Latin}+"), 0.25),
    "Han": (regex.compile(r"\p{Han}+"), 1.0),
    None: (regex.compile(r"[\p{L}--[\p{Latin}\p{Han}\p{Common}]]+", regex.V1), 2.0),
}
_NOT_LATIN = re.compile(r"[^\0-\u024f\u2000-\u206f\U0001f300-\U0001faff]")
"""Outside Latin's blocks, punctuation and emoji. Most texts have none of these, and need no counting."""
_EMOTE = regex.compile(r"\[[^\[\]\s]{1,30}\]")
_BENEFIT_OF_DOUBT = 3.0


def main_script(text: str) -> Script | None:
    """The script that most of `text` is in, if it is Latin or Chinese. A text with no letters counts as Latin."""
    if text.isascii() or not _NOT_LATIN.search(text):
        return "Latin"
    text = _EMOTE.sub("", text) or text
    return max(_SCRIPTS, key=lambda script: len("".join(_SCRIPTS[script][0].findall(text))) * _SCRIPTS[script][1])


def fit_language_odds(inside: Sequence[Tokens], outside: Sequence[Tokens], vocabulary: int) -> NDArray[np.float32]:
    """Naive Bayes: each token's log-odds of being in a language's texts and not in others of the same script."""
    counts = np.stack(
        [np.bincount(np.concatenate([text.ids for text in texts]), minlength=vocabulary) for texts in (inside, outside)]
    )
    totals = counts.sum(1, keepdims=True)
    # Smoothed by the same share on both sides, so that an unseen token speaks for neither.
    shares = counts / totals + 2 / totals.min()
    return np.log(shares[0] / shares[1]).astype(np.float32)


def in_language(odds: NDArray[np.float32], texts: Sequence[Tokens]) -> list[bool]:
    ids = [tokens.ids for tokens in texts]
    sums = np.bincount(np.repeat(np.arange(len(ids)), lengths_of(ids)), odds[np.concatenate(ids)], len(ids))
    return (sums > -_BENEFIT_OF_DOUBT).tolist()
