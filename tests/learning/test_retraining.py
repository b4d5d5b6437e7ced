import json
from dataclasses import replace

import pytest

from threadtone import Passage
from threadtone.learning.material import fingerprint, settled_labels
from threadtone.learning.retraining import retrain
from threadtone.learning.versions import folder_of
from threadtone.models.manifest import read_manifest, write_manifest
from threadtone.models.spec import network_bytes, read_spec, read_weights
from threadtone.models.training import fitting
from threadtone.storage.labels.splits import split_of
from threadtone.storage.versions.registry import find_version, promote

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


@pytest.fixture
def quick(settings):
    return settings.model_copy(update={"retrain_steps": 2})


@pytest.fixture
def taught(monkeypatch):
    """The corpora of each training."""
    seen, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *given, **named: seen.append(given[2].corpora) or fit(*given, **named))
    return seen


def test_scheduled_commands_succeed_with_nothing_to_do(cli, settings):
    def printed(*arguments):
        assert cli(*arguments).stdout
        return json.loads(cli(*arguments, "--json").stdout)

    assert printed("labels", "status").items() >= {"new": 0, "ready": False}.items()
    assert printed("retrain")["trained"] is False
    assert printed("evaluate", "--promote").items() >= {"outcome": "nothing", "promoted": False}.items()
    assert printed("reanalyze").items() >= {"analyzed": 0, "remaining": 0}.items()
    assert printed("drift", "--fail")["drifted"] is False


def test_retraining_waits_for_enough_new_labels_and_never_reads_a_test_comment(db, label, feed, quick, taught):
    label(feed(49))
    assert "49 labels are new" in retrain(db, quick).reason
    label(feed(60))
    first = retrain(db, quick)
    assert not retrain(db, quick).trained
    promote(db, first.version, "")
    label(feed(110))
    second, labels = retrain(db, quick), settled_labels(db)

    assert [list(corpora) for corpora in taught] == [["new", "replay"], ["new", "earlier", "replay"]]
    read = {example.passage for name in ("new", "earlier") for example in taught[1][name].examples}
    assert read == {each.passage for each in labels.train}
    assert labels.test
    assert read.isdisjoint(each.passage for each in labels.test)
    stored = find_version(db, second.version)
    assert (stored.parent, stored.data_fingerprint) == (first.version, fingerprint(labels.train))
    assert stored.recipe["tiny"]["steps"] == 2


@only_sqlite
def test_only_networks_that_got_labels_change(db, label, feed, quick, tiny_model, tmp_path, taught):
    source, paths = tiny_model / "tiny.safetensors", [tmp_path / "han.safetensors", tmp_path / "rest.safetensors"]
    for path, script in zip(paths, ("Han", None), strict=True):
        path.write_bytes(network_bytes(replace(read_spec(source), script=script), read_weights(source)))
    before = write_manifest(tmp_path / "default.json", paths)
    label(feed(60))
    made = retrain(db, quick.model_copy(update={"model": str(tmp_path)}))
    after = read_manifest(folder_of(db, made.version))
    assert [a.sha256 == b.sha256 for a, b in zip(before.networks, after.networks, strict=True)] == [True, False]


@only_sqlite
def test_what_is_forgotten_is_not_trained_on_as_a_comment_or_as_a_parent(cli, db, label, feed, quick, taught):
    thread = next(f"t{n}" for n in range(99) if split_of("unknown", f"t{n}") == "train")
    secret = {"id": "secret", "thread_id": thread, "author": "leaver", "text": "A secret", "opinions": []}
    label(
        [*feed(60), secret, {"id": "reply", "thread_id": thread, "parent_id": "secret", "text": "Oh", "opinions": []}]
    )
    retrain(db, quick)
    cli("forget", "--author", "leaver", "--yes")
    retrain(db, quick.model_copy(update={"retrain_min_new": 0}))
    before, after = ({example.passage for example in corpora["new"].examples} for corpora in taught)
    assert (before - after, after - before) == ({Passage("A secret"), Passage("Oh", "A secret")}, {Passage("Oh")})


@only_sqlite
def test_a_candidate_keeps_the_set_share_of_each_change(db, label, feed, quick, tiny_model):
    def change(blend):
        made = retrain(db, quick.model_copy(update={"retrain_blend": blend, "retrain_min_new": 0}))
        return read_weights(read_manifest(folder_of(db, made.version)).networks[0].path)[name] - start[name]

    label(feed(60))
    start = read_weights(tiny_model / "tiny.safetensors")
    name = next(name for name in sorted(start) if name.startswith("heads.") and name.endswith("bias"))
    whole = change(1)
    assert abs(whole).max() > 1e-4
    assert change(0.25) == pytest.approx(whole / 4, abs=1e-6)


@only_sqlite
def test_a_few_labels_leave_the_calibration_and_outputs_alone_and_add_their_topics(cli, db, jsonl, quick, tiny_model):
    said = {"stances": {"kettle": "negative"}, "topics": {"kettle": ["-lid wobble"]}}
    cli("labels", "import", jsonl(*({"id": n, "text": f"The kettle is awful {n}"} | said for n in range(50))))
    after = read_spec(read_manifest(folder_of(db, retrain(db, quick).version)).networks[0].path)
    before = read_spec(tiny_model / "tiny.safetensors")
    assert (after.calibration, after.outputs) == (before.calibration, before.outputs)
    assert list(after.topics) == [*before.topics, "lid wobble"]
