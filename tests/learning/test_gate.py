import json
import random

import pytest

from threadtone import Analysis, Opinion, Span
from threadtone.core.analysis import Passage
from threadtone.learning import gate
from threadtone.learning.comparison import figures_of, shows_gain
from threadtone.learning.scores import scores_of
from threadtone.learning.versions import import_version
from threadtone.models.corpora.examples import example_from
from threadtone.storage.labels.splits import split_of
from threadtone.storage.versions.checks import list_verdicts
from threadtone.storage.versions.registry import promote, promoted_versions

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


def answer(right, sarcasm=None):
    polarity = "positive" if right else "negative"
    return Analysis((Opinion(Span(0, 4, "good"), polarity, polarity),), sarcasm=sarcasm)


def compared(size, now, before, sarcasm=(1, 1)):
    """Figures of two models that are right on the first `now` and `before` comments, and see sarcasm or do not."""
    examples = [example_from(Passage("good"), answer(True, n % 2)) for n in range(size)]
    models = zip((now, before), sarcasm, strict=True)
    answers = ([answer(n < k, n % 2 * sees) for n in range(size)] for k, sees in models)
    return figures_of(*(scores_of(examples, each, [()] * size) for each in answers))


@pytest.mark.parametrize(
    ("own", "shipped", "passed", "reason"),
    [
        ((40, 30, 20), (200, 150, 150), True, "A real gain"),
        ((40, 30, 20), (200, 147, 150), True, "A real gain"),
        ((40, 20, 20, (1, 0)), (200, 150, 150), True, "subtext +50.0"),
        ((40, 22, 20), (200, 190, 150), False, "No real gain"),
        ((40, 20, 20), (200, 150, 150), False, "No real gain"),
        ((40, 30, 20), (200, 135, 150), False, "on the shipped test set"),
        ((40, 30, 20, (0, 1)), (200, 150, 150), False, "sarcasm_auc -50.0"),
        ((40, 18, 20, (1, 0)), (200, 150, 150), False, "Worse: opinions -5.0"),
        ((12, 6, 6, (1, 0)), (200, 150, 150), False, "No real gain"),
    ],
)
def test_only_a_real_gain_with_no_task_clearly_worse_passes(own, shipped, passed, reason):
    verdict = shows_gain({"own": compared(*own), "shipped": compared(*shipped)}, tolerance=2)
    assert (verdict[0], reason in verdict[1]) == (passed, True), verdict


@pytest.mark.parametrize(
    ("name", "high", "others", "passed"),
    [
        ("homophone_auc", -0.3, 0, False),
        ("homophone_auc", -0.3, 15, True),
        ("homophone_auc", -1.5, 15, False),
        ("subtext", -0.3, 15, False),
    ],
)
def test_one_fall_among_many_figures_must_be_the_clearer_unless_it_is_a_headline(name, high, others, passed):
    steady = {f"task_{n}": {"change": 0, "low": -2, "high": 2} for n in range(others)}
    own = {"opinions": {"change": 6, "low": 3, "high": 9}}
    shipped = {name: {"change": -3, "low": -6 - high, "high": high}} | steady
    assert shows_gain({"own": own, "shipped": shipped}, tolerance=2)[0] is passed


@only_sqlite
def test_a_model_trained_on_shuffled_labels_is_rejected(cli, db, label, feed, settings, better, monkeypatch):
    monkeypatch.setenv("THREADTONE_MODEL", str(better.folder))
    lines = feed(150)
    train = [line for line in lines if split_of("unknown", line["thread_id"]) == "train"]
    shuffled = random.Random(0).sample([line["opinions"] for line in train], len(train))
    for line, opinions in zip(train, shuffled, strict=True):
        line["opinions"] = [o for o in opinions if max(o["target"]["end"], o["expression"]["end"]) <= len(line["text"])]
    label(lines)
    assert json.loads(cli("retrain", "--steps", 40, "--json").stdout)["trained"]
    printed = json.loads(cli("evaluate", "--promote", "--json").stdout)
    assert (printed["outcome"], printed["promoted"], promoted_versions(db)) == ("rejected", False, [])
    assert printed["reason"].startswith("Worse: opinions")
    assert [each.reason for each in list_verdicts(db)] == [printed["reason"]]
    assert "rejected" in cli("models", "list").stdout


def test_a_candidate_waits_for_test_labels_and_is_promoted_only_when_asked(db, label, feed, settings, better):
    import_version(db, settings, better.folder)
    label(feed(30))
    assert gate.run_gate(db, settings, promote=True).verdict.outcome == "waiting"
    label(feed(150))
    assert gate.run_gate(db, settings).verdict.outcome == "passed"
    assert promoted_versions(db) == []
    assert [gate.run_gate(db, settings, promote=True).promoted for _ in range(3)] == [True, False, False]
    assert [each.outcome for each in list_verdicts(db)] == ["waiting", "passed", "scored"]


@only_sqlite
def test_no_number_of_picked_labels_promotes_a_candidate(db, label, feed, settings, better):
    import_version(db, settings, better.folder)
    label([line | {"sampled": False} for line in feed(150)])
    assert len(gate.held_out(db, settings)) > settings.gate_min_labels
    assert gate.run_gate(db, settings, promote=True).verdict.outcome == "waiting"
    assert promoted_versions(db) == []


@only_sqlite
def test_a_verdict_on_a_baseline_that_was_replaced_meanwhile_promotes_nothing(
    cli, db, label, feed, settings, better, monkeypatch
):
    label(feed(150))
    import_version(db, settings, better.folder)
    monkeypatch.setattr(gate, "shows_gain", lambda *given: promote(db, "another", "meanwhile") and shows_gain(*given))
    assert "Evaluate it again" in cli("evaluate", "--promote", code=1).output
    assert promoted_versions(db) == ["another"]
