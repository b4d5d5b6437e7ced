"""Topics as the tensors that the losses compare with. The classes are none, the target's words, and each topic."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.analysis import POLARITIES
from ..corpora.examples import Example, LabelledOpinion
from ..corpora.topics import usual_name
from ..spec import FIRST_TOPIC, NO_TOPIC, OWN_WORDS, Topics
from ..text.windows import Reading
from .targets import word_tuple

_STEM: Final = 5


class TopicTargets(NamedTuple):
    opinions: Tensor
    """[q, classes]: those that are right for each of `Targets.queries`, which is all of them if it is unlabelled."""
    reasons: Tensor
    """[r, 2]: the comment and the polarity of each reason for a stance, where no opinion has it as its label."""
    given: Tensor
    """[r, classes]"""


def topic_targets(examples: Sequence[Example], comments: Sequence[Sequence[Reading]], topics: Topics) -> TopicTargets:
    numbers = {name: number for number, name in enumerate(topics, FIRST_TOPIC)}
    classes = np.arange(FIRST_TOPIC + len(topics))
    unlabelled = classes >= 0

    def right(topic: str | None) -> np.ndarray:
        if not topic:
            return classes == NO_TOPIC
        return classes == numbers[name] if (name := usual_name(topic)) in numbers else classes != NO_TOPIC

    opinions, reasons, given = [unlabelled], [(0, 0)], [unlabelled]
    for owner, (example, readings) in enumerate(zip(examples, comments, strict=True)):
        for opinion in (o for each in readings for o in example.opinions or () if word_tuple(o, each.own).expression):
            wanted = right(opinion.topic) if example.topical or opinion.topic is not None else unlabelled
            if opinion.topic and _names_its_topic(opinion, example.passage.text, usual_name(opinion.topic) in numbers):
                wanted = (classes == OWN_WORDS) | (wanted if usual_name(opinion.topic) in numbers else False)
            opinions.append(wanted)
        reasoned = () if example.topical else example.stances or ()
        for stance in (each for each in reasoned if each.is_name and each.topics is not None):
            for side, topic in stance.topics or ([(stance.polarity, None)] if stance.polarity else ()):
                reasons.append((owner, POLARITIES.index(side)))
                given.append(right(topic))
    return TopicTargets(torch.from_numpy(np.array(opinions)), torch.tensor(reasons), torch.from_numpy(np.array(given)))


def _names_its_topic(opinion: LabelledOpinion, text: str, known: bool) -> bool:
    """Labels are in English. In another script, a target that is not the subject stands for a topic that is rare."""
    target, topic = " ".join(text[start:end] for start, end in opinion.target).lower(), (opinion.topic or "").lower()
    if known or not target:
        return target.removesuffix("s") == topic.removesuffix("s")
    if not target.isascii():
        return len(target) > 1 and target not in (opinion.about or "").lower()
    return bool({word[:_STEM] for word in target.split()} & {word[:_STEM] for word in topic.split()})
