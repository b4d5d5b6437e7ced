"""The papers' rows, at a tiny size: each network must learn a handful of sentences, through the real command."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from transformers import BertConfig, BertModel

from threadtone import ThreadtoneError
from threadtone.models.corpora.catalog import catalog
from threadtone.models.corpora.encodings import ENCODINGS
from threadtone.models.corpora.examples import LabelledOpinion
from threadtone.models.corpora.files import CorpusFiles
from threadtone.models.corpora.semeval import semeval_sentence
from threadtone.models.corpora.sentences import Word
from threadtone.models.training.recipe import read_recipe

import reproduce
import tiny
from papers.classifiers import Btm, Miarn
from papers.comments import UNLABELLED, Labelled, figures_of
from papers.embedders import Characters, Embedder, FrozenSubwords, Lookup, Subwords
from papers.epochs import Epochs
from papers.published_sasicm import Ablation, PublishedSasicm
from papers.rows import RESULTS, listed_rows, read_recipes
from papers.tables import with_tables
from papers.taggers import Imn, Racl
from papers.top_tuned import TopTuned
from papers.vectors import learn_vectors, read_vectors

SPLITS = "train", "dev", "test"
NEWS = {
    "I love the kettle": [LabelledOpinion(((2, 6),), "positive", ((7, 17),), ((0, 1),))],
    "the screen is not good": [LabelledOpinion(((14, 22),), "negative", ((0, 10),))],
    "the update is new": [LabelledOpinion(((14, 17),), "neutral", ((0, 10),))],
    "what time is it": [],
}
COMMENTS = ["great it broke,1,1,-1", "the kettle is good,-1,-1,", "it is a kettle today,0,-1,1", ",-1,-1,-1"]


@pytest.fixture(scope="module", autouse=True)
def _no_overheads():
    """At this size, threads and oneDNN's planning for each shape cost more than the sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny.write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def corpora():
    """Every split is the same: a made-up copy of each licensed corpus, and a user's CSV."""
    rows = [semeval_sentence(f"{copy}-{text}", text, opinions) for copy in "ab" for text, opinions in NEWS.items()]
    for name in ("mpqa", "darmstadt_unis"):
        (folder := Path("data", "opinions", name)).mkdir(parents=True)
        for split in SPLITS:
            (folder / f"{split}.json").write_text(json.dumps(rows))
    lines = (f"{line},{split}\n" for split in SPLITS for line in COMMENTS * 4)
    Path("mine.csv").write_text("text,subtext,sarcasm,metaphor,split\n" + "".join(lines))


