import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from threadtone import Analysis, Passage
from threadtone.models.corpora.examples import Example, LabelledOpinion, example_from, share_present
from threadtone.models.corpora.notation import analysis_from
from threadtone.models.corpora.semeval import semeval_sentence
from threadtone.models.metrics.evaluation import evaluate

TEXT = "I love the big red kettle"
LOVE, KETTLE, WHOLE_KETTLE, WRITER = ((2, 6),), ((19, 25),), ((11, 25),), ((0, 1),)
GOLD = LabelledOpinion(LOVE, "positive", WHOLE_KETTLE, WRITER)


@pytest.fixture
def score(cli, tmp_path):
    def run(*predicted, sent_id="1", code=0):
        (tmp_path / "gold.json").write_text(json.dumps([semeval_sentence("1", TEXT, [GOLD])]), encoding="utf-8-sig")
        (tmp_path / "found.json").write_text(json.dumps([semeval_sentence(sent_id, TEXT, predicted)]))
        result = cli("score", "gold.json", "found.json", "--json", code=code)
        return result.stderr if code else json.loads(result.stdout)

    return run


def test_a_partial_span_earns_its_share_of_tokens(score):
    figures = score(LabelledOpinion(LOVE, "positive", KETTLE, WRITER))
    assert (figures["precision"], figures["recall"], figures["sf1"]) == pytest.approx((100, 700 / 9, 87.5), abs=1e-3)


def test_a_wrong_polarity_counts_only_without_polarity(score):
    figures = score(LabelledOpinion(LOVE, "negative", WHOLE_KETTLE, WRITER))
    assert (figures["sf1"], figures["nsf1"]) == (0, 100)


def test_an_empty_holder_matches_only_an_empty_one(score):
    assert score(LabelledOpinion(LOVE, "positive", WHOLE_KETTLE))["sf1"] == 0


def test_matching_is_not_one_to_one(score):
    assert score(GOLD, GOLD)["sf1"] == 100


def test_the_best_overlap_counts_whatever_its_polarity(score):
    found = LabelledOpinion(LOVE, "positive", KETTLE, WRITER), LabelledOpinion(LOVE, "negative", WHOLE_KETTLE, WRITER)
    assert score(*found)["recall"] == 100


def test_files_with_other_sentences_are_refused(score):
    assert "same sentences" in score(GOLD, sent_id="2", code=1)


def test_a_file_of_another_shape_is_refused(cli, jsonl):
    assert "SemEval-2022" in cli("score", *[jsonl({"id": 1}, name="gold.json")] * 2, code=1).stderr


def test_comment_figures_match_one_to_one_and_by_what_is_meant():
    passage = Passage("Great, Foldo broke again")

    def analysis(*opinions):
        return analysis_from({"opinions": opinions, "emotion": "anger"}, passage)

    wanted = example_from(passage, analysis(["Great", "+>-", None, "Foldo"], ["broke again", "-", "Foldo", "Foldo"]))
    found = analysis(["Great", "+"], ["broke", "-", "Foldo"], ["again", "-", "Foldo", "Foldo"])
    figures = evaluate([wanted], [found]).figures()
    assert figures["verdict_f1"] == pytest.approx(40)
    assert figures["subject_f1"] == pytest.approx(40)
    assert figures["flipped_f1"] == 0


def test_auc_counts_ties_half_and_lies_in_its_interval():
    random = np.random.default_rng(0)
    truths = random.integers(2, size=300)
    scores = (random.random(300) + 0.3 * truths).round(1)
    examples = [Example(Passage("a"), labels={"sarcasm": share_present(truth)}) for truth in truths]
    evaluation = evaluate(examples, [Analysis(sarcasm=score) for score in scores])
    assert evaluation.figures() == {"sarcasm_auc": pytest.approx(100 * roc_auc_score(truths, scores))}
    low, high = evaluation.intervals()["sarcasm_auc"]
    assert low < evaluation.figures()["sarcasm_auc"] < high < low + 15
