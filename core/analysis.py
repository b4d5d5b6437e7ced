"""What a model reads and what it answers. A person's labels have the same shape as a model's answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Final, Literal, Protocol, get_args

Polarity = Literal["positive", "negative", "neutral"]
Emotion = Literal["anger", "fear", "disgust", "trust", "joy", "surprise", "anticipation", "sadness", "none"]
Attitude = Literal["support", "oppose", "neutral"]

POLARITIES: Final[tuple[Polarity, ...]] = get_args(Polarity)
EMOTIONS: Final[tuple[Emotion, ...]] = get_args(Emotion)
ATTITUDES: Final[tuple[Attitude, ...]] = get_args(Attitude)
FLAGS: Final = ("subtext", "sarcasm", "metaphor", "exaggeration", "homophone")
INTENTS: Final = ("request", "question", "problem")

UNNAMED: Final = ""

# A flag's value in a label. A model gives any probability between the first and the last.
ABSENT, UNSURE, PRESENT = 0.0, 0.5, 1.0

MAX_TEXT_LENGTH: Final = 100_000
CONTEXT_LENGTH: Final = 1_000
"""How many code points of a parent or a title can affect a result."""


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a comment, in code points: `comment.text[start:end] == text`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Opinion:
    """One evaluation. No holder means the writer; no target means that the comment has no words for it."""

    expression: Span
    polarity: Polarity
    meant: Polarity
    """The intended polarity, which differs from the worded one under sarcasm."""
    target: Span | None = None
    holder: Span | None = None
    about: str | None = None
    """The name of the thing judged, as the comment, its parent or the title spells it."""
    compared_to: str | None = None
    confidence: float = 1.0
    topic: str | None = None
    """What is judged, such as `price`, whatever the side or the wording. Mere praise or blame has none.

    In a label, None leaves the topic to the model, and an empty text says that there is none.
    """
    topic_code: str | None = field(default=None, repr=False, compare=False)
    """A model's vector for what is judged, in the form of `core.topics`. Opinions on like topics have like vectors."""


@dataclass(frozen=True, slots=True)
class Stance:
    """The chances that the writer is for, against, or mixed about a thing. What they leave is that of no stance."""

    name: str
    """As the comment, its parent or the title spells it. It is `UNNAMED` for a thing that none of them names."""
    positive: float
    negative: float
    neutral: float


@dataclass(frozen=True, slots=True)
class Analysis:
    """Everything found in one comment. The five flags and three intents are probabilities; None means "not judged"."""

    opinions: tuple[Opinion, ...] = ()
    subtext: float | None = None
    sarcasm: float | None = None
    metaphor: float | None = None
    exaggeration: float | None = None
    homophone: float | None = None
    emotion: Emotion | None = None
    attitude: Attitude | None = None
    """The stance toward the parent, or toward the title for a top-level comment."""
    evidence: tuple[Span, ...] = ()
    """The words that the subtext head's attention weighed most."""
    request: float | None = None
    question: float | None = None
    problem: float | None = None
    stances: tuple[Stance, ...] = ()
    """On the names in the comment and its context. Those with under one chance in ten of any stance are left out."""
    names: tuple[str, ...] = ()
    """The products, firms, works and people that the comment's own text names, with or without a stance."""
    nouns: tuple[str, ...] = ()
    """Those of the things in `opinions` and `stances` that are common nouns, such as `model`, and not names."""
    network: str | None = None
    """Which of the model's networks read the comment."""


def public_fields(analysis: Analysis) -> dict[str, Any]:
    """What a user's program or file gets. A topic's vector means nothing outside the database."""
    return _plain(analysis)


_PUBLIC: Final = {
    kind: [each.name for each in fields(kind) if each.name != "topic_code"]
    for kind in (Span, Opinion, Stance, Analysis)
}


def _plain(value: Any) -> Any:
    """`asdict` copies every value deeply, which takes longer than making the analysis did."""
    if names := _PUBLIC.get(type(value)):
        return {name: _plain(getattr(value, name)) for name in names}
    return type(value)(map(_plain, value)) if type(value) in (tuple, list) else value


@dataclass(frozen=True, slots=True)
class Passage:
    """A plain text to analyse, with its context."""

    text: str
    parent: str | None = None
    title: str | None = None


class Model(Protocol):
    """What the rest of the package needs of an analyzer, so that it need not import one."""

    @property
    def version(self) -> str: ...

    def pipe(self, passages: Iterable[Passage]) -> Iterator[Analysis]:
        """One analysis for each passage, in order. None depends on the other passages."""
        ...

    def warm_up(self) -> None:
        """Load all that it needs now, so that no comment waits for it and a fault shows at once."""
        ...

    def prepare(self) -> None:
        """As `warm_up`, but what a feed may never need is only fetched and built, and takes no memory."""
        ...