@pytest.fixture
def run(corpora, encoder):
    def row(like, corpus, *flags, **changes):
        small = {"width": 12, "size": 16, "epochs": 12, "patience": 99, "learning_rate": 0.02}
        if read_recipes()[like].encoder:
            small |= {"encoder": str(encoder), "encoder_learning_rate": 0.005}
        fields = {"like": like} | small | changes
        Path("small.toml").write_text("[small]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in fields.items()))
        given = "--recipes=small.toml --data=data --results=results --runs=runs --commit=abc --device=cpu"
        assert reproduce.main([f"small:{corpus}", *given.split(), *flags]) == 0
        [result] = Path("results").rglob("*.json")
        return json.loads(result.read_text())

    return row


@pytest.mark.parametrize("recipe", ["parser-head-first", "parser-mbert-head-final-inlabel"])
def test_the_parser_learns_tuples_of_three_polarities(run, cli, recipe, precision):
    result = run(recipe, "mpqa", layers=1, size=32, width=24, epochs=60, learning_rate=0.01)
    assert [result[name] for name in ("recipe", "corpus", "seed", "commit", "sf1")] == ["small", "mpqa", 1, "abc", 100]
    files = "data/opinions/mpqa/test.json", "runs/small--mpqa--1/predicted.json"
    assert json.loads(cli("score", *files, "--json").stdout)["sf1"] == 100


@pytest.mark.parametrize("recipe", ["imn", "racl", "racl-bert"])
def test_each_tagger_learns_spans_and_polarities(run, recipe, precision):
    result = run(recipe, "darmstadt_unis", epochs=40, size=32, width=24, batch_size=2, learning_rate=0.005)
    assert (result["targeted_f1"], result["expression_f1"], "sf1" in result) == (100, 100, False)


@pytest.mark.parametrize(
    "recipe", ["sasicm", "sasicm-attention-after-rnn", "sasicm-bert", "bert-linear", "miarn", "btm", "btm-alone"]
)
def test_each_classifier_learns_its_tasks(run, recipe, precision):
    result = run(recipe, "mine.csv", batch_size=4, epochs=16, learning_rate=0.01)
    assert result["tasks"] == list(read_recipes()[recipe].tasks)
    assert {result[name] for name in result if name.endswith("macro_f1")} == {100}
    kept = json.loads(Path("runs/small--mine--1/predicted.json").read_text())
    labels, answers = np.array(kept["labels"]), np.argmax(kept["scores"], -1)
    assert (answers == labels)[labels != UNLABELLED].all()


@pytest.mark.parametrize(
    ("recipe", "corpus", "figure", "changes"),
    [
        ("parser-head-first", "mpqa", "sf1", {"layers": 1, "size": 32, "width": 24, "epochs": 60}),
        (
            "imn",
            "mpqa",
            "targeted_f1",
            {"size": 32, "width": 24, "epochs": 40, "batch_size": 2, "learning_rate": 0.005},
        ),
        ("btm-alone", "mine.csv", "macro_f1", {"batch_size": 4, "epochs": 16}),
        ("bow-svm", "mine.csv", "macro_f1", {}),
    ],
)
def test_the_test_split_is_scored_and_neither_learned_nor_chosen_on(run, recipe, corpus, figure, changes):
    """Here it contradicts the other splits in every label, and outnumbers them."""
    turned = {"Positive": "Negative", "Negative": "Neutral", "Neutral": "Positive"}
    path = Path("data/opinions/mpqa/test.json")
    path.write_text(re.sub("|".join(turned), lambda match: turned[match[0]], path.read_text()))
    kept = [line for line in Path("mine.csv").read_text().splitlines() if not line.endswith("test")]
    wrong = ["great it broke,-1,,,test", "the kettle is good,1,,,test"] * 20
    Path("mine.csv").write_text("\n".join(kept + wrong))
    result = run(recipe, corpus, **{"learning_rate": 0.01} | changes)
    assert result[figure] == 0
    assert {result.get(name, 100) for name in (f"dev_{figure}", "nsf1", "expression_f1")} == {100}


def test_a_file_of_vectors_reaches_only_the_rows_that_read_one(run):
    Path("glove.txt").write_text("great 1 0 0 0\ngood 0 1 0 0\ntoday 0 0 1 0\n")
    result = run("btm-alone", "mine.csv", "--vectors=glove.txt", batch_size=4, epochs=16)
    assert (result["vectors"], result["macro_f1"]) == ("glove.txt", 100)
    Path("results/small--mine--glove--1.json").unlink()
    assert run("bow-svm", "mine.csv", "--vectors=glove.txt")["vectors"] is None


def _refusal(capsys, *arguments):
    assert reproduce.main([*arguments, "--results=results", "--runs=runs", "--commit=abc"]) == 1
    return capsys.readouterr().err


def test_another_file_of_the_same_name_gets_neither_the_result_nor_the_folds(run, capsys):
    assert run("bow-svm", "mine.csv", "--folds")["weighted_f1"] == 100
    Path("mine.csv").write_text("text,subtext,split\n" + "same,1,train\nsame,-1,train\n" * 10 + "same,,dev\nsame,0,dev")
    assert "other data of the same name" in _refusal(capsys, "small:mine.csv", "--recipes=small.toml", "--folds")
    Path("results/folds/small--mine--1.json").unlink()
    assert run("bow-svm", "mine.csv", "--folds")["weighted_f1"] < 50


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("a,1,train\nb,1,train\n", (), "at least two classes"),
        (",1,train\n,-1,train\n", (), "at least two classes"),
        ("a,1,train\nb,-1,train\n", (), "too little text"),
        ("a,1,train\nb,-1,train\n", ("--folds",), "5 comments each"),
    ],
)
def test_a_corpus_that_teaches_nothing_is_refused(capsys, rows, flags, message):
    Path("mine.csv").write_text(f"text,sarcasm,split\n{rows}c,1,dev\nd,-1,test\n")
    assert message in _refusal(capsys, "character-tfidf:mine.csv", *flags)


