"""Comments cut into windows of whole sentences, and each window joined with its context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.analysis import CONTEXT_LENGTH, Passage, Span
from ...core.skipped import skipped_ranges
from .ragged import bounds_of, lengths_of, ranges, slices
from .tokens import Ints, Tokens, WordTokenizer

WINDOW_TOKENS: Final = 128
_ROOM: Final = WINDOW_TOKENS - 2
_SENTENCE_ENDS, _CLAUSE_ENDS = ".!?。！？．…", ",;:，；：、"


# Not frozen, which would make each three times as slow to build.
@dataclass(slots=True, eq=False)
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
    contexts = list(map(_context, passages))
    texts = list(dict.fromkeys(chain((passage.text for passage in passages), *contexts)))
    windows = dict(zip(texts, _windows(texts, tokenizer(texts, done), tokenizer), strict=True)) if texts else {}
    openings = {text: each[0] for text, each in windows.items() if each}
    readings = []
    for passage, context in zip(passages, contexts, strict=True):
        own, parent, title = windows[passage.text], openings.get(context[0]), openings.get(context[1])
        if len(own) == 1:
            readings.append([Reading(own[0], None, parent, title)])
            continue
        every = [Reading(window, before, parent, title) for window, before in zip(own, [None, *own], strict=False)]
        readings.append([each for each in every if each.own.usable.any()] or every[:1])
    return readings


def _context(passage: Passage) -> tuple[str, str]:
    """The parent and the title. The title is a top-level comment's parent."""
    parent, title = (passage.parent or "")[:CONTEXT_LENGTH], (passage.title or "")[:CONTEXT_LENGTH]
    return (title, "") if parent.strip() in ("", title.strip()) else (parent, title)


def _windows(texts: Sequence[str], tokens: Sequence[Tokens], tokenizer: WordTokenizer) -> list[list[Window]]:
    """For each text. The words and the tokens of all of them are numbered through."""
    all_ids, all_firsts, all_starts, all_ends = zip(*tokens, strict=True)
    token_counts, word_counts = lengths_of(all_ids), lengths_of(all_firsts)
    token_bounds, word_bounds = bounds_of(token_counts), bounds_of(word_counts)
    usable, opens = np.ones(word_bounds[-1], np.bool_), np.zeros(word_bounds[-1] + 1, np.bool_)
    opens[word_bounds] = True
    for text, each, offset in zip(texts, tokens, word_bounds.tolist(), strict=False):
        if skipped := skipped_ranges(text):
            # All at once, since each search for a Python integer would first convert the whole array.
            lows, highs = zip(*skipped, strict=True)
            for first, stop in zip(each.ends.searchsorted(lows, "right"), each.starts.searchsorted(highs), strict=True):
                usable[offset + first : offset + stop] = False
        if len(each.ids) > _ROOM:
            opens[[offset + first for first in _cuts(text, each)]] = True

    cuts = opens.nonzero()[0]
    owners, words = word_bounds.searchsorted(cuts[:-1], "right") - 1, np.diff(cuts)
    firsts = np.concatenate(all_firsts) + np.repeat(token_bounds[:-1], word_counts)
    lows = firsts[cuts[:-1]]
    sizes = np.minimum(np.append(lows, token_bounds[-1])[1:], token_bounds[owners + 1]) - lows + 2
    ids, id_bounds = np.concatenate(all_ids).take(ranges(lows - 1, sizes), mode="clip"), bounds_of(sizes)
    ids[id_bounds[:-1]], ids[id_bounds[1:] - 1] = tokenizer.opening, tokenizer.closing
    firsts = np.insert((firsts - np.repeat(lows - 1, words)).astype(np.int32), cuts[:-1], 0)
    usable, starts, ends = np.insert(usable, cuts[:-1], False), np.concatenate(all_starts), np.concatenate(all_ends)

    windows: list[list[Window]] = [[] for _ in texts]
    parts = zip(owners.tolist(), slices(id_bounds), slices(bounds_of(words + 1)), slices(cuts), strict=True)
    for owner, of_ids, of_positions, of_words in parts:
        own_ids, own_firsts = ids[of_ids], firsts[of_positions]
        key = own_ids.tobytes() + own_firsts.tobytes()
        windows[owner].append(
            Window(texts[owner], own_ids, own_firsts, starts[of_words], ends[of_words], usable[of_positions], key)
        )
    return windows


def _cuts(text: str, tokens: Tokens) -> Iterator[int]:
    """The first word of each window. Each cut depends only on the text before it, and on the word after."""
    first, words = 0, len(tokens.firsts)
    while first < words:
        stop = words
        if len(tokens.ids) - tokens.firsts[first] > _ROOM:
            latest = int(tokens.firsts.searchsorted(tokens.firsts[first] + _ROOM, "right")) - 1
            stop = _best_break(text, tokens, first + (latest - first) // 4 + 1, latest)
        yield first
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
