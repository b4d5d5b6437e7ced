"""The loop as a whole, with real models and real processes."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import killing
import pytest
from fastapi.testclient import TestClient
from servers import eventually

from threadtone.dashboard.app import create_app
from threadtone.dashboard.guard import Access
from threadtone.dashboard.site import Site
from threadtone.learning.versions import folder_of, import_version, live_model, working
from threadtone.pipeline.assembly import step_from
from threadtone.pipeline.shared_model import SharedModel
from threadtone.storage.versions.checks import standings
from threadtone.storage.versions.registry import promoted_versions, promotion_history

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


@pytest.fixture
def worker(settings, monkeypatch, tmp_path, new_broker):
    """A real worker on a real broker. Call it for the events in its log."""
    # Built here, these spare the worker an import of torch.
    working(settings.model, settings)
    with new_broker() as broker, (tmp_path / "worker.log").open("w") as log:
        given = {"kafka": broker.address, "kafka_session_seconds": 3, "worker_port": 0, "rollout_seconds": 0.2}
        for name, value in (given | {"kafka_partitions": 1, "worker_batch_size": 20}).items():
            monkeypatch.setenv(f"THREADTONE_{name.upper()}", str(value))
        command = [sys.executable, "-c", "from threadtone.cli.main import main; main()", "worker"]
        with subprocess.Popen(command, stdout=log, stderr=log) as process:

            def events(name):
                assert process.poll() is None, Path(log.name).read_text()
                entries = map(json.loads, Path(log.name).read_text().split("\n")[:-1])
                return [entry for entry in entries if entry["event"] == name]

            try:
                eventually(lambda: events("started"))
                yield events
            finally:
                process.kill()


@only_sqlite
def test_reviews_make_a_model_that_a_running_worker_takes_up_until_it_is_rolled_back(
    cli, db, rows, feed, jsonl, settings, worker
):
    analyze = SharedModel(step_from(db, settings), settings).analyze
    browser = TestClient(create_app(Site(db, analyze), Access()), "http://localhost")
    sent = []

    def publish(*lines):
        sent.extend(lines)
        cli("publish", jsonl(*lines))

    def reading(id_):
        """What the worker, once it has analysed all that was sent, and the dashboard make of a new wording."""
        publish({"id": id_, "text": (text := "The screen broke again")})
        eventually(lambda: rows("SELECT COUNT(*) FROM results WHERE source = 'model'") == [(len(sent),)])
        stored = rows(f"SELECT expression, meant FROM opinion_facts WHERE comment_id = '{id_}'")
        (tried,) = browser.post("/api/analyze", json={"texts": [text]}).json()["results"]
        assert [(each["expression"]["text"], each["meant"]) for each in tried["opinions"]] == stored
        return rows(f"SELECT made_by FROM comment_facts WHERE comment_id = '{id_}'")[0][0], stored

    lines = feed(150)
    publish(*({name: line[name] for name in ("id", "thread_id", "text")} for line in lines))
    base, before = reading("before")
    pks = dict(rows("SELECT id, pk FROM comments"))
    for line in lines:
        draft = browser.get(address := f"/review/single/{pks[line['id']]}").json()
        spans = ({role: list(each[role].values()) for role in ("expression", "target")} for each in line["opinions"])
        opinions = [
            each | ours | {"meant": each["polarity"]} for each, ours in zip(line["opinions"], spans, strict=True)
        ]
        browser.post(address, json=draft | {"person": "someone", "opinions": opinions}).raise_for_status()

    made = json.loads(cli("retrain", "--json").stdout)
    assert json.loads(cli("evaluate", "--json").stdout)["outcome"] == "passed"
    assert (made["parent"], reading("judged")) == (base, (base, before))
    publish(*({"id": f"busy{n}", "text": f"The editor is slow {n}"} for n in range(200)))
    assert json.loads(cli("evaluate", "--promote", "--json").stdout)["promoted"]
    eventually(lambda: worker("model switched"))
    assert reading("after") == (made["version"], [("broke again", "negative")]) != (made["version"], before)

    cli("reanalyze")
    assert rows("SELECT made_by, COUNT(*) FROM comment_facts GROUP BY made_by ORDER BY 2") == [
        ("someone", len(lines)),
        (made["version"], len(sent) - len(lines)),
    ]
    cli("models", "rollback")
    eventually(lambda: worker("model switched")[1:])
    assert reading("again") == (base, before)
    assert len(worker("started")) == 1


def deaths_until_done(db, settings, *arguments):
    """Run a command again and again, killed at a new point each time. Gives the points, and the model after each."""
    (deaths := Path("deaths")).write_text("")
    versions = []
    while (status := killing.status(killing.start(*arguments, deaths=deaths))) == -signal.SIGKILL:
        model = live_model(db, settings)
        assert model("The kettle is great.").opinions
        versions.append(model.version)
    assert status == 0
    return deaths.read_text(), set(versions)


@only_sqlite
def test_a_retraining_that_is_killed_at_any_point_leaves_the_model_and_can_be_repeated(db, label, feed, settings):
    label(feed(60))
    base = working(settings.model, settings).version
    points, versions = deaths_until_done(db, settings, "retrain", "--steps", 2)
    assert ("step " in points, points.count("save_version"), versions) == (True, 2, {base})
    assert [each.status for each in standings(db)] == ["base", "candidate"]
    working(folder_of(db, standings(db)[1].version.version), settings)


@only_sqlite
def test_a_promotion_that_is_killed_at_any_point_leaves_the_model_and_can_be_repeated(
    db, label, feed, settings, better, other_machine
):
    label(feed(150))
    import_version(db, settings, better.folder)
    other_machine()
    points, versions = deaths_until_done(db, settings, "evaluate", "--promote")
    assert [name for name in ("folder_of", "save_check", " promote:") if name not in points] == []
    assert (versions, [row.versions for row in promotion_history(db)]) == ({better.parent}, [[better.version]])
    assert live_model(db, settings)("The kettle broke again").opinions


def test_two_retrainings_at_once_leave_one_working_candidate(db, label, feed, settings):
    label(feed(60))
    both = [killing.start("retrain", "--steps", 2, "--min-new", 0) for _ in range(2)]
    assert list(map(killing.status, both)) == [0, 0]
    base, candidate = standings(db)
    assert (base.status, candidate.status, promoted_versions(db)) == ("base", "candidate", [])
    working(folder_of(db, candidate.version.version), settings)
