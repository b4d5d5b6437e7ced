"""Figures for stances, topics and intents."""

from collections.abc import Sequence

import numpy as np

from ...core.analysis import INTENTS, Analysis, Stance
from ...core.names import name_key
from ...core.stances import side_taken
from ..corpora.examples import Example, LabelledStance
from ..corpora.topics import usual_name
from .evaluation import auc


def stance_figures(examples: Sequence[Example], analyses: Sequence[Analysis]) -> dict[str, float]:
    """`stance_f1` is over each comment and named subject, for or against. Mixed stances are left out."""
    right = labelled = given = 0
    for example, analysis in zip(examples, analyses, strict=True):
        for wanted in (each for each in example.stances or () if each.is_name and each.polarity != "neutral"):
            found = side_taken(stances_on(wanted, analysis))
            polarity = found.polarity if found and found.polarity != "neutral" else None
            right += polarity is not None and polarity == wanted.polarity
            labelled, given = labelled + bool(wanted.polarity), given + bool(polarity)
    figures = {"stance_f1": 200 * right / (labelled + given)} if labelled else {}
    figures |= _topic_figures(examples, analyses)
    pairs = [(e.intents, a) for e, a in zip(examples, analyses, strict=True) if e.intents and a.request is not None]
    for number, intent in enumerate(INTENTS):
        truths = np.array([intents[number] for intents, _ in pairs])
        if (area := auc(truths, np.array([getattr(analysis, intent) for _, analysis in pairs]))) is not None:
            figures[f"{intent}_auc"] = 100 * area
    return figures


def stances_on(wanted: LabelledStance, analysis: Analysis) -> list[Stance]:
    """Those on a name that begins with one of the subject's spellings."""
    keys = tuple(map(name_key, wanted.spellings))
    return [each for each in analysis.stances if name_key(each.name).startswith(keys)]


def _topic_figures(examples: Sequence[Example], analyses: Sequence[Analysis]) -> dict[str, float]:
    """`topic_name_f1` is over each comment's distinct topics, by their very names, where its opinions have labels."""
    right = total = 0
    for example, analysis in (pair for pair in zip(examples, analyses, strict=True) if pair[0].topical):
        wanted, given = (
            {usual_name(each.topic) for each in side if each.topic}
            for side in (example.opinions or (), analysis.opinions)
        )
        right, total = right + len(wanted & given), total + len(wanted) + len(given)
    return {"topic_name_f1": 200 * right / total} if total else {}
