"""From the judge's answer for one comment to our labels. What does not fit the comment is refused."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import regex
from pydantic import ValidationError

from ...core.analysis import ABSENT, FLAGS, INTENTS, PRESENT, UNSURE, Analysis, Opinion, Passage, Span
from ...core.names import name_key
from ...core.stance_labels import MAX_TOPICS, StanceLabel
from ...storage.judging.names import digest_of
from ...storage.judging.threads import LONGEST
from . import shapes
from .questions import Asked, Listed
from .shapes import RefusedError

# A topic is shown to users and in later requests, so it has no room for a link, markup or a sentence.
_TOPIC: Final = regex.compile(r"[\w/&+'-]+(?:[ .][\w/&+'-]+){0,3}")


@dataclass(frozen=True, slots=True)
class Verdict:
    stances: Sequence[StanceLabel]
    """One for each subject that was asked about."""
    analysis: Analysis | None


def verdict_from(entry: Any, passage: Passage, asked: Asked) -> Verdict:
    try:
        if asked.kind != "full":
            return Verdict(_labels(shapes.STANCES.validate_python(entry), asked), None)
        whole = shapes.Full.model_validate(entry)
    except ValidationError:
        raise RefusedError("the answer does not fit the schema") from None
    return Verdict(_labels(whole.stances, asked), _analysis(whole, passage, asked.subjects))


def topic_from(words: str | None) -> str | None:
    topic = " ".join((words or "").lower().replace("_", " ").split())
    return topic if len(topic) <= shapes.LONGEST_TOPIC and _TOPIC.fullmatch(topic) else None


def _labels(stances: Iterable[shapes.Stance], asked: Asked) -> list[StanceLabel]:
    """A name that was erased since it was asked about gets none."""
    known = {name_key(each.name): each for each in asked.subjects}
    given = defaultdict(list)
    for stance in stances:
        if (key := name_key(stance.subject)) not in known and digest_of(key) not in asked.undeclared:
            raise RefusedError("the answer names an unknown subject")
        given[key].append(stance)
    return [_label(each.name, _bearing_on(key, given, known)) for key, each in known.items()]


def _bearing_on(key: str, given: Mapping[str, list[shapes.Stance]], known: Mapping[str, Listed]) -> list[shapes.Stance]:
    """A subject that the judge left out has the stances on its parts."""
    parts = (part for part, each in known.items() if each.part_of and name_key(each.part_of) == key)
    return given.get(key) or [stance for part in parts for stance in _bearing_on(part, given, known)]


def _label(subject: str, stances: Sequence[shapes.Stance]) -> StanceLabel:
    if not stances:
        return StanceLabel(subject, "none", ())
    topics = dict.fromkeys(
        sign + topic
        for each in stances
        for sign, words in (("+", each.praised), ("-", each.blamed))
        for topic in filter(None, map(topic_from, words))
    )
    side = stances[0].stance if len({each.stance for each in stances}) == 1 else "neutral"
    return StanceLabel(subject, side, tuple(topics)[:MAX_TOPICS])


def _analysis(whole: shapes.Full, passage: Passage, subjects: Sequence[Listed]) -> Analysis:
    words = (passage.text, passage.parent, passage.title, *(each.name for each in subjects))
    named = "\0".join(filter(None, words)).casefold()
    opinions: list[Opinion] = []
    for each in whole.opinions:
        opinions.append(_opinion(each, passage.text[:LONGEST], named, opinions))
    values: dict[str, Any] = {
        **{flag: PRESENT if flag in whole.flags else UNSURE if flag in whole.unsure else ABSENT for flag in FLAGS},
        **{intent: PRESENT if intent in whole.intents else ABSENT for intent in INTENTS},
    }
    attitude = whole.attitude if passage.parent or passage.title else None
    return Analysis(tuple(dict.fromkeys(opinions)), emotion=whole.emotion, attitude=attitude, **values)


def _opinion(given: shapes.Opinion, text: str, named: str, earlier: Sequence[Opinion]) -> Opinion:
    """Of words that stand twice in the text, those nearest to each other are meant."""
    targets = _places(given.target, text) if given.target else []
    used = {(each.expression, each.target and each.target.text) for each in earlier}
    expression = min(
        _places(given.expression, text),
        key=lambda at: ((at, given.target or None) in used, min((_gap(at, each) for each in targets), default=0)),
    )
    holders = _places(given.holder, text) if given.holder else []
    target, holder = (min(spans, key=lambda at: _gap(at, expression), default=None) for spans in (targets, holders))
    # A name from further up would outlast the erasure of the comment that it came from.
    about, other = (
        name if name and "\0" not in name and name.casefold() in named else None
        for name in (given.about, given.compared_to)
    )
    topic = topic_from(given.topic) or ""
    return Opinion(expression, given.polarity, given.meant, target, holder, about, other, topic=topic)


def _places(words: str, text: str) -> list[Span]:
    """Where they stand as whole words, or else anywhere: `I` is not the start of `It`."""
    for edge in (r"(?!(?<=[A-Za-z])[A-Za-z])", ""):
        if words.strip() and (found := list(re.finditer(edge + re.escape(words) + edge, text))):
            return [Span(*match.span(), words) for match in found[:50]]
    raise RefusedError("the answer has a span that is not in the comment")


def _gap(one: Span, other: Span) -> int:
    return max(one.start - other.end, other.start - one.end)
