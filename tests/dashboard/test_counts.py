"""Flags, intents and intervals, from the model's answer to the views, the pages and the editor."""

import re
from html import unescape

import pytest

from threadtone import Analysis, Comment, Stance
from threadtone.answers.subjects import save_subject
from threadtone.core.intervals import net_interval
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.results import save_label
from threadtone.storage.labels.stances import Reading, save_readings

AGAINST = {"stances": (Stance("Foldo", 0.1, 0.8, 0.0),), "names": ("Foldo",), "network": "english"}
ANSWERS = {
    "Foldo lost them again, lovely": Analysis(sarcasm=0.4, subtext=0.4, problem=0.3, question=0.01, **AGAINST),
    "Foldo is slow": Analysis(sarcasm=0.05, subtext=0.05, problem=0.01, **AGAINST),
    "Does Foldo sync?": Analysis(question=0.9, names=("Foldo",), network="english"),
    "What time is it?": Analysis(question=0.9, network="english"),
}
INTENTS = "SELECT subject, intent, comments FROM subject_intents ORDER BY 1, 2"


class Scripted:
    version = "scripted"

    def pipe(self, passages):
        return (ANSWERS[passage.text] for passage in passages)


@pytest.fixture
def step(db):
    step = BatchStep(db, Scripted)
    step.process([Comment(id=str(n), text=text, created_at="2026-03-01T09:00Z") for n, text in enumerate(ANSWERS)])
    return step


def listed(client, address):
    return int(re.search(r'data-total="(\d+)"', client.get(address).text)[1])


def test_a_flag_under_even_odds_counts_and_its_list_and_its_card_agree(step, client, rows):
    assert rows("SELECT comments, subtext, sarcastic FROM subject_totals") == [(2, 1, 1)]
    assert listed(client, "/comments?subtext=sarcasm") == 1
    page = client.get("/comments?subtext=sarcasm").text
    assert "sarcasm 40%" in page
    assert "problem 30%" in page


def test_a_label_that_is_unsure_does_not_count(step, db, rows):
    save_label(db, "unknown", "0", Analysis(sarcasm=0.5, problem=0.5, stances=(Stance("Foldo", 0, 1, 0),)), "someone")
    assert rows("SELECT comments, sarcastic FROM subject_totals") == [(2, 0)]
    assert rows(INTENTS) == [("Foldo", "question", 1)]


def test_confirming_keeps_the_flags_and_intents_that_the_card_showed(step, client, rows):
    [(pk, network)] = rows("SELECT comment_pk, network FROM comment_facts WHERE comment_id = '0'")
    assert network == "english"
    client.post(f"/corrections/{pk}", json=client.get(f"/corrections/{pk}").json() | {"person": "someone"})
    found = rows("SELECT sarcasm, problem, question, request, network FROM comment_facts WHERE source = 'person'")
    assert found == [(1, 1, 0, None, None)]


def test_an_intent_counts_for_what_the_comment_names_or_judges_and_follows_it(step, db, rows):
    save_subject(db, Subject("Foldo", parent="Apps"))
    assert rows(INTENTS) == [(name, intent, 1) for name in ("Apps", "Foldo") for intent in ("problem", "question")]
    assert rows("SELECT DISTINCT text FROM intent_comments WHERE intent = 'question'") == [("Does Foldo sync?",)]
    list(step.store([Comment(id="2", deleted=True)]))
    assert rows(INTENTS) == [("Apps", "problem", 1), ("Foldo", "problem", 1)]


@pytest.mark.parametrize(("filters", "counts"), [("", 2), ("&polarity=negative", 1), ("&intent=question", 1)])
def test_each_count_of_intents_opens_as_many_comments(step, client, filters, counts):
    links = re.findall(
        r'href="([^"]+voicing[^"]+)" data-count="(\d+)"', client.get(f"/subject?subject=Foldo{filters}").text
    )
    assert [(listed(client, unescape(address)), count) for address, count in links] == [(1, "1")] * counts
    assert listed(client, "/comments?intent=question") == 2


def test_the_page_and_the_views_narrow_the_interval_alike(step, db, client, rows):
    [(pk, text)] = rows("SELECT comment_pk, text FROM comment_facts WHERE comment_id = '1'")
    save_readings(db, [Reading(pk, text, StanceLabel("Foldo", "negative"), "judge", "some-model")])
    low, high = net_interval(2, 0, 2, labelled=1)
    for view in ("subject_totals", "subject_days"):
        assert rows(f"SELECT labelled, net_low, net_high FROM {view}") == [pytest.approx((1, low, high))]
    page = client.get("/subject?subject=Foldo").text
    assert f"between −100 and +{100 * high:.0f}" in page
    assert f"−100 to +{100 * high:.0f}" in page
