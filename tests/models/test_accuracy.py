"""A floor under the shipped weights, on the test split of the package's own comments."""

from random import Random

import pytest

from threadtone.models.corpora.threads import written_stances
from threadtone.models.metrics.evaluation import evaluate
from threadtone.models.metrics.stances import stance_figures

# About four points under what the weights score, since int8 differs between processors by up to three.
FIGURES = ("verdict_f1", "tuple_f1", "subject_f1", "stance_f1", "subtext_auc", "sarcasm_auc")
FLOORS = {"en": (75, 64, 61, 62, 88, 92), "zh": (74, 63, 54, 62, 82, 90)}


@pytest.mark.shipped
@pytest.mark.parametrize("language", FLOORS)
def test_the_shipped_model_is_no_worse_than_its_floor(shipped, language):
    held_out = [each for each in written_stances("test") if each.language == language]
    examples = Random(0).sample(held_out, 300)
    analyses = list(shipped.pipe(each.passage for each in examples))
    figures = evaluate(examples, analyses).figures() | stance_figures(examples, analyses)
    floors = zip(FIGURES, FLOORS[language], strict=True)
    assert {name: figures[name] for name, floor in floors if figures[name] < floor} == {}
