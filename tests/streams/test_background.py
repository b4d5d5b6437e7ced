"""What a worker does besides its batches."""

import json

import pytest
from servers import eventually

from threadtone.storage.db.database import Database
from threadtone.storage.versions.registry import Version, promote, roll_back, save_version

POST = {"id": "p", "thread_id": "p", "title": "Tea", "text": "pot is fine", "author": "someone"}
REPLIES = [{"id": f"r{n}", "thread_id": "p", "parent_id": "p", "text": "lid is loose"} for n in range(300)]
WAITING = "SELECT COUNT(*) FROM pending"


def test_dependants_wait_behind_new_comments_and_so_do_those_of_a_forgotten_one(worker, pipeline, model, cli):
    worker.open()
    worker.take(POST, *REPLIES)
    worker.take(POST | {"title": "Tea.", "edited_at": 60})
    worker.take({"id": "new", "text": "cup is new"})
    assert (model.seen[-1].text, pipeline.rows(WAITING)) == ("cup is new", [(300,)])

    def titles_once_idle():
        eventually(lambda: not worker.tick() and pipeline.rows(WAITING) == [(0,)], pause=0)
        return {seen.title for seen in model.seen[-200:]}

    assert titles_once_idle() == {"Tea."}
    cli("forget", "--author", "someone", "--platform", "unknown", "--yes")
    assert titles_once_idle() == {None}
    assert worker.monitor.registry.get_sample_value("threadtone_analyzed_total") == len(model.seen)


def test_a_damaged_promoted_model_makes_a_worker_unhealthy_and_keeps_another_from_starting(pipeline):
    running = pipeline.start(THREADTONE_ROLLOUT_SECONDS="0.2")
    running.wait_for("started")
    with Database(pipeline.settings.db) as db:
        save_version(db, Version("damaged", "imported", [{"file": "a.safetensors", "sha256": "0"}]), [])
        promote(db, "damaged", "")
        eventually(lambda: running.get("/healthz")[0] == 503)
        assert "is damaged" in json.loads(running.get("/healthz")[1])["reason"]
        assert "is damaged" in pipeline.start().failure()
        roll_back(db)
    eventually(lambda: running.get("/healthz")[0] == 200)


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_worker_that_waits_for_the_lock_says_so_and_heeds_sigterm(pipeline, db, db_url):
    pipeline.set(db=db_url)
    worker = pipeline.start()
    pipeline.send([POST])
    worker.wait_for("batch")
    with db.write():
        pipeline.send(REPLIES[:1])
        worker.wait_for("waiting for the write lock")
        assert worker.stop() == 0
    assert len(worker.events("waiting for the write lock")) < 3
    assert pipeline.rows("SELECT id FROM comments") == [("p",)]
