"""Labels as files hold them: JSON Lines in the shape that `predict` prints, and SemEval-2022's JSON."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Final, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from ..core.analysis import (
    ABSENT,
    FLAGS,
    INTENTS,
    PRESENT,
    UNSURE,
    Analysis,
    Attitude,
    Emotion,
    Opinion,
    Polarity,
    Span,
    Stance,
    public_fields,
)
from ..core.comments import MAX_LABEL_LENGTH, Comment, Text, Unreadable, comment_from, explain, storable
from ..core.errors import ThreadtoneError
from ..core.spans import check_spans
from ..core.stances import as_label
from ..models.corpora.examples import Example, Ranges, example_from
from ..models.corpora.semeval import read_with_records, semeval_sentence
from ..models.manifest import write_whole
from ..storage.labels.splits import Split
from ..storage.labels.stored import Label

MAX_OPINIONS: Final = 1_000

_TEXT_SUFFIX: Final = re.compile(r"::[0-9a-f]{12}$")
_WORDS: Final = {"yes": PRESENT, "no": ABSENT, "unsure": UNSURE}
_Folded = BeforeValidator(lambda value: value.strip().lower() or None if isinstance(value, str) else value)
_Flag = Annotated[
    Annotated[float, Field(ge=0, le=1)] | None,
    BeforeValidator(lambda value: _WORDS.get(value, value) if isinstance(value, str) else value),
    _Folded,
]
_Name = Annotated[Text, StringConstraints(strip_whitespace=True, max_length=MAX_LABEL_LENGTH)]


@dataclass(frozen=True, slots=True)
class Entry:
    """A label with its comment, which may be new to the database."""

    comment: Comment
    analysis: Analysis
    person: str | None = None
    blind: bool = False
    sampled: bool | None = None
    """Whether the comment was drawn at random, if the file says."""
    parent: str | None = None
    """The parent's text."""
    split: Split | None = None
    outdated: bool = False
    """Whether the comment has been edited since it had this text."""
    judge: str | None = None
    """The model that made it, if no person did."""


class _Span(BaseModel):
    start: int
    end: int
    text: Text | None = None


class _Opinion(BaseModel):
    expression: _Span
    target: _Span | None = None
    holder: _Span | None = None
    polarity: Annotated[Polarity, _Folded]
    meant: Annotated[Polarity | None, _Folded] = None
    about: Text | None = None
    compared_to: Text | None = None
    topic: _Name | None = None


class _Stance(BaseModel):
    name: Annotated[Text, StringConstraints(strip_whitespace=True)]
    positive: _Flag = None
    negative: _Flag = None
    neutral: _Flag = None


class _Line(BaseModel):
    opinions: Annotated[list[_Opinion], Field(max_length=MAX_OPINIONS)]
    subtext: _Flag = None
    sarcasm: _Flag = None
    metaphor: _Flag = None
    exaggeration: _Flag = None
    homophone: _Flag = None
    request: _Flag = None
    question: _Flag = None
    problem: _Flag = None
    stances: Annotated[list[_Stance], Field(max_length=MAX_OPINIONS)] = []
    emotion: Annotated[Emotion | None, _Folded] = None
    attitude: Annotated[Attitude | None, _Folded] = None
    parent: Text | None = None
    person: _Name | None = None
    judge: _Name | None = None
    round: Annotated[Literal["blind", "decided"] | None, _Folded] = None
    sampled: bool | None = None
    outdated: bool = False


