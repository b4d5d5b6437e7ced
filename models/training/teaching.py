"""Distillation: one network labels texts for another, which is smaller or is its own successor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.batches import batched
from ..corpora.examples import Example, example_from
from ..runtime.analyses import Answers
from ..runtime.reader import Reader
from ..spec import Calibration, Spec
from ..tasks import TASKS


def taught(teacher: Reader, examples: Sequence[Example]) -> Iterator[Example]:
    """The examples' texts with the teacher's labels, which are soft: an opinion weighs as much as its confidence."""
    spec = replace(teacher.spec, calibration=Calibration())
    for batch in batched(examples, 4_096):
        answers, numbers = teacher.answers([example.passage for example in batch])
        if answers is None:
            continue
        shares = _shares(teacher, answers)
        for row, (number, analysis) in enumerate(zip(numbers, answers.analyses(spec, teacher.topics), strict=True)):
            labels = {task: tuple(each[row]) for task, each in shares.items() if getattr(analysis, task) is not None}
            example = example_from(batch[number].passage, analysis, batch[number].language)
            yield replace(example, labels=labels, named="about" in spec.outputs, topical=bool(spec.topics))


def softened(teacher: Reader, examples: Sequence[Example]) -> list[Example]:
    """With the teacher's shares in place of each flag, emotion, attitude and intent.

    A rare flag has only a few positives in a short run. Shares hold it in place on every comment.
    """
    found = [teachable(teacher.spec, each) for each in examples]
    answers, numbers = teacher.answers([example.passage for example in examples])
    shares = _shares(teacher, answers) if answers else {}
    intents = answers.intents(teacher.spec) if answers else []
    for row, number in enumerate(numbers):
        labels = {
            task: tuple(shares[task][row]) if task in shares else own for task, own in found[number].labels.items()
        }
        found[number] = replace(
            found[number], labels=labels, intents=None if None in intents[row] else tuple(intents[row])
        )
    return found


def teachable(spec: Spec, example: Example) -> Example:
    """Without the labels of heads that the network was never taught. A short run cannot teach them from nothing."""
    if "stances" not in spec.outputs:
        example = replace(example, stances=None)
    if "intents" not in spec.outputs:
        example = replace(example, intents=None)
    if spec.topics:
        return example
    opinions = example.opinions and tuple(replace(each, topic=None) for each in example.opinions)
    stances = example.stances and tuple(replace(each, topics=None) for each in example.stances)
    return replace(example, opinions=opinions, stances=stances, topical=False)


def _shares(teacher: Reader, answers: Answers) -> dict[str, list[list[float]]]:
    return {task: answers.shares(task).round(4).tolist() for task in TASKS if task in teacher.spec.outputs}
