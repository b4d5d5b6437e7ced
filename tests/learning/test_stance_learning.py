"""From readers' stances on subjects to what a network is taught, and what the gate makes of it."""

import json
from itertools import cycle, islice, product
from types import SimpleNamespace

import pytest

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import save_subject
from threadtone.core.analysis import UNNAMED, Stance
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.learning.cases import load_cases
from threadtone.learning.drawing import top_up
from threadtone.learning.gate import run_gate
from threadtone.learning.material import label_status, settled_labels
from threadtone.learning.retraining import retrain
from threadtone.learning.scores import score_own
from threadtone.learning.stance_examples import examples_of
from threadtone.learning.versions import folder_of, load
from threadtone.models.corpora.examples import LabelledStance
from threadtone.pipeline.assembly import step_from
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.audits.picks import unanswered
from threadtone.storage.comments.judges_labels import add_judges_label
from threadtone.storage.comments.pending import load_tasks
from threadtone.storage.comments.results import save_label
from threadtone.storage.counts.candidates import FEWEST_NAMINGS
from threadtone.storage.labels.splits import split_of
from threadtone.storage.labels.stances import Reading, save_readings

import tiny

only_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
TRAIN, TEST = (next(f"t{n}" for n in range(99) if split_of("unknown", f"t{n}") == side) for side in ("train", "test"))


def model_of(answer):
    return SimpleNamespace(version="stand-in", warm_up=lambda: None, pipe=lambda passages: map(answer, passages))


@pytest.fixture
def store(db):
    """`store({text: names})` adds comments in which the model finds these names, and a stance against each."""

    def add(texts, thread=TRAIN):
        def answer(passage):
            names = texts[passage.text]
            return Analysis(stances=tuple(Stance(name, 0, 0.9, 0) for name in names), names=names)

        comments = [Comment(id=text, thread_id=thread, text=text) for text in texts]
        BatchStep(db, lambda: model_of(answer)).process(comments)

    return add


@pytest.fixture
def say(db, rows):
    """`say({id: {subject: stance}})`"""

    def save(said, source="judge", topics=None, asked=False):
        known = {id_: (pk, text) for id_, pk, text in rows("SELECT id, pk, text FROM comments")}
        labels = [(id_, StanceLabel(*pair, topics)) for id_, stances in said.items() for pair in stances.items()]
        save_readings(db, [Reading(*known[id_], label, source, "reader") for id_, label in labels], asked=asked)

    return save


def taught(db):
    cases = load_cases(db)
    return {case.id: example for case, example in zip(cases, examples_of(db, cases), strict=True)}


def test_a_subject_is_taught_under_the_names_that_are_filed_under_it_and_others_are_left_out(db, store, say):
    save_subject(db, Subject("Foldo", ("fx*",)))
    store({"FX-9 is worse than Brisk": ("FX-9", "Brisk")})
    say({"FX-9 is worse than Brisk": {"Foldo": "negative"}}, topics=("-speed",))
    [example] = taught(db).values()
    assert example.stances == (LabelledStance(("FX-9", "fx"), "negative", topics=(("negative", "speed"),)),)
    assert (example.opinions, example.unasked) == (None, (UNNAMED, "Brisk"))


@only_sqlite
def test_an_unnamed_stance_is_labelled_only_where_the_threads_own_subject_was_asked_about(db, store, say):
    store({f"Foldo {n} is out": ("Foldo",) for n in range(FEWEST_NAMINGS)} | {"Awful": ()})
    store({f"Brisk {n} is out": ("Brisk",) for n in range(FEWEST_NAMINGS)} | {"Dreadful": ()}, TEST)
    say({"Awful": {"Foldo": "negative"}, "Dreadful": {"Foldo": "none"}})
    assert {id_: each.unasked for id_, each in taught(db).items()} == {"Awful": (), "Dreadful": (UNNAMED,)}


@only_sqlite
def test_a_stance_on_a_part_does_not_pass_to_the_name_of_the_whole(db, store, say):
    save_subject(db, Subject("Quillfern"))
    save_subject(db, Subject("Foldo", parent="Quillfern"))
    store({"Quillfern ships a bad Foldo": ("Quillfern", "Foldo")})
    say({"Quillfern ships a bad Foldo": {"Quillfern": "negative", "Foldo": "negative"}})
    [example] = taught(db).values()
    assert (example.stances, "Quillfern" in example.unasked) == (
        (LabelledStance(("Foldo",), "negative", topics=None),),
        True,
    )


