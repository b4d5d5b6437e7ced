"""A floor under the shipped weights, on the test split of the package's own comments."""

from random import Random

import pytest

from threadtone.models.corpora.written import written
from threadtone.models.metrics.evaluation import evaluate

# About four points under what the weights score, since int8 differs between processors by up to three.
FLOORS = {
    "en": {"verdict_f1": 74, "tuple_f1": 63, "subject_f1": 52, "subtext_auc": 85, "sarcasm_auc": 92},
    "zh": {"verdict_f1": 69, "tuple_f1": 60, "subject_f1": 49, "subtext_auc": 84, "sarcasm_auc": 88},
}


@pytest.mark.shipped
@pytest.mark.parametrize("language", FLOORS)
def test_the_shipped_model_is_no_worse_than_its_floor(shipped, language):
    held_out = [each for part in ("natural", "rich") for each in written(part, "test") if each.language == language]
    examples = Random(0).sample(held_out, 300)
    figures = evaluate(examples, list(shipped.pipe(each.passage for each in examples))).figures()
    assert {name: figures[name] for name, floor in FLOORS[language].items() if figures[name] < floor} == {}