@pytest.mark.parametrize(("arguments", "message"), [(["--seed=-1"], "from 0"), (["guess:comments.csv"], "--results")])
def test_arguments_that_would_spoil_a_result_are_refused(arguments, message):
    with pytest.raises(ThreadtoneError, match=message):
        reproduce.main(["--list", *arguments])


def test_the_whole_encoder_can_be_tuned(run):
    assert (
        run("bert-linear", "mine.csv", tuned_layers=0, batch_size=4, epochs=16, learning_rate=0.01)["macro_f1"] == 100
    )


def test_folds_leave_out_the_test_split_and_resume(run):
    lines = Path("mine.csv").read_text().splitlines()
    Path("mine.csv").write_text("\n".join(line for line in lines if not line.endswith("test")) + "\n")
    with Path("mine.csv").open("a") as file:
        file.write("great it broke,-1,-1,-1,test\n" * 20)
    assert run("bow-svm", "mine.csv", "--folds")["weighted_f1"] == 100
    folds = list(Path("runs").rglob("*fold-*.json"))
    assert len(folds) == 25
    folds[0].write_text(json.dumps(json.loads(folds[0].read_text()) | {"weighted_f1": 0}))
    assert run("bow-svm", "mine.csv", "--folds")["weighted_f1"] == 100
    Path("results/folds/small--mine--1.json").unlink()
    assert run("bow-svm", "mine.csv", "--folds")["weighted_f1"] == 96


@pytest.mark.parametrize(
    ("like", "corpus", "figure"), [("best-norec", "mpqa", "sf1"), ("best-alone", "mine.csv", "macro_f1")]
)
def test_the_products_network_runs_as_a_row(run, encoder, like, corpus, figure):
    Path("plan.toml").write_text(
        f'[networks.one]\nencoder = "{encoder}"\nrank = 0\nwidth = 24\ndev = ["{corpus}"]\n[[networks.one.stages]]\n'
        f"steps = 20\nchecks = 1\nbatch_size = 8\nlearning_rate = 5e-3\nhead_learning_rate = 2e-2\n"
        f'corpora = {{ "{corpus}" = 1 }}'
    )
    assert run(like, corpus, plan="plan.toml", network="one")[figure] > 80


def test_a_row_on_the_wrong_corpus_is_refused_before_training(capsys):
    assert "is for norec, and not for opener_en" in _refusal(capsys, "best-norec:opener_en")
    assert not Path("runs").exists()


def test_each_ablation_changes_sasicm():
    words, present, answers = torch.randn(1, 5, 8), torch.ones(1, 5, dtype=torch.bool), set()
    for name, recipe in read_recipes().items():
        if name == "sasicm" or recipe.ablation:
            torch.manual_seed(0)
            network = PublishedSasicm(8, 4, 1, 0, Ablation(**recipe.ablation))
            answers.add(network(words, present).sum().item())
            network.attention.gain.data.zero_()
            assert bool(network.penalty()) == (name not in ("sasicm-unconstrained", "sasicm-plain-attention"))
    assert len(answers) == 5


def test_attention_learns_without_its_constraints():
    network = PublishedSasicm(8, 4, 1, 0, Ablation(unconstrained=True))
    network(torch.randn(1, 40, 8), torch.ones(1, 40, dtype=torch.bool)).sum().backward()
    assert network.attention.query.weight.grad.any()


def test_padding_changes_no_networks_answer():
    words, present = torch.randn(1, 7, 8), torch.arange(7)[None] < 4
    sasicm = PublishedSasicm(8, 4, 3, 0, Ablation(attention_after_rnn=True))
    for network in (sasicm, Miarn(8, 4, 3), Btm(8, 4, 3), Imn(8, 4, 2), Racl(8, 4, 2)):
        alone = network.eval()(words[:, :4], present[:, :4])
        torch.testing.assert_close(network(words, present)[:, : alone.shape[1]], alone)


def test_a_texts_vectors_do_not_depend_on_its_batch_or_the_cache(encoder):
    texts = [tuple(map(Word, text.split())) for text in ("the zxq \u200b kettle", "it is good " * 60)]
    live, cached = Subwords(encoder), FrozenSubwords(encoder, texts, Path("cache"), "cpu")
    embedder = Embedder([live, Characters(texts, 4, 6, 0.3), Lookup.untrained("form", texts, 4)], 0.2).eval()
    words, present = embedder(texts)
    assert present.sum(1).tolist() == [5, 181]
    assert words[1, :, : live.width].abs().sum(1).min() > 0
    torch.testing.assert_close(words[:1, :5], embedder(texts[:1])[0])
    torch.testing.assert_close(cached(texts), live(texts), atol=5e-3, rtol=0)


