"""The daily budget, and alerts that wait for the judge."""

import logging
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import pytest
from servers import eventually

from threadtone import Comment
from threadtone.answers.alerts.checking import Target
from threadtone.core.settings import load_settings
from threadtone.pipeline.assembly import alerts_from
from threadtone.pipeline.judging import Judging
from threadtone.pipeline.supervisor import supervise

ON_SQLITE = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
RULE = {"name": "turn", "subject": "Brewlark", "level": 0.5, "min_authors": 3}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Set `clock.time` to move the ledger's clock, which starts at 23:30."""

    class Clock(datetime):
        time = datetime(2026, 3, 10, 23, 30, tzinfo=UTC)

        @classmethod
        def now(cls, _):
            return cls.time

    for module in ("learning.judge.spending", "storage.judging.ledger"):
        monkeypatch.setattr(f"threadtone.{module}.datetime", Clock)
    return Clock


@pytest.fixture
def sent(monkeypatch):
    messages = []
    monkeypatch.setattr(Target, "send", lambda _, message: messages.append(message))
    return messages


@pytest.fixture
def complaints(post, clock):
    """`complaints(mark)` stores four that the model takes for negative. The judge goes by the mark."""
    when = {"created_at": clock.time - timedelta(minutes=1)}
    return lambda mark: post(when, **{f"a{each}": f"Brewlark is bad {each} [Brewlark {mark}]" for each in range(4)})


def feed(post, number):
    post(**{f"c{each}": f"Brewlark is fine {each}" for each in range(number)})


def one_round(step, *processes):
    for judging in processes:
        judging(step)
    for judging in processes:
        judging.round.join()


def with_rule(**more):
    return load_settings(alerts=[RULE], alert_urls="json://127.0.0.1:1/unused", **more)


def test_processes_share_the_daily_budget_and_no_comment(step, post, judge, clock):
    feed(post, 30)
    processes = [Judging(load_settings(judge_daily_budget=10, judge_batch=3)) for _ in range(3)]
    one_round(step, *processes)
    one_round(step, *processes)
    assert len(judge.texts) == len(set(judge.texts)) == 8
    clock.time += timedelta(days=1)
    one_round(step, *processes)
    assert len(judge.texts) == len(set(judge.texts)) == 16


@ON_SQLITE
def test_routine_work_is_spread_over_the_day_and_an_audit_is_not(step, post, judge, cli, clock):
    feed(post, 40)
    judging, clock.time = Judging(load_settings(judge_daily_budget=30)), clock.time.replace(hour=1)
    one_round(step, judging)
    assert len(judge.texts) == 2
    cli("audit", "Brewlark", "--draw", 38, "--seed", 1)
    one_round(step, judging)
    assert len(judge.texts) == 30


@ON_SQLITE
def test_with_no_judge_or_no_budget_nothing_starts(step, judge, monkeypatch):
    idle = [Judging(load_settings(judge_daily_budget=0))]
    monkeypatch.delenv("THREADTONE_JUDGE_URL")
    for judging in (*idle, Judging(load_settings())):
        judging(step)
        assert judging.round is None


@ON_SQLITE
def test_a_watch_goes_on_analysing_while_the_judge_hangs(db, step, post, judge, rows, stances):
    post(a="No [Brewlark -]")
    judge.faults.append("hang")

    def source():
        assert judge.hanging.wait(60)
        list(step.store([Comment(platform="forum", id="b", text="Brewlark is fine")]))
        seen.append(eventually(stances))
        judge.released.set()
        eventually(lambda: "a" in stances())

    seen = []
    (thread := Thread(target=source)).start()
    supervise([thread], Event(), step, load_settings(), list, pytest.fail)
    assert (seen, stances()["a"]) == ([{"b": "positive"}], "negative")


@ON_SQLITE
def test_a_failing_judge_is_left_alone_costs_nothing_and_logs_no_words(step, post, judge, rows, caplog):
    caplog.set_level(logging.INFO)
    post(a="PRIVATE words")
    judge.faults.append((500, {"error": {"message": f"PRIVATE words {judge.KEY}"}}, {}))
    one_round(step, judging := Judging(load_settings()))
    one_round(step, judging)
    assert (len(judge.requests), rows("SELECT SUM(cost) FROM judge_requests")) == (1, [(0,)])
    assert "answered 500" in caplog.text
    assert not any(secret in caplog.text for secret in ("PRIVATE", judge.KEY))


@pytest.mark.parametrize(("mark", "fires"), [("-", True), ("+", False)])
def test_a_check_has_the_comments_judged_before_it_fires(db, complaints, judge, sent, clock, mark, fires):
    complaints(mark)
    [outcome] = alerts_from(with_rule()).check(db, clock.time)
    assert (len(judge.texts), outcome.fired, len(sent)) == (4, fires, fires)


@ON_SQLITE
@pytest.mark.parametrize("mark", "-+")
def test_a_live_check_does_not_wait_and_a_later_one_decides(db, complaints, judge, sent, clock, rows, mark):
    complaints(mark)
    judge.faults.append("hang")
    alerts = alerts_from(settings := with_rule(), Judging(settings))
    assert "The judge is reading" in alerts.check(db, clock.time)[0].summary
    assert (judge.hanging.wait(60), alerts.check(db, clock.time)[0].fired, sent) == (True, False, [])
    judge.released.set()
    eventually(lambda: rows("SELECT 1 FROM stance_labels"))
    eventually(lambda: "The judge is reading" not in alerts.check(db, clock.time)[0].summary)
    assert (len(judge.requests), len(sent)) == (1, mark == "-")


@ON_SQLITE
@pytest.mark.parametrize("fault", ["hang", (500, {}, {})])
def test_an_alert_fires_without_a_judge_that_is_slow_or_down(db, complaints, judge, sent, clock, fault):
    complaints("+")
    judge.faults.append(fault)
    alerts = alerts_from(settings := with_rule(judge_alert_seconds=0.3), Judging(settings))
    eventually(lambda: alerts.check(db, clock.time)[0].fired)
    assert len(sent) == 1
    db.stopping.set()


@ON_SQLITE
def test_an_alert_names_the_judges_topic_where_the_model_saw_no_such_opinion(db, post, judge, sent, clock):
    when = {"created_at": clock.time - timedelta(minutes=1)}
    post(when, **{f"a{each}": f"Brewlark is bad {each} [Brewlark - leaks noise]" for each in range(4)})
    alerts_from(with_rule()).check(db, clock.time)
    assert "noise (negative, 4 authors)" in sent[0].body or "leaks (negative, 4 authors)" in sent[0].body
    assert "“Brewlark is bad" in sent[0].body
