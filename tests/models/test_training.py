import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from threadtone import Passage, ThreadtoneError
from threadtone.models.analyzer import load_analyzer
from threadtone.models.corpora.catalog import catalog
from threadtone.models.corpora.examples import Example
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.runtime.torch_engine import torch_reader
from threadtone.models.spec import Spec, network_bytes, read_spec, read_weights
from threadtone.models.text.routing import fit_language_odds, in_language, main_script
from threadtone.models.training.calibration import _logistic
from threadtone.models.training.feed import Corpus
from threadtone.models.training.fitting import Material, fit
from threadtone.models.training.muon import Muon
from threadtone.models.training.recipe import RECIPES, Stage, read_recipe
from threadtone.models.training.run import Run
from threadtone.models.training.teaching import softened, taught

import tiny


@pytest.fixture(autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("muon", [False, True])
def test_a_resumed_run_ends_in_the_same_weights(tiny_model, tmp_path, muon, precision):
    recipe, steps = tiny.recipe(tiny_model / "encoder", steps=12, checks=3, muon=muon), []

    def interrupt(_, report):
        if report.step == 6:
            raise KeyboardInterrupt

    Run(recipe, tmp_path / "whole", tiny.corpora).train()
    with pytest.raises(KeyboardInterrupt):
        Run(recipe, tmp_path / "resumed", tiny.corpora, report=interrupt).train()
    Run(recipe, tmp_path / "resumed", tiny.corpora, report=lambda _, report: steps.append(report.step)).train()
    assert steps == list(range(5, 13))
    assert load_analyzer(tmp_path / "resumed").version == load_analyzer(tmp_path / "whole").version


def test_muon_steps_as_torchs_own_does():
    torch.manual_seed(0)
    shapes = [(16, 48), (48, 16), (16, 48)]
    ours, theirs = ([torch.nn.Parameter(torch.zeros(shape)) for shape in shapes] for _ in range(2))
    options = {"weight_decay": 0.5, "momentum": 0.9}
    optimizers = (
        Muon([{"params": ours, "lr": 0.1}], **options),
        torch.optim.Muon(theirs, 0.1, adjust_lr_fn="match_rms_adamw", **options),
    )
    for _ in range(4):
        for number, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            one.grad = torch.randn_like(one) * 10**number
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for one, other in zip(ours, theirs, strict=True):
        assert (one - other).norm() < 0.04 * other.norm()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_network_trained_on_a_gpu_reads_on_the_cpu(tiny_model, tmp_path):
    Run(tiny.recipe(tiny_model / "encoder", muon=True), tmp_path, tiny.corpora, "cuda").train()
    [opinion] = load_analyzer(tmp_path, device="cpu")("I love the kettle").opinions
    assert (opinion.expression.text, opinion.polarity) == ("love", "positive")


def test_a_frozen_encoder_stays_as_it_is_while_the_heads_learn(tiny_model):
    path = tiny_model / "tiny.safetensors"
    start, material = read_weights(path), Material({"own": Corpus(list(tiny.examples()))}, ())
    _, learnt = fit(read_spec(path), [Stage({"own": 1}, 3, frozen_encoder=True)], material, start=start)
    assert {name.partition(".")[0] for name in start if (start[name] != learnt[name]).any()} == {"heads", "topics"}


def test_a_network_without_stances_is_not_given_them_by_a_replay(tiny_model):
    teacher = torch_reader(tiny_model / "tiny.safetensors", "cpu", None)
    older = replace(teacher, spec=replace(teacher.spec, outputs=("sarcasm",)))
    examples = list(tiny.examples())[:1]
    assert [(e.stances, e.intents) for e in softened(older, examples)] == [(None, None)]
    assert softened(teacher, examples)[0].stances == examples[0].stances


def test_another_seed_does_not_take_over_a_folder(tiny_model):
    with pytest.raises(ThreadtoneError, match="another recipe or seed"):
        Run(replace(tiny.recipe(tiny_model / "encoder"), seed=2), tiny_model, tiny.corpora).train()


def test_a_changed_csv_does_not_take_over_a_folder(tiny_model, tmp_path):
    path, base = tmp_path / "mine.csv", tiny.recipe(tiny_model / "encoder")
    plan = replace(base.networks["tiny"], stages=(Stage({str(path): 1}, 1),), dev=(str(path),), natural_dev=())
    run = Run(replace(base, networks={"tiny": plan}), tmp_path / "run", catalog(CorpusFiles()))
    path.write_text("text,sarcasm,split\ngood,1,train\nbad,-1,dev\n")
    models, stamp = run.train(), tmp_path / "run" / "tiny.stamp"
    stamp.write_text(stamp.read_text().splitlines()[0])  # A stamp may have the recipe's digest alone.
    assert run.train() == models
    path.unlink()
    assert run.train() == models
    path.write_text("text,sarcasm,split\ngood,-1,train\nbad,-1,dev\n")
    with pytest.raises(ThreadtoneError, match=r"a change to .*mine\.csv"):
        run.train()


def test_outputs_with_no_training_behind_them_are_null(tiny_model, tmp_path):
    def only_opinions(name, split):
        return [
            Example(each.passage, tuple(replace(opinion, meant=None) for opinion in each.opinions))
            for each in tiny.examples()
        ]

    Run(tiny.recipe(tiny_model / "encoder", steps=60), tmp_path, only_opinions).train()
    analysis = load_analyzer(tmp_path, float32=True)("The kettle is great.", parent="Thanks")
    assert (analysis.subtext, analysis.emotion, analysis.attitude, analysis.evidence) == (None, None, None, ())
    assert {(opinion.about, opinion.meant == opinion.polarity) for opinion in analysis.opinions} == {(None, True)}


def test_a_student_learns_from_a_teachers_labels_and_each_gets_its_script(tiny_model, tmp_path):
    base = tiny.recipe(tiny_model / "encoder", steps=2)
    teacher = replace(base.networks["tiny"], script="Han")
    student = replace(teacher, script=None, stages=(Stage({"taught/goemotions": 1}, 2),), teachers={"en": "teacher"})
    Run(replace(base, networks={"teacher": teacher, "student": student}), tmp_path, tiny.corpora).train()
    assert load_analyzer(tmp_path).routed([Passage("good"), Passage("很好"), Passage("хорошо")]) == [[1], [0, 2]]


def test_a_student_that_reads_no_label_comes_to_answer_as_its_teacher_does(tiny_model, tmp_path):
    def said(model):
        found = load_analyzer(model, device="cpu").pipe(example.passage for example in tiny.examples())
        return [[(each.expression, each.meant, each.about, each.topic) for each in one.opinions] for one in found]

    # Another folder and another seed, so that it starts with nothing of the teacher's encoder.
    base = replace(tiny.recipe(shutil.copytree(tiny_model / "encoder", tmp_path / "another")), seed=2)
    shutil.copy(tiny_model / "tiny.safetensors", tmp_path)
    wanted, shares = said(tiny_model), []
    for name, steps in (("untaught", 1), ("taught", 150)):
        stage = Stage({"natural": 1}, steps, 16, 1e-2, 1e-2, encoder_dropout=False, checks=1, imitation=1)
        student = replace(base.networks["tiny"], stages=(stage,), student_of="tiny")
        recipe = replace(base, networks=base.networks | {name: student}, models={name: (name,)})
        [model] = Run(recipe, tmp_path, tiny.corpora).train([name])
        shares.append(np.mean([one == other for one, other in zip(said(model), wanted, strict=True)]))
    assert shares[0] < 0.3 < 0.8 < shares[1]
    narrow = replace(base, networks=base.networks | {"narrow": replace(student, width=24)})
    with pytest.raises(ThreadtoneError, match="width, 48"):
        Run(narrow, tmp_path, tiny.corpora).train(["narrow"])


def test_a_teacher_gives_soft_labels(tiny_model):
    teacher = torch_reader(tiny_model / "tiny.safetensors", "cpu", None)
    [example] = taught(teacher, [Example(Passage("I love the kettle")), Example(Passage(""))])
    assert [(opinion.expression, opinion.about) for opinion in example.opinions] == [(((2, 6),), "kettle")]
    assert sum(example.labels["emotion"]) == pytest.approx(1, abs=0.01)
    assert "attitude" not in example.labels


def test_softening_changes_the_labels_that_an_example_has_and_gives_it_intents(tiny_model):
    teacher = torch_reader(tiny_model / "tiny.safetensors", "cpu", None)
    wrong = [Example(Passage(text), (), labels={"sarcasm": (0.0, 0.0, 1.0)}) for text in ("", "I love the kettle")]
    wordless, soft = softened(teacher, wrong)
    [judged] = taught(teacher, wrong)
    assert wordless == wrong[0]
    assert (
        soft
        == replace(wrong[1], labels={"sarcasm": judged.labels["sarcasm"]}, intents=pytest.approx((0, 0, 0), abs=0.1))
        != wrong[1]
    )


def test_calibration_recovers_a_rare_rate_from_a_balanced_models_scores():
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 3, 20_000)
    truths = random.random(len(log_odds)) < 1 / (1 + np.exp(-(0.5 * log_odds - 3)))
    assert _logistic(np.c_[log_odds, np.ones(len(truths))], truths.astype(float)) == pytest.approx((0.5, -3), abs=0.1)