def is_semeval(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def entry_from(record: Mapping[str, Any], platform: str) -> Entry:
    """One line of JSON Lines. A flag that is a probability is rounded to absent or present."""
    if "sent_id" in record and "id" not in record:
        raise ThreadtoneError("this is SemEval's shape; save the sentences as one JSON list, in a file named *.json")
    try:
        line = _Line.model_validate(record)
    except ValidationError as error:
        raise ThreadtoneError(explain(error)) from None
    comment = comment_from({**record, "platform": record.get("platform") or platform})
    flags: dict[str, Any] = {flag: _rounded(getattr(line, flag)) for flag in (*FLAGS, *INTENTS)}
    stances = as_label(Stance(s.name, s.positive or 0, s.negative or 0, s.neutral or 0) for s in line.stances)
    opinions = tuple(_opinion(comment.text, each) for each in line.opinions)
    analysis = Analysis(opinions, emotion=line.emotion, attitude=line.attitude, stances=stances, **flags)
    _check(comment, analysis)
    person, blind, parent = line.person or None, line.round == "blind", line.parent or None
    if line.judge and (person or blind):
        raise ThreadtoneError("a judge's label names no person, and is no blind vote")
    sampled, side = _sampled(record, line.sampled), _side(record)
    return Entry(comment, analysis, person, blind, sampled, parent, side, line.outdated, line.judge or None)


def semeval_entries(path: Path, platform: str) -> Iterator[Entry | Unreadable]:
    """A span with gaps becomes the stretch that covers it. `PLATFORM::ID`, as exports write it, names a comment."""
    for sent_id, (example, record) in read_with_records(path).items():
        try:
            outdated = record.get("outdated") is True
            named, _, id_ = (_TEXT_SUFFIX.sub("", sent_id) if outdated else sent_id).partition("::")
            key = {"platform": named, "id": id_} if id_ else {"platform": platform, "id": sent_id}
            comment = comment_from({**key, "text": example.passage.text, "thread_id": record.get("thread_id")})
            sampled = _sampled(record, record.get("sampled"))
            yield Entry(comment, _analysis(comment, example), sampled=sampled, split=_side(record), outdated=outdated)
        except ThreadtoneError as error:
            yield Unreadable(f"{path}, sentence {sent_id}", str(error), "")


def write_labels(path: Path, labels: Sequence[Label], stances: Sequence[Mapping[str, Any]] = ()) -> None:
    if is_semeval(path):
        sentences = [
            semeval_sentence(_sent_id(each), example.passage.text, example.opinions or ())
            | {"thread_id": each.thread_id, **_use(each)}
            for each in labels
            for example in [example_from(each.passage, each.analysis)]
        ]
        content = json.dumps(sentences, ensure_ascii=False, indent=1) + "\n"
    else:
        content = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in (*map(_record, labels), *stances))
    try:
        write_whole(path, content.encode())
    except (OSError, ValueError) as error:
        raise ThreadtoneError(f"Cannot write {path}: {getattr(error, 'strerror', error)}.") from None


def _sent_id(label: Label) -> str:
    """Each text of an edited comment needs an id of its own."""
    suffix = f"::{sha256(label.passage.text.encode()).hexdigest()[:12]}" if label.outdated else ""
    return f"{label.platform}::{label.id}{suffix}"


def _record(label: Label) -> dict[str, Any]:
    fields = public_fields(label.analysis)
    del fields["evidence"]
    for opinion in fields["opinions"]:
        del opinion["confidence"]
    place = {name: getattr(label, name) for name in ("platform", "id", "thread_id", "parent_id")}
    made = {label.source: label.person, "round": "blind" if label.blind else "decided"}
    return {**place, **asdict(label.passage), **fields, **made, **_use(label)}


def _use(label: Label) -> dict[str, Any]:
    marks = {name: True for name in ("assumed", "outdated") if getattr(label, name)}
    return {"split": label.split, "sampled": label.sampled, **marks}


def _sampled(record: Mapping[str, Any], said: object) -> bool | None:
    return said if isinstance(said, bool) and not record.get("assumed") else None


def _side(record: Mapping[str, Any]) -> Split | None:
    """Another program's `dev` is neither of ours."""
    return next((side for side in get_args(Split) if side == record.get("split")), None)


def _rounded(value: float | None) -> float | None:
    return value if value is None or value == UNSURE else float(value > UNSURE)


def _opinion(text: str, given: _Opinion) -> Opinion:
    def span(each: _Span) -> Span:
        return Span(each.start, each.end, text[each.start : each.end] if each.text is None else each.text)

    target, holder = (span(each) if each else None for each in (given.target, given.holder))
    about, other = ((name or "").strip() or None for name in (given.about, given.compared_to))
    meant = given.meant or given.polarity
    return Opinion(span(given.expression), given.polarity, meant, target, holder, about, other, topic=given.topic)


def _analysis(comment: Comment, example: Example) -> Analysis:
    def span(ranges: Ranges) -> Span | None:
        if not ranges:
            return None
        start, end = min(start for start, _ in ranges), max(end for _, end in ranges)
        return Span(start, end, storable(comment.text[start:end]))

    opinions = []
    for each in example.opinions or ():
        if (expression := span(each.expression)) is None:
            raise ThreadtoneError("an opinion has no Polar_expression; give it one, or remove it")
        opinions.append(Opinion(expression, each.polarity, each.polarity, span(each.target), span(each.holder)))
    _check(comment, analysis := Analysis(tuple(opinions)))
    return analysis


def _check(comment: Comment, analysis: Analysis) -> None:
    if comment.deleted or not comment.text.strip():
        raise ThreadtoneError("there is no text to label")
    try:
        check_spans(comment.text, analysis)
    except ThreadtoneError as error:
        raise ThreadtoneError(f"{error} Offsets count code points from 0, and the end is left out.") from None
