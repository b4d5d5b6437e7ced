"""The notation of the project's own labels, in which spans are written as text. Reading it checks it."""

import re
from collections.abc import Mapping
from typing import Any

from ...core.analysis import (
    ABSENT,
    ATTITUDES,
    EMOTIONS,
    FLAGS,
    PRESENT,
    UNSURE,
    Analysis,
    Opinion,
    Passage,
    Polarity,
    Span,
)

SIGNS: dict[str, Polarity] = {"+": "positive", "-": "negative", "0": "neutral"}
_NUMBERED = re.compile(r"(.+)#(\d)", re.DOTALL)
_FIELDS = 6


def analysis_from(row: Mapping[str, Any], passage: Passage) -> Analysis:
    """Raises ValueError, naming what does not fit the passage."""
    if row.get("emotion") not in EMOTIONS or row.get("attitude") not in (*ATTITUDES, None):
        raise ValueError("unknown emotion or attitude")
    opinions = tuple(_opinion(fields, passage) for fields in row.get("opinions", ()))
    attitude = row.get("attitude") if passage.parent or passage.title else None
    return Analysis(opinions, emotion=row["emotion"], attitude=attitude, **flags_from(row))


def flags_from(row: Mapping[str, Any]) -> dict[str, Any]:
    flags = {flag.rstrip("?"): UNSURE if "?" in flag else PRESENT for flag in (row.get("flags") or "").split()}
    if unknown := flags.keys() - set(FLAGS):
        raise ValueError(f"unknown flags {sorted(unknown)}")
    return {flag: flags.get(flag, ABSENT) for flag in FLAGS}


def _opinion(fields: list[Any], passage: Passage) -> Opinion:
    padded: list[Any] = fields + [None] * (_FIELDS - len(fields))
    words, signs, target, about, holder, compared_to = padded
    text, number = passage.text, 1
    if words not in text and (numbered := _NUMBERED.fullmatch(words)):
        words, number = numbered[1], int(numbered[2])
    found = _occurrences(words, text, at_least=number)
    worded, _, meant = signs.partition(">")
    if len(found) < number or not {worded, meant or worded} <= SIGNS.keys():
        raise ValueError(f"cannot place or read {fields}")
    expression = found[number - 1]
    for name in filter(None, (about, compared_to)):
        if not any(name in source for source in (text, passage.parent or "", passage.title or "")):
            raise ValueError(f"{name!r} is not in the comment, its parent or the title")

    def nearest(words: str | None) -> Span | None:
        return min(_occurrences(words, text), key=lambda span: _distance(span, expression, text)) if words else None

    return Opinion(
        expression, SIGNS[worded], SIGNS[meant or worded], nearest(target), nearest(holder), about, compared_to
    )


def _occurrences(words: str, text: str, at_least: int = 1) -> list[Span]:
    """As whole words if there are that many, so that "it" is not found in "with"."""
    spans = [Span(*match.span(), words) for match in re.finditer(re.escape(words), text)]
    if not words or not spans:
        raise ValueError(f"{words!r} is not in the comment")
    whole = [span for span in spans if not _splits_word(text, span.start) and not _splits_word(text, span.end)]
    return whole if len(whole) >= at_least else spans


def _splits_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].isascii() and text[at - 1 : at + 1].isalnum()


def _distance(span: Span, expression: Span, text: str) -> tuple[bool, int, int]:
    """Outside the expression is better, then in its sentence, then near."""
    between = text[min(span.end, expression.end) : max(span.start, expression.start)]
    inside = expression.start <= span.start and span.end <= expression.end
    return inside, len(re.findall(r"[.!?]\s|[。！？\n]", between)), len(between)
