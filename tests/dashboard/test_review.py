"""The review queue and the models page."""

import re
from collections import Counter
from datetime import timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser

from threadtone import Analysis, Comment
from threadtone.learning.drift import check_drift
from threadtone.storage.comments.results import save_label
from threadtone.storage.labels.review import unlabelled
from threadtone.storage.labels.splits import split_of
from threadtone.storage.labels.stored import load_labels
from threadtone.storage.versions.checks import Drift, Verdict, save_check
from threadtone.storage.versions.registry import Version, promote, roll_back, save_version

MARKUP = "<img/src=x>{{7*7}}\"'"
only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


def get(client, path, **query):
    response = client.get(path, params=query)
    assert response.status_code == 200, response.text
    return LexborHTMLParser(response.text)


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def addresses(client, **query):
    query = {"round": "single", "person": "judge"} | query
    return [node.attributes["data-address"] for node in get(client, "/review", **query).css(".comment")]


def save(client, address, person, **flags):
    draft = client.get(address).json()
    assert client.post(address, json=draft | {"person": person, "flags": draft["flags"] | flags}).status_code == 200
    return draft


@pytest.fixture
def stream(step):
    step.process([Comment(id=f"c{n}", thread_id=f"t{n // 2}", text=f"pot{n} is good") for n in range(200)])


def test_the_queue_mixes_doubts_with_random_comments_and_never_picks_a_test_comment(db, rows, stream, step):
    save_label(db, "unknown", "c0", Analysis(), "someone")
    step.process([Comment(id="c1", deleted=True)])
    stored = rows(
        "SELECT c.pk, thread_id, subtext FROM comments c JOIN results r ON r.comment_pk = c.pk WHERE c.pk > 2"
    )
    test = {pk for pk, thread, _ in stored if split_of("unknown", thread) == "test"}
    doubts = {pk: abs(subtext - 0.5) for pk, _, subtext in stored if pk not in test}
    with db.read() as connection:
        queue = unlabelled(connection)
    assert sorted(pk for pk, _ in queue) == sorted(pk for pk, *_ in stored)
    assert {pk for pk, why in queue if why == "test"} == test
    assert Counter(why for _, why in queue[:12]) == {"doubt": 6, "random": 2, "test": 4}
    doubted = [doubts[pk] for pk, why in queue[:12] if why == "doubt"]
    assert doubted[0] == min(doubts.values())
    assert max(doubted) < 0.06


def test_one_who_always_takes_the_first_makes_a_test_set_without_seeing_the_models_answers(db, client, stream):
    shown = [bool(save(client, addresses(client)[0], "someone")["opinions"]) for _ in range(6)]
    labels = load_labels(db)
    assert Counter((each.split, each.sampled, saw) for each, saw in zip(labels, shown, strict=True)) == {
        ("train", False, True): 4,
        ("test", True, False): 2,
    }
    page = get(client, "/review", round="single")
    assert (bool(page.css("[data-why=doubt] .expression")), page.css("[data-why=test] .expression")) == (True, [])
    assert re.findall(r"\d+", page.css_first("#progress").text()) == ["6", "50", "6", "20", "2"]
    assert get(client, "/review").css(".comment") == []


def test_people_label_the_same_comments_blind_and_one_decides_where_they_differ(client, rows, stream):
    agreed, disputed = addresses(client, round="blind", person="first")[3:5]
    for person, vote in (("first", "yes"), (MARKUP, "yes"), ("third", "no")):
        page = get(client, "/review", round="blind", person=person)
        assert page.css(".expression, .badge, .verdicts, main img") == []
        assert person == "first" or addresses(client, round="blind", person=person)[:2] == [agreed, disputed]
        assert save(client, agreed, person)["opinions"] == []
        assert save(client, disputed, person, sarcasm=vote)["flags"]["sarcasm"] == "no"
        assert {agreed, disputed}.isdisjoint(addresses(client, round="blind", person=person))
    assert {agreed, disputed}.isdisjoint(addresses(client, round="blind", person="fourth"))
    decisions = "SELECT made_by, sarcasm FROM comment_facts WHERE source = 'person' ORDER BY made_by"
    assert rows(decisions) == [("all who labelled it", 0)]

    assert texts(get(client, "/review", round="decide", person="judge"), ".comment .chip") == ["first", MARKUP, "third"]
    save(client, addresses(client, round="decide")[0], "judge")
    assert (rows(decisions)[1], addresses(client, round="decide")) == (("judge", 1), [])
    assert texts(get(client, "/models"), "#agreement td")[15:20] == ["Sarcasm", "2", "2", "0.25", "0.61"]


