from dataclasses import replace

import pytest

from threadtone import Comment, Stance

from fake import answer

FACTS = "SELECT source, made_by, expression, meant, confidence FROM opinion_facts"


@pytest.fixture
def draft(step, client):
    step.process([Comment(id="1", text="tea is good")])
    return {**client.get("/corrections/1").json(), "person": "someone"}


def test_a_correction_wins_in_the_views_survives_reanalysis_and_can_be_withdrawn(client, step, rows, draft):
    draft["opinions"][0] |= {"expression": [4, 11], "meant": "negative"}
    assert client.post("/corrections/1", json=draft).status_code == 204
    step.analyze([1])
    assert rows(FACTS) == [("person", "someone", "is good", "negative", 1)]
    assert rows("SELECT net FROM subject_totals") == [(-1,)]
    client.post("/corrections/1/withdraw", json={"shown": client.get("/corrections/1").json()["seen"]})
    assert rows(FACTS) == [("model", "fake-1", "good", "positive", 0.75)]
    assert rows("SELECT net FROM subject_totals") == [(1,)]


def test_confirming_makes_the_flags_yes_or_no_and_leaves_the_unjudged_ones(client, rows, draft):
    client.post("/corrections/1", json=draft)
    assert rows("SELECT source, sarcasm, metaphor FROM comment_facts") == [("person", 0, None)]


def test_a_stance_is_shown_and_confirmed_until_an_opinion_is_changed(client, step, model, rows):
    model.pipe = lambda passages: (replace(answer(each), stances=(Stance("<Pot>", 0, 0.6, 0),)) for each in passages)
    step.process([Comment(id="1", text="tea is good")])
    assert "Against &lt;Pot&gt; · 60%" in client.get("/thread", params={"thread": "1"}).text
    counted = "SELECT subject, stance, confidence FROM subject_comments ORDER BY 1"
    client.post("/corrections/1", json=client.get("/corrections/1").json() | {"person": "someone"})
    assert rows(counted) == [("<Pot>", "negative", 1), ("tea", "positive", 1)]
    client.post("/corrections/1", json=client.get("/corrections/1").json() | {"person": "someone", "opinions": []})
    assert rows(counted) == []


def test_a_correction_of_a_text_that_has_changed_is_refused(client, step, draft):
    step.process([Comment(id="1", text="tea is good, not", edited_at=60)])
    assert client.post("/corrections/1", json=draft).status_code == 409
    step.process([Comment(id="1", deleted=True)])
    assert client.post("/corrections/1", json=draft).status_code == 404


def test_a_correction_with_a_wrong_span_or_no_name_is_refused(client, rows, draft):
    for span in ([5, 99], [3, 3], [-4, 11]):
        wrong = {**draft, "opinions": [{**draft["opinions"][0], "expression": span}]}
        assert "does not match" in client.post("/corrections/1", json=wrong).json()["error"]
    assert "person" in client.post("/corrections/1", json={**draft, "person": " "}).json()["error"]
    assert rows("SELECT source FROM results") == [("model",)]