def test_tuning_the_top_layers_starts_from_the_whole_encoders_vectors(tmp_path):
    folder = tiny.write_encoder(tmp_path)
    config = BertConfig.from_pretrained(folder, num_hidden_layers=3, initializer_range=0.2)
    BertModel(config).save_pretrained(folder)
    texts = [tuple(map(Word, text.split())) for text in ("the kettle", "it is good " * 60, "the screen is not good")]
    top, whole = TopTuned(folder, 1), Subwords(folder)
    top.train()(texts[::2]).square().sum().backward()
    learning = {id(weights) for weights in top.parameters() if weights.grad is not None}
    assert learning == set(map(id, top.top.parameters()))
    assert (len(top.transformer.encoder.layer), len(top.top)) == (2, 1)
    torch.testing.assert_close(top.eval()(texts), whole(texts), atol=1e-2, rtol=0)


def test_training_resumes_exactly_and_keeps_the_best_epoch():
    def weights(name, *stops):
        for epochs in stops:
            torch.manual_seed(0)
            network = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(1, 1))

            def loss(batch, network=network):
                return network(torch.tensor(batch)[:, None]).square().sum()

            loop = Epochs(network, torch.optim.NAdam(network.parameters()), loss, int, 2, Path(name), 1, 0)
            loop.train([1.0, 2.0, 3.0, 4.0, 5.0], [0, 1, 2, 5, 4, 3, 9].__getitem__, epochs, patience=2)
        return network[1].weight.item()

    assert weights("whole", 6) == weights("cut", 2, 4, 6) == weights("best", 3) != weights("early", 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("word2vec.txt", b"3 2\nGood 1 2 \nunused 0 0 \ngood 5 5 \nbad -1 -2 \n"),
        ("glove.txt", b"good 1 2\r\nbad word 7 7\r\nbad -1 -2\r\n"),
        ("word2vec.bin", b"2 2\ngood " + struct.pack("<2f", 1, 2) + b"\nbad " + struct.pack("<2f", -1, -2)),
    ],
)
def test_vectors_load_from_each_format(name, content):
    Path(name).write_bytes(content)
    words, table = read_vectors(Path(name), {"good", "bad"})
    assert (words, (table / table[0, 0]).tolist()) == (["good", "bad"], [[1, 2], [-1, -2]])
    Path(name).write_bytes(content[:-4])
    with pytest.raises(ThreadtoneError, match=name):
        read_vectors(Path(name), {"good", "bad"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nan.txt", b"good 1 nan\nbad 1 2\n"),
        ("zeros.txt", b"good 0 0\nbad 0 0\n"),
        ("list.txt", b"good\nbad\n"),
        ("cut.txt", b"3 2\ngood 1 2\nbad 3 4\n"),
        ("narrow.txt", b"2 3\ngood 1 2\nbad 3 4\n"),
        ("text.bin", b"2 2\ngood 0.12345 0.23456\nbad 0.34567 0.45678\n"),
    ],
)
def test_broken_vectors_are_refused(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(ThreadtoneError, match=name):
        read_vectors(Path(name), {"good", "bad"})


def test_learned_vectors_put_words_with_the_same_neighbours_together():
    texts = ["we drink hot tea daily", "we drink hot coffee daily", "a red bus stops", "a red tram stops"]
    words, table = learn_vectors([text.split() for text in texts * 2], 20)
    tea, coffee, bus = (table[words.index(word)] for word in ("tea", "coffee", "bus"))
    assert torch.cosine_similarity(tea, coffee, 0) > 0.9 > 0.1 > torch.cosine_similarity(tea, bus, 0)


def test_figures_leave_out_what_is_not_labelled():
    random = np.random.default_rng(0)
    truths, scores = random.choice([0, 0, 1, 2], 60), random.random((61, 1, 3))
    figures = figures_of([Labelled((), (label,)) for label in (*truths, UNLABELLED)], scores, ["subtext"])
    for average in ("macro", "weighted"):
        assert figures[f"{average}_f1"] == pytest.approx(
            100 * f1_score(truths, scores[:60, 0].argmax(1), average=average)
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("body,sarcasm\na,1", "needs the column text"),
        ("text,sarcasm\na,1\nb,yes", "line 3: sarcasm is 'yes'"),
        ("text,sarcasm\na,1\nb,0", "-1 for absent"),
        ("text,sarcasm\na, b,1", "more cells"),
        ('text,sarcasm\n"a,1\nb,1', "not CSV"),
        ("text,sarcasm,split\na,1,valid", "train, dev or test"),
    ],
)
def test_a_bad_csv_says_what_is_wrong(content, message):
    Path("mine.csv").write_text(content)
    with pytest.raises(ThreadtoneError, match=message):
        catalog(CorpusFiles())("mine.csv", "train")