@only_sqlite
def test_a_vote_on_a_text_that_has_changed_cannot_be_adopted(client, step):
    step.process([Comment(id="1", text="tea is good")])
    save(client, "/review/blind/1", "first")
    assert addresses(client, round="decide") == []
    save(client, "/review/blind/1", "second")
    address, _ = addresses(client, round="decide")
    draft = client.get(address).json()
    step.process([Comment(id="1", text="tea is bad", edited_at=60)])
    assert client.get(address).status_code == client.post(address, json=draft | {"person": "x"}).status_code == 409


def test_a_label_a_vote_and_the_adoption_that_it_caused_can_be_undone(db, client, step, rows):
    def signed(address, person):
        return {"token": client.post(address, json=client.get(address).json() | {"person": person}).json()["undo"]}

    step.process([Comment(id="1", text="tea is good")])
    first, _, last = (signed("/review/blind/1", person) for person in "abc")
    assert rows("SELECT made_by FROM comment_facts") == [("all who labelled it",)]
    assert [client.post("/undo", json=last).status_code for _ in range(2)] == [204, 400]
    assert ([each.person for each in load_labels(db)], rows("SELECT source FROM comment_facts")) == (
        ["a", "b"],
        [("model",)],
    )
    decision = signed(addresses(client, round="decide")[0], "judge")
    assert [client.post("/undo", json=each).status_code for each in (first, decision, first)] == [409, 204, 204]
    assert [each.person for each in load_labels(db)] == ["b"]


def test_three_spellings_of_a_name_are_one_person(db, client, step):
    step.process([Comment(id="1", text="tea is good"), Comment(id="2", text="jam is good")])
    save(client, "/review/blind/1", "First Voter")
    for spelling in ("first  voter", "FIRST-VOTER"):
        assert addresses(client, round="blind", person=spelling) == ["/review/blind/2"]
        draft = client.get("/review/blind/1").json() | {"person": spelling}
        assert client.post("/review/blind/1", json=draft).status_code == 409
    save(client, "/review/single/2", "firstvoter")
    assert {each.person for each in load_labels(db)} == {"First Voter"}


@only_sqlite
def test_the_models_page_names_the_live_model_and_a_drift_check_that_gave_no_answer(db, site, client):
    site.live_version = lambda: "aa"
    save_version(db, Version("aa", "imported", []), [])
    check_drift(db, timedelta(7), timedelta(28))
    page = get(client, "/models")
    assert (texts(page, "#live-model h2"), texts(page, ".version td")[1]) == (["In use: aa"], "in use")
    assert "evaluate --promote" in page.text()
    assert "Nothing to compare" in texts(page, ".attempt")[0]


def test_the_models_page_shows_versions_figures_and_drift(db, client):
    def judged(version, baseline, outcome, /, **row):
        save_check(db, Verdict(version, baseline, outcome, f"Why {outcome}.", {"own": {"opinions": row}}, ""))

    for name, parent in (("aa", None), ("bb", "aa"), ("cc", "bb")):
        save_version(db, Version(name, "retrained" if parent else "base", [], parent), [])
    judged("bb", "aa", "passed", value=60, baseline=50)
    promote(db, "bb", MARKUP)
    judged("bb", None, "scored", value=57.5)
    judged("cc", "bb", "rejected", value=52.5, baseline=57.5)
    measure = {"name": "opinion_rate", "reference": 0.3, "recent": 0.6, "margin": 0.05, "drifted": True}
    save_check(db, Drift("bb", True, "Drift.", [measure]))
    page = get(client, "/models")
    assert texts(page, ".version td:is(:nth-child(2), :nth-child(7))") == [
        "rejected",
        "52.5",
        "promoted",
        "57.5",
        "base",
        "–",
    ]
    assert texts(page, ".reason") == ["Why rejected.", "Why passed."]
    heights = [(dot.attributes["class"], float(dot.attributes["cy"][:-1])) for dot in page.css("circle")]
    assert heights == [("current", 100), ("current", 25), ("current", 25), ("passed", 0), ("rejected", 75)]
    assert texts(page, "#drift td") == ["Opinion rate drifted", "30.0%", "60.0%", "5.0%"]
    assert texts(page, "#promotions td")[1:] == ["bb", MARKUP]
    roll_back(db)
    assert "the configured model runs" in get(client, "/models").text()
