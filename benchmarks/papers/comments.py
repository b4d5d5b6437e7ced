"""Comments with a class for each task, and the figures of a classifier."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, average_precision_score, f1_score

from threadtone.models.corpora.examples import Example
from threadtone.models.corpora.sentences import Word
from threadtone.models.tasks import TASKS
from threadtone.models.text.cleaning import clean

from .rows import Figures

UNLABELLED: Final = -100

Scores = NDArray[np.float64]
"""[comments, tasks, classes]. The highest is the answer."""


class Labelled(NamedTuple):
    words: tuple[Word, ...]
    labels: tuple[int, ...]


def labelled(example: Example, tasks: Sequence[str]) -> Labelled:
    view = clean(example.passage.text.split())
    words = tuple(Word(view.text[start:end]) for start, end in zip(*view.words(), strict=True))
    shares = (example.labels.get(task) for task in tasks)
    return Labelled(words, tuple(each.index(max(each)) if each else UNLABELLED for each in shares))


def figures_of(comments: Sequence[Labelled], scores: Scores, tasks: Sequence[str]) -> Figures:
    """From 0 to 100, over the classes that occur. The figures of every task but the first begin with its name."""
    figures = {}
    for number, task in enumerate(tasks):
        truths = np.array([comment.labels[number] for comment in comments])
        truths, ranks = truths[truths != UNLABELLED], scores[truths != UNLABELLED, number]
        if not len(truths):
            continue
        classes, sizes = np.unique(truths, return_counts=True)
        f1s = f1_score(truths, ranks.argmax(1), labels=classes, average=None)
        found = {
            "macro_f1": f1s.mean(),
            "weighted_f1": np.average(f1s, weights=sizes),
            "accuracy": accuracy_score(truths, ranks.argmax(1)),
        }
        for label, f1 in zip(classes, f1s, strict=True):
            found[f"{TASKS[task][label]}_f1"] = f1
            found[f"{TASKS[task][label]}_pr_auc"] = average_precision_score(truths == label, ranks[:, label])
        figures |= {f"{task}_" * bool(number) + name: 100 * float(value) for name, value in found.items()}
    return figures
