"""Distillation: a larger network labels texts for a smaller one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.batches import batched
from ..corpora.examples import Example, example_from
from ..reader import Reader
from ..spec import Calibration
from ..tasks import TASKS


def taught(teacher: Reader, examples: Sequence[Example]) -> Iterator[Example]:
    """The examples' texts with the teacher's labels, which are soft: an opinion weighs as much as its confidence."""
    spec = replace(teacher.spec, calibration=Calibration())
    for batch in batched(examples, 4_096):
        answers, numbers = teacher.answers([example.passage for example in batch])
        if answers is None:
            continue
        shares = {task: answers.shares(task).round(3).tolist() for task in TASKS if task in spec.outputs}
        for row, (number, analysis) in enumerate(zip(numbers, answers.analyses(spec), strict=True)):
            labels = {task: tuple(each[row]) for task, each in shares.items() if getattr(analysis, task) is not None}
            example = example_from(batch[number].passage, analysis, batch[number].language)
            yield replace(example, labels=labels, named="about" in spec.outputs)