def test_training_refuses_a_span_outside_its_text(corpora):
    path = Path("data/opinions/mpqa/train.json")
    path.write_text(path.read_text().replace('"2:6"', '"92:96"'))
    with pytest.raises(ThreadtoneError, match="92:96 is not a span"):
        catalog(CorpusFiles(Path("data")))("mpqa", "train")


def test_a_licensed_corpus_is_read_only_from_a_folder(corpora):
    examples = catalog(CorpusFiles(Path("data")))("darmstadt_unis", "dev")
    assert [example.opinions for example in examples[:4]] == list(map(tuple, NEWS.values()))
    with pytest.raises(ThreadtoneError, match="your own copy"):
        catalog(CorpusFiles())("mpqa", "dev")


def test_the_shuffled_control_changes_only_the_context(real_data):
    corpus = catalog(CorpusFiles(real_data / "data"))
    assert [len(corpus("figlang2020", "train") + corpus("figlang2020", "dev")), len(corpus("figlang2020", "test"))] == [
        4400,
        1800,
    ]
    real, control = (
        {(each.passage.text, each.labels["sarcasm"]): each.passage.parent for each in corpus(name, "dev")}
        for name in ("figlang2020", "figlang2020_shuffled")
    )
    assert real.keys() == control.keys()
    assert sum(real[key] == control[key] for key in real) < len(real) / 50
    assert list(real) == list(control)
    assert len({label for _, label in list(real)[:20]}) == 2


@pytest.mark.parametrize("control", ["", "_shuffled"])
def test_the_quoted_view_puts_the_context_before_the_reply_as_quotes(real_data, control):
    corpus = catalog(CorpusFiles(real_data / "data"))
    for plain, quoted in zip(*(corpus(f"figlang2020{view}{control}", "dev") for view in ("", "_quoted")), strict=True):
        assert (quoted.labels, quoted.passage.parent) == (plain.labels, None)
        assert quoted.passage.text.endswith(f"> {' '.join(plain.passage.parent.split())[:180]}\n{plain.passage.text}")


def test_every_listed_row_has_a_recipe():
    recipes = read_recipes()
    assert {row.recipe for row in listed_rows()} == recipes.keys()
    for recipe in recipes.values():
        assert recipe.encoding in ENCODINGS
        assert recipe.system != "product" or recipe.network in read_recipe(recipe.plan).networks


def test_the_page_holds_the_tables_of_the_result_files():
    page = reproduce.PAGE.read_text(encoding="utf-8")
    assert with_tables(page, RESULTS) == page, "Run `make reproduce ARGS=--tables`."


def test_the_tables_average_seeds_and_mark_what_was_not_run(tmp_path):
    for number, (recipe, sf1) in enumerate([("mbert-head-first", 50), ("mbert-head-first", 52), ("head-first", 48)]):
        figures = dict.fromkeys(
            ("sf1", "nsf1", "holder_f1", "target_f1", "expression_f1", "targeted_f1", "uf1", "lf1"), sf1
        )
        Path(f"{number}.json").write_text(json.dumps({"recipe": f"parser-{recipe}", "corpus": "norec"} | figures))
    page = with_tables(reproduce.PAGE.read_text(encoding="utf-8"), tmp_path)
    assert "| `parser-mbert-head-first:norec` | 2 | 51.0 ± 1.4 (29.5) |" in page
    assert "| `parser-mbert-head-final:norec` | not run | – (31.2) |" in page
    assert "| norec | 1 | 3.0 (4.0) |" in page
