import gzip
import hashlib
import json
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from threadtone import Passage, ThreadtoneError
from threadtone.models.corpora import standoff, threads
from threadtone.models.corpora.catalog import READERS, catalog
from threadtone.models.corpora.examples import LabelledStance, example_from
from threadtone.models.corpora.files import Address, CorpusFiles, fetch
from threadtone.models.corpora.joined import joined
from threadtone.models.corpora.notation import analysis_from
from threadtone.models.corpora.written import read_threads, split_of, written
from threadtone.models.metrics.evaluation import truth

PARTS = ("natural", "rich", "pairs")


def test_every_written_label_fits_its_comment_and_the_set_has_its_mix():
    examples = [example for part in PARTS for split in ("train", "dev", "test") for example in written(part, split)]
    languages = Counter(example.language for example in examples)
    assert len(examples) >= 6_000
    assert 0.6 < languages["en"] / len(examples) < 0.75
    assert 0.25 <= languages["zh"] / len(examples) < 1 / 3


def test_a_corpus_can_be_narrowed_to_some_languages():
    corpora = catalog(CorpusFiles(None))
    assert {example.language for example in corpora("natural@de,ja", "train")} == {"de", "ja"}


def test_no_reply_is_in_two_splits_with_its_parent():
    train, dev, test = (
        {example.passage for part in PARTS for example in written(part, split) if example.passage.parent}
        for split in ("train", "dev", "test")
    )
    assert dev
    assert test
    assert len(train | dev | test) == len(train) + len(dev) + len(test)


def test_a_target_is_the_whole_word_nearest_its_expression():
    text = "it is good. With luck it stays good"
    row = {"opinions": [["good#2", "+>-", "it"]], "flags": "sarcasm subtext?", "emotion": "joy", "attitude": "oppose"}
    analysis = analysis_from(row, Passage(text))
    [opinion] = analysis.opinions
    assert (opinion.target.start, opinion.expression.start, opinion.meant) == (22, 31, "negative")
    assert (analysis.sarcasm, analysis.subtext, analysis.metaphor, analysis.attitude) == (1, 0.5, 0, None)


@pytest.mark.parametrize("opinion", [["bad", "+"], ["good#2", "+"], ["good", "?"], ["good", "+", None, "Foldo"]])
def test_a_label_that_does_not_fit_names_its_line(jsonl, opinion):
    path = jsonl({"title": None, "language": "en"}, {"id": 1, "text": "good", "opinions": [opinion], "emotion": "joy"})
    with pytest.raises(ThreadtoneError, match="line 2"):
        read_threads(path)


@pytest.mark.parametrize("name", READERS)
def test_each_public_corpus_has_labels_within_its_texts(real_data, name):
    split = {"isarcasmeval": "test", "other_languages": "test", "topic_phrases": "train"}.get(name, "dev")
    examples = catalog(CorpusFiles(real_data / "data"))(name, split)
    assert examples
    for example in examples:
        for opinion in example.opinions or ():
            assert all(0 <= start < end <= len(example.passage.text) for start, end in opinion.expression)


def test_every_added_label_finds_its_comment(real_data):
    files = CorpusFiles(real_data / "data")
    found = sum(1 for split in ("train", "dev", "test") for _ in standoff.relabelled(files, split))
    assert found == sum(len(path.read_bytes().splitlines()) for path in standoff.FOLDER.glob("*.jsonl"))


def test_every_labelled_thread_finds_its_comments_and_keeps_to_one_split(real_data):
    files = CorpusFiles(real_data / "data")
    found = [list(threads.real_threads(files, split)) for split in ("train", "dev", "test")]
    lines = [line for path in threads.FOLDER.glob("[ez]*.jsonl") for line in path.read_bytes().splitlines()]
    assert sum(map(len, found)) == sum(len(json.loads(line)["comments"]) for line in lines)
    train, dev, test = ({each.passage for each in examples if each.passage.title} for examples in found)
    assert not train & (dev | test)


def test_a_thread_gives_each_comment_a_stance_or_none_on_each_subject(tmp_path, monkeypatch):
    rows = [
        {"id": id_, "text": text, "parent": None, "title": "Foldo 3"}
        for id_, text in (("a", "Slow sync"), ("b", "Why?"))
    ]
    labels = {
        "a": {"stances": {"Foldo": ["-", "-speed"]}, "opinions": [[[0, 4], "-", [5, 9], "sync"]]},
        "b": {"intents": "question"},
    }
    thread = {"source": "forum", "thread": "t", "full": True, "subjects": {"Foldo": ["Foldo 3"]}, "comments": labels}
    (tmp_path / "en-01.jsonl").write_text(json.dumps(thread))
    (tmp_path / "threads").mkdir()
    (tmp_path / "threads/forum.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    monkeypatch.setattr(threads, "FOLDER", tmp_path)
    slow, why = threads.real_threads(CorpusFiles(tmp_path), split_of("t"))
    assert slow.stances == (
        LabelledStance(("Foldo 3",), "negative", topics=(("negative", "speed"),)),
        LabelledStance(("sync",), "negative", False),
    )
    assert ([each.polarity for each in why.stances], why.intents, slow.intents) == ([None, None], (0, 1, 0), (0, 0, 0))


@pytest.fixture
def served(tmp_path):
    (tmp_path / "train.txt").write_bytes(b"rows")
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("inner/train.txt", "rows")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("file", ["train.txt", "all.zip!inner/train.txt"])
def test_a_corpus_is_fetched_only_with_its_checksum(served, tmp_path, file):
    target = tmp_path / "cache" / "corpus.txt"
    with pytest.raises(ThreadtoneError, match="SHA256"):
        fetch(Address(f"{served}/{file}", "0" * 64), target)
    assert not target.exists()
    assert fetch(Address(f"{served}/{file}", hashlib.sha256(b"rows").hexdigest()), target).read_bytes() == b"rows"


def test_a_folder_that_lacks_a_corpus_says_which(tmp_path):
    with pytest.raises(ThreadtoneError, match="opinions/norec/dev"):
        catalog(CorpusFiles(tmp_path))("norec", "dev")


def test_joined_comments_keep_their_opinions_and_any_flag():
    def example(text, opinions, flags="", parent="Foldo is out"):
        passage = Passage(text, parent)
        return example_from(passage, analysis_from({"opinions": opinions, "flags": flags, "emotion": "none"}, passage))

    [whole] = joined(
        [
            example("I love it.", [["love", "+", "it", "Foldo", "I"]]),
            example("What a treat", [["a treat", "+>-"]], "sarcasm"),
            example("Thanks", [], parent="Another parent"),
        ]
    )
    text = whole.passage.text
    words = {tuple(text[a:b] for a, b in (*o.holder, *o.expression, *o.target)) for o in whole.opinions}
    assert words == {("I", "love", "it"), ("a treat",)}
    assert (truth(whole, "sarcasm"), truth(whole, "metaphor"), "emotion" in whole.labels) == (1, 0, False)
