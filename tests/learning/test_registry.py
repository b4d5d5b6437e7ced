import json
from pathlib import Path

import pytest
from sqlalchemy import update

from threadtone import Comment
from threadtone.core.errors import ModelError
from threadtone.learning.versions import folder_of, import_version
from threadtone.pipeline.batch import BatchStep
from threadtone.pipeline.rollout import Rollout, backfill
from threadtone.storage.comments.backfill import count_stale
from threadtone.storage.db.learning_tables import model_files
from threadtone.storage.versions.checks import standings
from threadtone.storage.versions.registry import Version, promote, promoted_versions, roll_back, save_version

from fake import POISON, FakeModel

MAKERS = "SELECT DISTINCT made_by FROM results"


def damage(db):
    with db.write() as connection:
        connection.execute(update(model_files).values(content=b"not a network"))


def test_a_model_moves_between_databases_with_its_history(cli, settings, better):
    cli("models", "import", better.folder)
    cli("models", "export", better.version[:5], "copy")
    assert {path.name: path.read_bytes() for path in Path("copy").iterdir()} == {
        path.name: path.read_bytes() for path in better.folder.iterdir()
    }
    (listed,) = json.loads(cli("models", "list", "--json").stdout)
    assert (listed["version"], listed["parent"], listed["status"]) == (better.version, better.parent, "candidate")
    assert "It is the model in use" in cli("models", "import", settings.model).stdout
    assert json.loads(cli("models", "list", "--json").stdout)[-1]["status"] == "in use"
    assert "exists already" in cli("models", "export", better.version, "copy", code=1).output
    assert "no version zz" in cli("models", "promote", "zz", code=1).output


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_versions_are_compared_with_no_verdict_stored(cli, rows, label, feed, settings, better):
    cli("models", "import", better.folder)
    label(feed(150))
    printed = json.loads(cli("models", "compare", better.version, "--json").stdout)
    assert (printed["baseline"], printed["figures"]["own"]["opinions"]["low"] > 0) == (better.parent, True)
    assert rows("SELECT COUNT(*) FROM evaluations") == [(0,)]


def test_rollbacks_retrace_the_promotions(cli, db, settings):
    for name in "abca":
        promote(db, name, "")
    assert [roll_back(db) for _ in range(3)] == [("a", "c"), ("c", "b"), ("b", None)]
    assert "nothing to roll back" in cli("models", "rollback", code=1).output


def test_a_rollback_also_withdraws_the_candidate_that_was_trained_from_that_model(db):
    save_version(db, Version("first", "retrained", []), [])
    promote(db, "first", "")
    save_version(db, Version("second", "retrained", [], parent="first"), [])
    assert standings(db)[1].status == "candidate"
    roll_back(db)
    assert [each.status for each in standings(db)] == ["rolled back", "passed over"]


def test_analyze_takes_the_promoted_model_unless_one_is_named(cli, rows, jsonl, settings, better, other_machine):
    cli("models", "import", better.folder)
    cli("models", "promote", better.version)
    other_machine()
    cli("analyze", jsonl({"id": "a", "text": "The kettle broke again"}))
    assert rows(MAKERS) == [(better.version,)]
    cli("reanalyze", "--model", settings.model)
    assert rows(MAKERS) == [(better.parent,)]


def test_a_damaged_model_fails_the_run_and_no_older_one_stands_in(
    cli, db, step, rows, jsonl, settings, better, other_machine
):
    import_version(db, settings, better.folder)
    damage(db)
    assert "fails its checksum" in cli("models", "promote", better.version, code=1).output
    assert promoted_versions(db) == []

    promote(db, better.version, "It was sound then.")
    other_machine()
    step.warm_up()
    rollout = Rollout(settings)
    for _ in range(2):
        with pytest.raises(ModelError, match="is damaged"):
            rollout(step)
    assert "is damaged" in cli("analyze", jsonl({"id": "a", "text": "Hi"}), code=1).stderr
    assert (rows(MAKERS), rows("SELECT COUNT(*) FROM pending")) == ([], [(1,)])
    assert "is damaged" in cli("doctor", code=1).stdout
    assert "is damaged" in cli("reanalyze", code=1).stderr
    roll_back(db)
    rollout(step)
    assert (rollout.refusal, step.model.version) == (None, "fake-1")
    promote(db, better.version, "")

    cli("models", "import", better.folder)
    (folder_of(db, better.version) / "tiny.safetensors").write_bytes(b"a bad disk")
    Rollout(settings)(step)
    assert step.model.version == better.version


@pytest.fixture
def newer(db, step):
    step.process([Comment(id=f"c{n}", text=f"pot{n} is good") for n in range(600)] + [Comment(id="x", text=POISON)])
    return BatchStep(db, lambda: FakeModel("fake-2"))


def test_a_backfill_resumes_beside_live_traffic_and_counts_nothing_twice(db, rows, label, newer):
    label([{"id": "c1", "text": "pot1 is good", "opinions": []}])
    assert sum(tally.analyzed for tally in backfill(newer, limit=100)) == 100
    for number, _ in enumerate(backfill(newer)):
        newer.process([Comment(id=f"c{number + 2}", text="edit is fine", edited_at="2026-01-01")])
        assert rows("SELECT COUNT(*), COUNT(DISTINCT comment_id) FROM opinion_facts") == [(599, 599)]
    # Each comment once, and the two edits.
    assert (count_stale(db, "fake-2"), len(newer.model.seen)) == (0, 602)
    assert sorted(rows(MAKERS)) == [("fake-2",), ("someone",)]


def test_a_comment_that_the_newer_model_fails_on_keeps_its_result(db, step, rows, monkeypatch):
    step.process([Comment(id="a", text="pot is good")])
    monkeypatch.setattr("fake.POISON", "pot")
    assert [tally.failed for tally in backfill(BatchStep(db, lambda: FakeModel("fake-2")))] == [1]
    assert rows("SELECT comment_id, expression FROM opinion_facts") == [("a", "good")]


def test_a_backfill_ends_when_another_model_is_promoted(db, newer):
    pipe = newer.model.pipe
    newer.model.pipe = lambda passages: promote(db, "fake-3", "") and pipe(passages)
    assert [tally.analyzed for tally in backfill(newer)] == [256]
    assert count_stale(db, "fake-2") == 600 - 256