def test_saved_weights_come_back_within_an_int8_step(tmp_path):
    weights = {"large": np.random.default_rng(0).normal(size=(100, 100)).astype("f"), "small": np.ones(3, "f") / 3}
    (path := tmp_path / "network").write_bytes(network_bytes(Spec("base", outputs=("meant",)), weights))
    assert read_spec(path) == Spec("base", outputs=("meant",))
    assert path.stat().st_size < 12_000
    assert np.abs(read_weights(path)["large"] - weights["large"]).max() <= np.abs(weights["large"]).max() / 254
    assert (read_weights(path)["small"] == weights["small"]).all()


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("nice ¯\\_(ツ)_/¯ really", "Latin"),
        ("😂", "Latin"),
        ("RTX4090太强了", "Han"),
        ("好[doge][tv_doge]", "Han"),
        ("東京は本当に良い", None),
        ("отлично", None),
    ],
)
def test_a_comments_main_script(text, script):
    assert main_script(text) == script


def test_routing_learns_a_language_from_its_tokens(tokenizer):
    gate = fit_language_odds(tokenizer(["the kettle is good"] * 50), tokenizer(["zzq xxj qzx"] * 50), tokenizer.size)
    assert in_language(gate, tokenizer(["good kettle", "qzz xqj", "5"])) == [True, False, True]


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.toml")), ids=lambda path: path.stem)
def test_the_packages_recipes_load_and_pin_their_encoders(path):
    assert all(plan.revision for plan in read_recipe(str(path)).networks.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("steps =", "stpes ="), "stpes"),
        (("steps = 400", "steps = 0"), "above 0"),
        (("[networks.english]", "[networks.english"), "Cannot use the recipe"),
        (("rank = 16", 'teachers = { en = "later" }'), "comes before"),
        (("rank = 16", 'student_of = "later"'), "comes before"),
        (("steps = 400", "steps = 400\nimitation = 1"), "needs student_of"),
    ],
)
def test_a_wrong_recipe_names_its_fault(cli, tmp_path, change, message):
    (tmp_path / "mine.toml").write_text((RECIPES / "small.toml").read_text().replace(*change))
    assert message in cli("train", "mine.toml", code=1).stderr


def test_the_train_command_leaves_a_model_that_predicts(cli, jsonl, tiny_model, tmp_path):
    (tmp_path / "mine.toml").write_text(
        f"[networks.one]\nencoder = {str(tiny_model / 'encoder')!r}\nwidth = 24\ndev = ['pairs']\n"
        "[[networks.one.stages]]\nsteps = 2\nchecks = 1\ncorpora = { pairs = 1 }\n",
        encoding="utf-8-sig",
    )
    assert "Ready: --model runs/mine" in cli("train", "mine.toml").stdout
    assert '"sarcasm": 0.' in cli("predict", jsonl({"id": 1, "text": "Good"}), "--model", "runs/mine").stdout
