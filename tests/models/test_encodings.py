"""Opinion graphs: the encodings, CoNLL-U, and the metrics that `score` adds to SF1."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import spacy

from threadtone import ThreadtoneError
from threadtone.models.corpora.conllu import conllu_text, read_conllu, read_sentences
from threadtone.models.corpora.encodings import ENCODINGS, decoded, one_label_each
from threadtone.models.corpora.semeval import semeval_sentence
from threadtone.models.corpora.sentences import Sentence, Word, sentence_from, with_syntax
from threadtone.models.metrics.sf1 import tally
from threadtone.models.network.arcs import WordTuple

import convert_graphs
from papers.syntax import with_spacy_syntax

POSITIVE, NEGATIVE = 0, 1
TEXT = "We loved rooms with views , but staff never were kind"
RELATIONS = "nsubj root obj case obl punct cc nsubj advmod cop conj"
TREE = [2, 0, 2, 5, 2, 11, 11, 11, 11, 11, 2], RELATIONS.split()
WORDS = tuple(Word(form, form.lower(), "X", "x", *link) for form, *link in zip(TEXT.split(), *TREE, strict=True))


def opinion(expression, target=(), holder=(), polarity=POSITIVE):
    return WordTuple(frozenset(expression), frozenset(target), frozenset(holder), polarity)


def sentence(*tuples, sent_id="1"):
    return Sentence(sent_id, TEXT, WORDS, tuples)


def write(name, *sentences):
    Path(name).write_text(json.dumps([semeval_sentence(each.id, each.text, each.opinions()) for each in sentences]))
    return name


GOLD = sentence(opinion([2], [3, 4, 5], [1]), opinion([9, 11], [8], polarity=NEGATIVE))


@pytest.mark.parametrize(
    ("name", "head", "inside"),
    [
        ("head_first", 3, "targ"),
        ("head_final", 5, "targ"),
        ("head_final-inside_label", 5, "IN:targ"),
        ("head_final-inside_label-dep_edges", 5, "IN:targ"),
        ("head_final-inside_label-dep_edges-dep_labels", 3, "IN:targ"),
    ],
)
def test_each_encoding_chooses_its_head(name, head, inside):
    within = {(head, word, inside) for word in {3, 4, 5} - {head}}
    graph = ENCODINGS[name].encode(sentence(GOLD.tuples[0]))
    assert graph == {(0, 2, "exp-Positive"), (2, 1, "holder"), (2, head, "targ"), *within}


def test_a_syntactic_head_takes_its_target_along():
    graph = ENCODINGS["head_first-inside_label-dep_edges"].encode(sentence(GOLD.tuples[1]))
    assert graph == {(0, 11, "exp-Negative"), (11, 9, "IN:exp-Negative"), (11, 8, "targ")}


@pytest.mark.parametrize("name", ENCODINGS)
def test_tuples_come_back_from_conllu_and_json(name):
    Path("trees.conllu").write_text(conllu_text([sentence()], ENCODINGS["head_first"]))
    convert_graphs.main([write("in.json", GOLD), "out.conllu", "--encoding", name, "--syntax", "trees.conllu"])
    convert_graphs.main(["out.conllu", "back.json"])
    assert read_conllu(Path("out.conllu")) == [replace(GOLD, graph=ENCODINGS[name].encode(GOLD))]
    assert Path("back.json").read_text() == Path("in.json").read_text()


def test_expressions_that_share_a_head_are_merged():
    both = sentence(opinion([9, 10], [8]), opinion([9, 11], [3]))
    first, final = ENCODINGS["head_first"], ENCODINGS["head_final"]
    assert decoded(both, one_label_each(final.encode(both)), False).tuples == both.tuples
    merged = opinion([9, 10, 11], [3]), opinion([9, 10, 11], [8])
    assert decoded(both, one_label_each(first.encode(both)), False).tuples == merged


@pytest.mark.parametrize("language", ["ca", "eu"])
def test_the_papers_own_graphs_differ_only_where_a_span_has_a_gap(real_data, language):
    folder = real_data / "data" / "opinions"
    gold = read_sentences(folder / f"multibooked_{language}" / "dev.json")
    gaps = {each.id for each in gold for o in each.opinions() if max(map(len, (o.expression, o.target, o.holder))) > 1}
    assert len(gaps) < len(gold) / 8
    for name, encoding in ENCODINGS.items():
        released = read_conllu(folder / "conllu" / language / name / "dev.conllu")
        graphs = {f"multibooked/{each.id}": each.graph for each in released}
        same_words = [each for each in with_syntax(gold, released) if each.words[0].head is not None]
        assert len(same_words) >= len(gold) - 1
        assert {each.id for each in same_words if encoding.encode(each) != graphs[each.id]} <= gaps


def test_plain_conllu_gives_syntax_alone():
    rows = "1-2 del _ _ _ _ _ _ _ _", "1 de de ADP s _ 2 case _ _", "2 el el DET d _ 0 root _ _"
    Path("ud.conllu").write_bytes(("\ufeff" + "\r\n".join(rows).replace(" ", "\t")).encode())
    [found] = read_conllu(Path("ud.conllu"))
    assert (found.id, found.text, found.words[0], found.tuples) == (
        "1",
        "de el",
        ("de", "de", "ADP", "s", 2, "case"),
        (),
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("\t", " "), "1 columns"),
        (("2:holder", "40:holder"), "40:holder"),
        (("holder", "who"), "2:who"),
        (("\n2\t", "\n3\t"), "order"),
    ],
)
def test_bad_conllu_names_its_fault(cli, change, message):
    Path("bad.conllu").write_text(conllu_text([GOLD], ENCODINGS["head_first"]).replace(*change))
    assert message in cli("score", "bad.conllu", "bad.conllu", code=1).stderr


def test_missing_syntax_is_refused(cli):
    name = write("gold.json", GOLD)
    assert "needs syntactic" in cli("score", name, name, "--encoding=head_final-inside_label-dep_edges", code=1).stderr
    with pytest.raises(ThreadtoneError, match="spacy download no_such_pipeline"):
        with_spacy_syntax([GOLD], "no_such_pipeline")


def test_trees_of_other_sentences_are_refused():
    others = [Sentence(f"other-{n}", "so good", (Word("so"), Word("good"))) for n in range(3)]
    Path("trees.conllu").write_text(conllu_text([GOLD], ENCODINGS["head_first"]))
    flags = "--encoding=head_final-inside_label-dep_edges", "--syntax=trees.conllu"
    with pytest.raises(ThreadtoneError, match="3 of 4 sentences have none"):
        convert_graphs.main([write("in.json", GOLD, *others), "out.conllu", *flags])


def test_spacy_gives_lemmas_tags_and_trees_for_the_sentences_own_words():
    nlp = spacy.blank("en")
    rules = nlp.add_pipe("attribute_ruler")
    rules.add([[{"ORTH": "we're"}]], {"LEMMA": "we", "POS": "PRON", "TAG": "PRP", "DEP": "nsubj", "HEAD": 1})
    rules.add([[{"ORTH": "glad"}]], {"LEMMA": "glad", "POS": "ADJ", "TAG": "JJ", "DEP": "ROOT"})
    nlp.to_disk("pipeline")
    [found] = with_spacy_syntax([sentence_from("1", "we're glad !", ())], "pipeline")
    assert found.words == (
        ("we're", "we", "PRON", "PRP", 2, "nsubj"),
        ("glad", "glad", "ADJ", "JJ", 0, "root"),
        Word("!"),
    )


def test_json_lines_come_back_too():
    convert_graphs.main([write("in.json", GOLD, sentence(sent_id="2")), "out.jsonl"])
    assert read_sentences(Path("out.jsonl")) == read_sentences(Path("in.json"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("views ,", "views,"), "has 11 words in one file and 10 in the other"),
        (('"3:8"', '"300:308"'), "sentence 1: 300:308 is not a span"),
        (('"3:8"', '"8:3"'), "sentence 1: 8:3 is not a span"),
        ((f'"{TEXT}"', "null"), "not a string"),
        (("Positive", "Both"), "sentence number 1"),
    ],
)
def test_predictions_that_cannot_be_compared_are_refused(cli, change, message):
    Path("found.json").write_text(Path(write("gold.json", GOLD)).read_text().replace(*change))
    assert message in " ".join(cli("score", "gold.json", "found.json", code=1).stderr.split())


def test_a_corpus_opinion_with_no_polarity_is_neutral():
    Path("null.json").write_text(Path(write("gold.json", GOLD)).read_text().replace('"Positive"', "null"))
    assert [each.polarity for each in read_sentences(Path("null.json"))[0].opinions()] == ["neutral", "negative"]


def test_arcs_of_another_encoding_are_pointed_out(cli):
    convert_graphs.main([write("gold.json", GOLD), "found.conllu", "--encoding=head_final"])
    assert "--encoding" in cli("score", "gold.json", "found.conllu").stderr
    assert not cli("score", "gold.json", "found.conllu", "--encoding=head_final").stderr


def test_every_metric_of_the_paper(cli):
    # The first target is cut short, the second polarity is wrong, and a sentence with one target is missed.
    found = sentence(opinion([2], [3], [1]), opinion([9, 11], [8])), sentence(sent_id="2")
    files = write("gold.json", GOLD, sentence(opinion([2], [3]), sent_id="2")), write("found.json", *found)

    def f1(precision, recall):
        return pytest.approx(200 * precision * recall / (precision + recall), abs=1e-3)

    assert json.loads(cli("score", *files, "--json").stdout) == {
        "sf1": f1(1 / 2, 7 / 27),
        "precision": 50,
        "recall": pytest.approx(700 / 27, abs=1e-3),
        "nsf1": f1(1, 16 / 27),
        "holder_f1": 100,
        "target_f1": f1(1, 2 / 5),
        "expression_f1": f1(1, 3 / 4),
        "targeted_f1": 0,
        "polarity_f1": f1(1 / 2, 1 / 3),
        "uf1": f1(1, 6 / 10),
        "lf1": f1(4 / 6, 4 / 10),
        "several_targets_f1": f1(1, 2 / 4),
    }


def test_the_bootstrap_tells_a_steady_lead_from_one_sentence(cli):
    def system(right):
        return [sentence(*GOLD.tuples[: 1 + (n < right)], sent_id=str(n)) for n in range(30)]

    def counted(right):
        return tally(system(30), system(right), ENCODINGS["head_first"])

    assert counted(25).p_values(counted(10), 500)["sf1"] < 0.01
    assert counted(11).p_values(counted(10), 500)["sf1"] > 0.1
    assert counted(10).p_values(counted(25), 500)["sf1"] > 0.99
    name = write("gold.json", GOLD)
    assert json.loads(cli("score", name, name, "--against", name, "--json").stdout)["sf1_p"] == 1
