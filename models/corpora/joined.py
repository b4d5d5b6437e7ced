"""Long comments made from short ones. Written comments are shorter than real ones, and hold fewer opinions each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Final

from ...core.analysis import FLAGS
from .examples import Example, LabelledOpinion, Ranges

_MOST: Final = 4
_SENTENCE_ENDS: Final = tuple(".!?。！？…")


def joined(examples: Iterable[Example]) -> Iterator[Example]:
    """Replies to one parent, two to four at a time, as if one person had written them."""
    siblings, random = defaultdict[object, list[Example]](list), Random(0)
    for example in examples:
        siblings[example.passage.parent, example.passage.title].append(example)
    for waiting in siblings.values():
        random.shuffle(waiting)
        while len(waiting) > 1:
            size = random.randint(2, _MOST)
            yield _joined(waiting[:size], random)
            del waiting[:size]


def _joined(parts: Sequence[Example], random: Random) -> Example:
    text, opinions = "", list[LabelledOpinion]()
    for part in parts:
        if text:
            runs_on = text.endswith(_SENTENCE_ENDS) and ">" not in text + part.passage.text and random.random() < 0.6
            text += " " if runs_on else "\n\n"
        opinions += (_moved(opinion, len(text)) for opinion in part.opinions or ())
        text += part.passage.text
    # The whole has a flag if a part has. Emotion and attitude do not add up, and stay unlabelled.
    flags = (flag for flag in FLAGS if all(flag in part.labels for part in parts))
    labels = {flag: min(part.labels[flag] for part in parts) for flag in flags}
    return replace(parts[0], passage=replace(parts[0].passage, text=text), opinions=tuple(opinions), labels=labels)


def _moved(opinion: LabelledOpinion, by: int) -> LabelledOpinion:
    def moved(ranges: Ranges) -> Ranges:
        return tuple((start + by, end + by) for start, end in ranges)

    return replace(
        opinion, expression=moved(opinion.expression), target=moved(opinion.target), holder=moved(opinion.holder)
    )
