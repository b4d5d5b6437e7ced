"""Each DAG from end to end, with the real command line and the tiny model."""

import json
import pickle
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice, product
from pathlib import Path

import pytest
from loopback import KEY, HackerNews, Reply, YouTube
from loopback.judge import Judge

from threadtone import Comment
from threadtone.storage.versions.checks import list_verdicts
from threadtone.storage.versions.registry import promoted_versions

import tiny

sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
postgresql = pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
LEARNING = ["retrain", "evaluate", "promote", "backfill"]


@pytest.fixture
def configure(tiny_model):
    def write(**settings):
        settings = {"model": str(tiny_model), "device": "cpu", **settings}
        Path("threadtone.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))

    write()
    return write


@postgresql
def test_collect_maps_over_the_sources_and_takes_its_secrets_from_connections(run, configure, db_url, rows):
    search = "kettle $(touch ran); {{ 7 * 7 }} --help 水壶"
    with HackerNews() as news, YouTube() as videos:
        news.add("I love the kettle", news.add(search))
        videos.add("The screen is awful.", videos.add("The new screen is out."))
        configure(sources=[f"hackernews:{search}", "youtube"])
        connections = {"db": db_url, "youtube": f"generic://:{KEY}@"}
        ran = run(
            "collect", connections=connections, environment=news.variables | {"THREADTONE_YOUTUBE_URL": videos.url}
        )

    names = ["list_sources", f"collect[hackernews:{search}]", "collect[youtube]", "check_alerts", "all_collected"]
    assert (ran.state, ran.tasks) == ("success", dict.fromkeys(names, "success"))
    analysed = rows("SELECT platform, text FROM comment_facts WHERE subtext IS NOT NULL")
    assert {("hackernews", "I love the kettle"), ("youtube", "The screen is awful.")} <= set(analysed)
    assert ("youtube", "awful", "negative") in rows("SELECT platform, expression, polarity FROM opinion_facts")
    assert news.requests[0].query["query"] == search
    assert not Path("ran").exists()
    assert KEY not in ran.log


def test_a_failing_source_is_retried_and_fails_the_run_but_holds_up_no_other(run, configure):
    with HackerNews() as news, YouTube() as videos:
        videos.broken = Reply({}, 400)
        ran = run("collect", {"sources": ["youtube", "hackernews"]}, environment=news.variables | videos.variables)
    assert (ran.state, ran.tries["collect[youtube]"]) == ("failed", 3)
    assert [ran.tasks[name] for name in ("collect[hackernews]", "check_alerts")] == ["success", "success"]


def test_a_misspelt_source_fails_the_run_once_the_others_are_collected(run, configure):
    with HackerNews() as news:
        ran = run("collect", {"sources": ["--watch", "hackernews"]}, environment=news.variables)
    assert (ran.state, ran.tasks["collect[hackernews]"], ran.tries["all_collected"]) == ("failed", "success", 1)
    assert "There is no source named --watch" in ran.log


@pytest.mark.parametrize("name", ["collect", "labels", "retention"])
def test_with_nothing_set_up_there_is_nothing_to_do(run, name):
    ran = run(name)
    assert (ran.state, "skipped" in ran.tasks.values(), ran.events) == ("success", True, [])


def labelled_feed():
    """Wordings that the tiny model has not met."""
    wordings = [("The {} broke again", "broke again", "negative"), ("My sister loves the {}", "loves", "positive")]
    for n, (thing, (wording, words, polarity)) in enumerate(islice(cycle(product(tiny.THINGS, wordings)), 150)):
        text = f"{wording.format(thing)} {n}"
        spans = [{"start": text.index(part), "end": text.index(part) + len(part)} for part in (words, thing)]
        opinion = {"expression": spans[0], "target": spans[1], "polarity": polarity, "about": thing}
        yield {"id": f"c{n}", "thread_id": f"t{n // 2}", "text": text, "opinions": [opinion], "sarcasm": 0}


@pytest.fixture
def small(program):
    """The tiny model cannot read the shipped comments, so its own stand in for them in the replay and the gate."""
    Path("own.pickle").write_bytes(pickle.dumps(list(tiny.examples())))
    return program(
        "import pickle, threadtone.cli.main, threadtone.learning.material as material\n"
        "material.shipped = lambda *_: pickle.load(open('own.pickle', 'rb'))\n"
        "threadtone.cli.main.main()"
    )


@sqlite
def test_new_labels_lead_to_a_promoted_model_and_a_backfill(run, configure, small, cli, jsonl, db, db_url, step, rows):
    configure(db=db_url, retrain_learning_rate=4e-3, retrain_blend=1)
    step.process([Comment(id="old", text="My sister loves the kettle")])
    cli("labels", "import", "--random", jsonl(*labelled_feed()))
    counted = run("labels")
    assert (counted.events, counted.queued) == ([{"labels": 150, "new": 150}], ["threadtone_retrain"])
    assert run("labels").tasks == {"count_labels": "skipped"}

    ran = run("retrain", {"steps": 100}, variables=small)
    assert ran.tasks == dict.fromkeys(["judge", "judged"], "skipped") | dict.fromkeys(LEARNING, "success")
    assert "retrain --steps=100" in ran.log
    [version] = promoted_versions(db)
    assert rows("SELECT expression, polarity FROM opinion_facts WHERE comment_id = 'old'") == [("loves", "positive")]

    assert run("monitor", variables=small).tasks == {"evaluate": "success", "check_drift": "success"}
    assert [(each.version, each.outcome) for each in list_verdicts(db)] == [(version, "passed"), (version, "scored")]

    again = run("retrain", {"budget": 0}, variables=small)
    assert (again.state, again.tasks["promote"], again.tasks["backfill"]) == ("success", "skipped", "success")
    assert promoted_versions(db) == [version]


@sqlite
def test_a_judge_leads_to_a_promoted_model_with_nobody_labelling(run, configure, small, cli, jsonl, db, db_url, rows):
    sides = {"broke": "negative", "loves": "positive"}
    wordings = product(tiny.THINGS[:2], ("The {} broke again", "My sister loves the {}", "The {} is out today"))
    texts = [f"{wording.format(thing)} {n}" for n, (thing, wording) in enumerate(islice(cycle(wordings), 300))]
    configure(db=db_url, retrain_learning_rate=4e-3, retrain_blend=1)
    cli("subjects", "add", "kettle")
    cli("analyze", jsonl(*({"id": n, "text": text} for n, text in enumerate(["The kettle is good.", *texts]))))
    with Judge() as judge:
        judge.read = lambda text: [
            {"subject": "kettle", "stance": side, "praised": [], "blamed": []}
            for word, side in (sides | {"good": "positive"}).items()
            if word in text and "kettle" in text
        ]
        connection = {"conn_type": "generic", "host": judge.url, "login": "large", "password": Judge.KEY}
        given = {"connections": {"judge": json.dumps(connection)}, "environment": {"no_proxy": "127.0.0.1"}}
        ran = run("retrain", variables=small, **given)
    assert (ran.tasks, Judge.KEY in ran.log) == (dict.fromkeys(["judge", "judged", *LEARNING], "success"), False)
    assert {headers["Authorization"] for headers in judge.headers} == {f"Bearer {Judge.KEY}"}
    assert rows("SELECT DISTINCT made_by FROM comment_facts") == [(*promoted_versions(db),)]
    cli("analyze", jsonl({"id": "new", "text": "The kettle broke again"}))
    assert rows("SELECT subject, stance FROM subject_comments WHERE comment_id = 'new'") == [("kettle", "negative")]


def test_a_judge_that_fails_holds_up_no_retraining_but_fails_the_run(run, program):
    variables = program(
        "import sys\n"
        """print('{"judge": true, "outcome": "passed"}')\n"""
        "sys.exit(sys.argv[1] == 'judge')"
    )
    ran = run("retrain", {"budget": 100}, variables=variables)
    assert (ran.state, ran.tasks["judge"], {ran.tasks[name] for name in LEARNING}) == ("failed", "failed", {"success"})
    assert ("labels draw 60" in ran.log, "judge --budget=100" in ran.log) == (True, True)


@sqlite
def test_drift_fails_the_monitor_at_once(run, db_url, step):
    now = datetime.now(UTC)
    step.process(
        [
            Comment(id=f"{days}-{n}", thread_id=f"{days}-{n % 10}", text=text, created_at=now - timedelta(days))
            for days, text in ((0, "Tea is good"), (3, "Tea, please"))
            for n in range(100)
        ]
    )
    ran = run("monitor", {"recent_days": 2}, connections={"db": db_url})
    assert (ran.state, ran.tasks["evaluate"], ran.tries["check_drift"]) == ("failed", "success", 1)
    assert "Drift in opinion_rate from 0.0% to 100.0%" in ran.log


@sqlite
def test_retention_erases_by_each_platforms_age(run, configure, db_url, step, rows):
    def comment(platform, days, **fields):
        written = datetime.now(UTC) - timedelta(days)
        return Comment(platform=platform, id=f"d{days}", text="The kettle is good.", created_at=written, **fields)

    step.process(
        [comment("youtube", 40), comment("youtube", 2, parent_id="d40"), comment("forum", 40), comment("forum", 400)]
    )
    kept, connections = "SELECT platform, id FROM comments WHERE NOT deleted", {"db": db_url}
    tried = run("retention", {"dry_run": True}, variables={"retention": '{"*": "1d"}'}, connections=connections)
    assert (tried.state, "Would erase 4 comments" in tried.log, len(rows(kept))) == ("success", True, 4)

    ran = run("retention", variables={"retention": '{"*": "1y", "youtube": "30d"}'}, connections=connections)
    assert (ran.state, sorted(rows(kept))) == ("success", [("forum", "d40"), ("youtube", "d2")])
    assert rows("SELECT * FROM pending") == []


@pytest.mark.parametrize("written", ["30d", '{"*": null}'])
def test_a_retention_that_cannot_be_read_erases_nothing(run, written):
    ran = run("retention", variables={"retention": written})
    assert (ran.state, ran.tries["list_ages"], "Running" in ran.log) == ("failed", 1, False)
    assert "Write an age for each platform" in ran.log


def test_each_subjects_report_is_sent_with_its_rivals(run, program):
    variables = program(
        "import json, os, sys\n"
        "print(json.dumps([*sys.argv[1:], os.environ['THREADTONE_REPORT_URLS']]), file=open('calls', 'a'))"
    )
    variables["reports"] = '{"--Brewlark": ["Tinwick", "K2"], "Foldo": []}'
    ran = run("report", variables=variables, connections={"reports": "generic://:hidden@"})
    assert (ran.state, "hidden" in ran.log) == ("success", False)
    assert sorted(map(json.loads, Path("calls").read_text().splitlines())) == [
        ["report", "--send", "--since=7d", "--", "Foldo", "hidden"],
        ["report", "--send", "--since=7d", "--against=Tinwick", "--against=K2", "--", "--Brewlark", "hidden"],
    ]
