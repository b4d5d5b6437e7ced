"""A floor under the shipped weights, on the test split of the package's own comments."""

import os
from random import Random

import pytest

from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora.threads import written_stances
from threadtone.models.metrics.evaluation import evaluate
from threadtone.models.metrics.stances import stance_figures

# About four points under what the weights score, since int8 differs between processors by up to three.
FIGURES = ("verdict_f1", "tuple_f1", "subject_f1", "stance_f1", "subtext_auc", "sarcasm_auc")
FLOORS = {
    ("default", "en"): (75, 64, 61, 62, 88, 92),
    ("default", "zh"): (74, 63, 54, 62, 82, 90),
    ("fast", "en"): (73, 61, 55, 56, 87, 90),
    ("fast", "zh"): (62, 45, 39, 49, 82, 90),
}


@pytest.mark.shipped
@pytest.mark.parametrize(("name", "language"), FLOORS)
def test_the_shipped_model_is_no_worse_than_its_floor(name, language):
    model = load_analyzer(name, device="cpu", encoders=os.environ.get("THREADTONE_ENCODERS"))
    held_out = [each for each in written_stances("test") if each.language == language]
    examples = Random(0).sample(held_out, 300)
    analyses = list(model.pipe(each.passage for each in examples))
    figures = evaluate(examples, analyses).figures() | stance_figures(examples, analyses)
    floors = zip(FIGURES, FLOORS[name, language], strict=True)
    assert {each: figures[each] for each, floor in floors if figures[each] < floor} == {}