@only_sqlite
def test_a_persons_word_is_taught_over_a_later_one_of_the_judge(db, rows, store, say):
    store({"Foldo is fine": ("Foldo",), "Foldo is good": ("Foldo",)})
    praise = Analysis((Opinion(Span(9, 13, "good"), "positive", "positive", about="Foldo"),))
    save_label(db, "unknown", "Foldo is good", praise, "someone")
    say({"Foldo is fine": {"Foldo": "none"}}, "person")
    say({text: {"Foldo": "negative"} for text in ("Foldo is fine", "Foldo is good")})
    with db.write() as connection:
        for task in load_tasks(connection, [pk for (pk,) in rows("SELECT pk FROM comments")]):
            add_judges_label(connection, task, Analysis(request=0, question=1, problem=0), "large")
    fine, good = (taught(db)[text] for text in ("Foldo is fine", "Foldo is good"))
    assert ([each.polarity for each in fine.stances], fine.opinions, fine.intents) == ([None], (), (0, 1, 0))
    assert ([each.meant for each in good.opinions], good.stances) == (["positive"], None)


def test_a_judged_comment_counts_once_toward_a_retraining_and_again_when_its_label_changes(db, store, say, settings):
    store(texts := {f"The kettle broke {n}": ("kettle",) for n in range(50)})
    say({text: {"kettle": "negative", "editor": "none"} for text in list(texts)[1:]})
    assert (label_status(db, 50).new, label_status(db, 50).ready) == (49, False)
    say({"The kettle broke 0": {"kettle": "negative"}})
    assert label_status(db, 50).ready
    assert retrain(db, settings.model_copy(update={"retrain_steps": 1})).trained
    assert label_status(db, 50).new == 0
    say({"The kettle broke 0": {"kettle": "none"}})
    assert label_status(db, 50).new == 1


def test_the_gate_weighs_each_audited_stance_by_the_inverse_of_its_chance(db, rows, store, say):
    save_subject(db, Subject("Foldo"))
    store({f"Foldo {n}": ("Foldo",) for n in range(40)} | {f"It {n}": () for n in range(160)}, TEST)
    assert (top_up(db, 60), top_up(db, 60)) == ({"Foldo": 60}, {})
    with db.read() as connection:
        drawn = {pick.id for pick in unanswered(connection)}
    say({id_: {"Foldo": "negative"} for id_ in drawn}, asked=True)
    say({id_: {"Foldo": "negative", "Brisk": "positive"} for (id_,) in rows("SELECT id FROM comments")})
    test = settled_labels(db).random
    assert {(case.id, each.label.subject) for case in test for each in case.stances} == {(i, "Foldo") for i in drawn}

    by_name = model_of(lambda passage: Analysis(stances=(Stance(passage.text.split()[0], 0, 1, 0),)))
    checks = rows("SELECT comment_id, chance FROM subject_checks")
    found, in_all = (sum(1 / chance for id_, chance in checks if id_.startswith(start)) for start in ("Foldo", ""))
    named = sum(id_.startswith("Foldo") for id_ in drawn)
    figure = score_own(db, by_name, test).figures()["stance_f1"]
    assert figure == pytest.approx(200 * found / (found + in_all))
    assert figure < 200 * named / (named + len(drawn)) - 10


@only_sqlite
def test_imported_stances_count_for_the_gate_once_they_are_said_to_be_random(cli, db, jsonl, settings, new_db_url):
    path = jsonl({"id": "a", "thread_id": TEST, "text": "Awful", "stances": {"Foldo": "negative"}})
    for flags, count in (([], 0), (["--random"], 1)):
        cli("labels", "import", path, *flags)
        assert label_status(db, 50).random == count
    cli("labels", "export", "all.jsonl")
    cli("labels", "import", "all.jsonl", "--db", other := new_db_url())
    assert json.loads(cli("labels", "status", "--json", "--db", other).stdout)["random"] == 1


@only_sqlite
def test_stances_alone_teach_a_model_that_passes_the_gate_once_some_are_drawn(db, say, settings):
    wordings = {"The {} broke again": "negative", "My sister loves the {}": "positive", "The {} is out today": "none"}
    kinds = islice(cycle(product(tiny.THINGS[:2], wordings)), 300)
    texts = {f"{wording.format(thing)} {n}": (thing, wordings[wording]) for n, (thing, wording) in enumerate(kinds)}
    save_subject(db, Subject("kettle"))
    step_from(db, settings).process([Comment(id=t, thread_id=f"t{n}", text=t) for n, t in enumerate(texts)])
    say({text: {"kettle": stance if thing == "kettle" else "none"} for text, (thing, stance) in texts.items()})
    made = retrain(db, settings)
    assert run_gate(db, settings).verdict.outcome == "waiting"

    top_up(db, 300)
    verdict = run_gate(db, settings, promote=True).verdict
    assert (verdict.outcome, verdict.figures["own"]["stances"]["value"]) == ("passed", 100), verdict
    assert verdict.figures["shipped"]["stance_f1"]["value"] > 90
    assert load(folder_of(db, made.version), settings)("The editor is slow.").opinions[0].topic == "speed"
