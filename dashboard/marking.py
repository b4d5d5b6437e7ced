"""Cutting a comment's text into stretches that each play the same roles. Templates escape them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

from ..core.analysis import FLAGS, INTENTS, Analysis, Opinion, Span
from ..core.flags import raised
from ..core.spans import ROLES
from ..core.stances import Side, sides_taken

_EXCERPT: Final = 480


@dataclass(frozen=True, slots=True)
class Stretch:
    text: str
    classes: str
    spans: str
    """The spans that cover it, such as `target-0 expression-2`."""


def stretches(
    text: str, analysis: Analysis | None, start: int = 0, end: int | None = None, sought: Sequence[Span] = ()
) -> list[Stretch]:
    end = len(text) if end is None else end
    marks = [
        (span, f"{role} {opinion.meant}" if role == "expression" else role, f"{role}-{number}")
        for number, opinion in enumerate(analysis.opinions if analysis else ())
        for role in ROLES
        if (span := getattr(opinion, role))
    ]
    if analysis and raised_flags(analysis):
        marks += [(span, "evidence", "") for span in analysis.evidence]
    marks += [(span, "sought", "") for span in sought]
    starting: dict[int, list[tuple[int, str, str]]] = {start: [], end: []}
    for span, classes, name in marks:
        if span.start < end and span.end > start:
            starting.setdefault(max(span.start, start), []).append((span.end, classes, name))
            starting.setdefault(min(span.end, end), [])
    cut: list[Stretch] = []
    covering: list[tuple[int, str, str]] = []
    for left, right in pairwise(sorted(starting)):
        covering = [mark for mark in covering if mark[0] > left] + starting[left]
        opens = ["opens"] * any(name.startswith("expression") for _, _, name in starting[left])
        classes = " ".join(dict.fromkeys([*(classes for _, classes, _ in covering), *opens]))
        cut.append(Stretch(text[left:right], classes, " ".join(name for _, _, name in covering if name)))
    return cut


def occurrences(text: str, words: Sequence[str]) -> list[Span]:
    return [Span(*match.span(), match[0]) for word in words for match in re.finditer(re.escape(word), text, re.I)]


def excerpt(text: str, around: int, length: int = _EXCERPT) -> tuple[int, int]:
    """A stretch of about this length that holds an offset, cut at spaces where there are any."""
    if len(text) <= length:
        return 0, len(text)
    start = max(0, min(around - length // 3, len(text) - length))
    end = start + length
    if start:
        start = text.find(" ", start, min(start + 20, around)) + 1 or start
    return start, max(text.rfind(" ", end - 20, end), 0) or end if end < len(text) else end


def focal_point(text: str, analysis: Analysis | None, starts: Collection[int] | None, sought: Sequence[Span]) -> int:
    """Where a long comment holds what it is listed for: a word that was sought, or else an opinion."""
    if sought:
        return sought[0].start
    return min((opinion.expression.start for _, opinion in shown_opinions(analysis, starts)), default=0)


def raised_flags(analysis: Analysis) -> dict[str, float]:
    return raised(analysis, FLAGS)


def raised_intents(analysis: Analysis) -> dict[str, float]:
    return raised(analysis, INTENTS)


def shown_sides(analysis: Analysis | None) -> list[Side]:
    return sides_taken(analysis.stances if analysis else ())


def shown_opinions(analysis: Analysis | None, starts: Collection[int] | None) -> list[tuple[int, Opinion]]:
    """With their numbers. With `starts`, only those whose expressions start there."""
    numbered = enumerate(analysis.opinions if analysis else ())
    return [(number, each) for number, each in numbered if starts is None or each.expression.start in starts]
