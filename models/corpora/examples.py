"""The one shape that every corpus is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...core.analysis import ABSENT, ATTITUDES, EMOTIONS, FLAGS, PRESENT, Analysis, Passage, Polarity, Span
from ..tasks import TASKS

Split = Literal["train", "dev", "test"]

Ranges = tuple[tuple[int, int], ...]
"""A span as `(start, end)` pairs of code points: several where it has gaps, none where it is absent."""


@dataclass(frozen=True, slots=True)
class LabelledOpinion:
    expression: Ranges
    polarity: Polarity
    target: Ranges = ()
    holder: Ranges = ()
    meant: Polarity | None = None
    about: str | None = None
    compared_to: str | None = None
    weight: float = 1.0
    """Below 1 where the label is a teacher model's guess."""
    topic: str | None = None


@dataclass(frozen=True, slots=True)
class LabelledStance:
    spellings: tuple[str, ...]
    polarity: Polarity | None
    """None where the writer takes no stance on it."""
    is_name: bool = True
    """False for a common noun."""
    topics: tuple[tuple[Polarity, str], ...] | None = ()
    """The reasons that the writer gives, each with its own side. None where they are not labelled."""


@dataclass(frozen=True, slots=True)
class Example:
    """A passage and whatever its corpus labels. What the corpus leaves unlabelled adds nothing to the loss."""

    passage: Passage
    opinions: tuple[LabelledOpinion, ...] | None = None
    """None where opinions are not labelled, and empty where there are none."""
    named: bool = False
    """Whether `about` and `compared_to` are labelled, so that None there means "nothing"."""
    labels: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """For each labelled task, a share for each of its classes."""
    language: str | None = None
    stances: tuple[LabelledStance, ...] | None = None
    """One for each thing that the thread is about."""
    intents: tuple[float, ...] | None = None
    topical: bool = False
    """Whether the opinions' topics are labelled, so that None there means "none"."""
    unasked: tuple[str, ...] | None = None
    """Where `stances` covers only some things: the names of others, and `UNNAMED` if its stance is not labelled."""


def one_of(task: str, label: str) -> tuple[float, ...]:
    return tuple(float(label == name) for name in TASKS[task])


def share_present(share: float) -> tuple[float, ...]:
    """A flag's label, from the share of raters who saw it."""
    return (1 - share, 0.0, share)


def example_from(passage: Passage, analysis: Analysis, language: str | None = None) -> Example:
    """The example that a set of labels makes. A flag between absent and present counts as unsure."""
    labels = {
        flag: one_of(flag, {ABSENT: "absent", PRESENT: "present"}.get(value, "unsure"))
        for flag in FLAGS
        if (value := getattr(analysis, flag)) is not None
    }
    if analysis.emotion in EMOTIONS:
        labels["emotion"] = one_of("emotion", analysis.emotion)
    if analysis.attitude in ATTITUDES:
        labels["attitude"] = one_of("attitude", analysis.attitude)
    opinions = tuple(
        LabelledOpinion(
            ranges_of(o.expression),
            o.polarity,
            ranges_of(o.target),
            ranges_of(o.holder),
            o.meant,
            o.about,
            o.compared_to,
            o.confidence,
            o.topic,
        )
        for o in analysis.opinions
    )
    return Example(passage, opinions, True, labels, language)


def ranges_of(span: Span | None) -> Ranges:
    return ((span.start, span.end),) if span else ()
