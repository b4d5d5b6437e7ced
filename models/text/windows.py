"""Comments cut into windows of whole sentences, and each window joined with its context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import CONTEXT_LENGTH, Passage, Span
from ...core.skipped import skipped_ranges
from .tokens import Ints, Tokens, WordTokenizer

WINDOW_TOKENS: Final = 128
_SENTENCE_ENDS, _CLAUSE_ENDS = ".!?。！？．…", ",;:，；：、"


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """What the encoder reads at once. Its words count from 1: position 0 stands for the whole window."""

    text: str
    """The whole text that this is a part of."""
    ids: Ints
    firsts: Ints
    """For each position, the token whose vector stands for it."""
    starts: Ints
    ends: Ints
    """For each word, its place in `text`."""
    usable: NDArray[np.bool_]
    """For each position, whether it is a word of the writer's own, and so can be part of an opinion."""
    key: bytes
    """Equal for windows that the encoder cannot tell apart."""

    def __len__(self) -> int:
        return len(self.firsts)

    def span(self, first: int, last: int) -> Span:
        start, end = self.starts.item(first - 1), self.ends.item(last - 1)
        return Span(start, end, self.text[start:end])

    def positions(self, start: int, end: int) -> range:
        """The words that share a character with `text[start:end]`."""
        return range(int(self.ends.searchsorted(start, "right")) + 1, int(self.starts.searchsorted(end)) + 1)


class Reading(NamedTuple):
    """A window and its context. The heads see these laid end to end, as one row of positions."""

    own: Window
    before: Window | None
    parent: Window | None
    title: Window | None

    def name(self, first: int, last: int) -> str:
        """The text between two positions of that row."""
        for window in filter(None, self):
            if first < len(window):
                return window.span(first, last).text
            first, last = first - len(window), last - len(window)
        raise IndexError(first)


def readings_of(
    passages: Sequence[Passage], tokenizer: WordTokenizer, done: dict[str, Tokens] | None = None
) -> list[list[Reading]]:
    """For each passage, a reading for each window that has words of the writer's own, or else for its first."""
    contexts = [_context(passage) for passage in passages]
    texts = list({*(passage.text for passage in passages), *(text for pair in contexts for text in pair)})
    tokenised = zip(texts, tokenizer(texts, done), strict=True)
    windows = {text: _windows(text, tokens, tokenizer) for text, tokens in tokenised}
    readings = []
    for passage, context in zip(passages, contexts, strict=True):
        parent, title = (next(iter(windows[text]), None) for text in context)
        own = windows[passage.text]
        every = [Reading(window, before, parent, title) for window, before in zip(own, [None, *own], strict=False)]
        readings.append(every if len(every) < 2 else [each for each in every if each.own.usable.any()] or every[:1])
    return readings


def _context(passage: Passage) -> tuple[str, str]:
    """The parent and the title. The title is a top-level comment's parent."""
    parent, title = ((text or "")[:CONTEXT_LENGTH] for text in (passage.parent, passage.title))
    return (title, "") if parent.strip() in ("", title.strip()) else (parent, title)


def _windows(text: str, tokens: Tokens, tokenizer: WordTokenizer) -> list[Window]:
    words = len(tokens.firsts)
    usable = np.ones(words + 1, dtype=np.bool_)
    for start, end in skipped_ranges(text):
        usable[tokens.ends.searchsorted(start, "right") + 1 : tokens.starts.searchsorted(end) + 1] = False
    windows = []
    for first, stop in _cuts(text, tokens):
        low, high = tokens.firsts[first], tokens.firsts[stop] if stop < words else len(tokens.ids)
        ids = np.empty(high - low + 2, dtype=np.int32)
        ids[0], ids[1:-1], ids[-1] = tokenizer.opening, tokens.ids[low:high], tokenizer.closing
        firsts = np.zeros(stop - first + 1, dtype=np.int32)
        firsts[1:] = tokens.firsts[first:stop] - (low - 1)
        own = usable[first : stop + 1].copy()
        own[0] = False
        key = ids.tobytes() + firsts.tobytes()
        windows.append(Window(text, ids, firsts, tokens.starts[first:stop], tokens.ends[first:stop], own, key))
    return windows


def _cuts(text: str, tokens: Tokens) -> Iterator[tuple[int, int]]:
    """Ranges of words that fit a window. Each cut depends only on the text before it, and on the word after."""
    first, words, room = 0, len(tokens.firsts), WINDOW_TOKENS - 2
    while first < words:
        stop = words
        if len(tokens.ids) - tokens.firsts[first] > room:
            latest = int(tokens.firsts.searchsorted(tokens.firsts[first] + room, "right")) - 1
            stop = _best_break(text, tokens, first + (latest - first) // 4 + 1, latest)
        yield first, stop
        first = stop


def _best_break(text: str, tokens: Tokens, earliest: int, latest: int) -> int:
    """The last of these words that follows a sentence, or else a clause, or else a space."""
    ends, starts = tokens.ends[earliest - 1 : latest].tolist(), tokens.starts[earliest : latest + 1].tolist()
    best, best_worth = latest, 0
    for word in range(latest, earliest - 1, -1):
        end, start = ends[word - earliest], starts[word - earliest]
        last = text[end - 1]
        apart = start > end or not last.isascii()
        if "\n" in text[end:start] or (apart and last in _SENTENCE_ENDS):
            return word
        if (worth := apart + (apart and last in _CLAUSE_ENDS)) > best_worth:
            best, best_worth = word, worth
    return best
