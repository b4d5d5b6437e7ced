import json
from datetime import UTC, datetime, timedelta

import pytest
from audited import KINDS, answer, feed, pks_of

from threadtone import Comment
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.audits.drawing import draw
from threadtone.storage.versions.checks import list_drifts

from fake import FakeModel

END = datetime(2026, 3, 1, tzinfo=UTC)
PLAIN = [*KINDS[:2], KINDS[3], KINDS[3], *[KINDS[-1]] * 6]


def comments(name, days_ago, judging, threads=40, size=400):
    """`judging` in ten hold an opinion."""
    return [
        Comment(
            id=f"{name}{n}",
            thread_id=f"{name}-{n * threads // size}",
            text=f"{name}{n} {'is' if n % 10 < judging else 'was'} good",
            created_at=END - timedelta(days=days_ago, minutes=n),
        )
        for n in range(size)
    ]


@pytest.fixture
def drift(cli, db_url, step):
    step.process(comments("old", 10, judging=3) + comments("ancient", 60, judging=10, size=100))
    return lambda code=0: json.loads(cli("drift", "--json", "--fail", "--db", db_url, code=code).stdout)


def test_a_changed_opinion_rate_is_drift_and_is_stored_once(db, step, drift):
    step.process(comments("new", 0, judging=6))
    measures = {each["name"]: each for each in drift(code=3)["measures"]}
    assert (measures["opinion_rate"]["reference"], measures["opinion_rate"]["recent"]) == (0.3, 0.6)
    assert {name: each["drifted"] for name, each in measures.items()} == {
        "confidence": False,
        "opinion_rate": True,
        "subtext_rate": False,
    }
    assert [drift(code=3)["reason"]] == [each.reason for each in list_drifts(db)]


def test_wrong_dates_move_no_window(step, drift):
    step.process(comments("new", 0, judging=6))
    before = drift(code=3)
    step.process([Comment(id=year, text="tea is good", created_at=f"{year}-01-01T00:00Z") for year in ("1970", "2099")])
    assert drift(code=3) == before


def test_one_loud_thread_is_no_drift(step, drift):
    step.process(comments("new", 0, judging=3) + comments("loud", 0, judging=10, threads=1))
    assert drift()["reason"].startswith("No drift")


def test_a_change_of_model_is_not_taken_for_a_change_of_the_feed(db, drift):
    BatchStep(db, lambda: FakeModel("fake-2")).process(comments("new", 0, judging=9))
    assert drift()["reason"].startswith("Too few")


@pytest.mark.parametrize(("old", "new", "drifted"), [(PLAIN, KINDS, True), (KINDS, PLAIN, False)])
def test_audits_show_a_model_that_is_now_more_often_wrong(db, step, cli, db_url, old, new, drifted):
    step.process(feed("old", 200, kinds=old) + feed("new", 200, day=10, kinds=new))
    answer(db, pks_of(draw(db, "foldo", 200, seed=1)))
    found = json.loads(cli("drift", "--json", "--fail", "--db", db_url, code=3 * drifted).stdout)["measures"][-1]
    assert (found["name"], found["drifted"]) == ("error_rate", drifted)
    assert sorted((found["reference"], found["recent"])) == pytest.approx([0, 0.5], abs=0.12)
