from dataclasses import replace

import numpy as np
import pytest
import torch

from threadtone import Passage
from threadtone.core.analysis import UNNAMED, Analysis, Opinion, Span, Stance
from threadtone.core.stances import sides_taken
from threadtone.core.topics import topic_codes, topic_vectors
from threadtone.models.corpora.examples import Example, LabelledOpinion, LabelledStance
from threadtone.models.corpora.threads import composed_threads, other_languages
from threadtone.models.corpora.topics import topic_phrases, topics_for, usual_name
from threadtone.models.runtime.things import agreeing
from threadtone.models.runtime.topics import Place, TopicReader, laid_out
from threadtone.models.text.windows import readings_of
from threadtone.models.training.stance_targets import stance_targets
from threadtone.models.training.topics import _cases, fit_topics


def judging(topic, text="The hinge is bad"):
    return Example(Passage(text), (LabelledOpinion(((13, 16),), "negative", ((4, 9),), topic=topic),), topical=True)


def test_an_opinion_has_a_topic_unless_it_is_mere_praise(analyzer):
    slow, great = (analyzer(f"The editor is {word}.").opinions[0] for word in ("slow", "great"))
    assert (slow.topic, great.topic) == ("speed", None)


@pytest.mark.shipped
def test_one_topic_holds_either_side_in_any_wording_and_language(shipped):
    texts = ("Way too expensive.", "It's dirt cheap, which I love.", "这手机太贵了", "The battery drains far too fast.")
    opinions = [shipped(text).opinions[0] for text in texts]
    assert [each.topic for each in opinions] == ["price", "price", "price", "battery life"]
    english, _, chinese, other = topic_vectors([each.topic_code for each in opinions])
    assert english @ chinese > english @ other + 0.05


@pytest.mark.shipped
def test_the_words_of_a_name_give_no_topic(shipped):
    def topics(name):
        return [each.topic for each in shipped(f"{name} is terrible.", title=f"{name} is out today").opinions]

    assert topics("GPT-OSS") == topics("Speed Queen") == [None]


@pytest.mark.shipped
def test_a_verdict_on_something_that_nothing_names_is_a_stance_on_the_unnamed(shipped):
    unnamed = shipped("Worst update ever, I am uninstalling it.", title="So that happened")
    named = shipped("Worst update ever, I am uninstalling it.", title="Spotify has a new look")
    assert [(side.name, side.polarity) for side in sides_taken(unnamed.stances)] == [(UNNAMED, "negative")]
    assert [(side.name, side.polarity) for side in sides_taken(named.stances)] == [("Spotify", "negative")]


def test_a_code_keeps_its_vectors_direction():
    vectors = np.random.default_rng(0).normal(size=(5, 96)).astype(np.float32)
    cosines = (topic_vectors(topic_codes(vectors)) * vectors).sum(1) / np.linalg.norm(vectors, axis=1)
    assert cosines.min() > 0.999


def test_a_topic_that_the_labels_often_give_joins_those_that_are_known():
    known = topics_for([judging("price")], {})
    wider = topics_for([judging("hinge noise")] * 5 + [judging("hinge feel")] * 4 + [judging("Cost")] * 5, known)
    assert list(wider) == [*known, "hinge noise"]
    assert topics_for([judging(None)], {}) == {}


def learnt(tokenizer, examples, start=None):
    torch.manual_seed(0)
    topics = topics_for(examples, {})
    arrays = fit_topics(examples, topics, tokenizer, torch.randn(tokenizer.size, 16), start or {})

    def topic_of(text, expression, target=(0, 0)):
        [[reading]] = readings_of([Passage(text)], tokenizer)
        return TopicReader(topics, arrays)(*laid_out([Place(reading, expression, target)]))[0][0]

    return topic_of, arrays


def reasoned(text, topic):
    return Example(Passage(text), stances=(LabelledStance(("it",), "negative", topics=(("negative", topic),)),))


def test_the_reasons_for_stances_teach_the_topics_of_opinions(tokenizer):
    topic_of, _ = learnt(tokenizer, [reasoned("it is slow", "speed"), reasoned("the screen is awful", "display")] * 50)
    assert (topic_of("slow", (1, 1)), topic_of("awful screen", (1, 1), (2, 2))) == ("speed", "display")


def test_more_labels_add_a_topic_to_those_that_were_learnt(tokenizer):
    _, start = learnt(tokenizer, [reasoned("slow", "speed")] * 100)
    topic_of, _ = learnt(tokenizer, [reasoned("broke", "hinge noise")] * 90 + [reasoned("slow", "speed")] * 10, start)
    assert (topic_of("slow", (1, 1)), topic_of("broke", (1, 1))) == ("speed", "hinge noise")


def test_a_word_for_an_attribute_names_its_own_topic_where_no_known_one_fits(tokenizer):
    examples = [judging("foldos", "The foldo is not")] * 4 + [judging("wobble", "The today is not")] * 4
    topic_of, _ = learnt(tokenizer, examples)
    assert topic_of("The Foldo is not", (4, 4), (2, 2)) == "foldo"
    assert topic_of("The today is not", (4, 4), (2, 2)) in topics_for(examples, {})


def test_every_written_phrase_is_on_a_topic_of_the_table():
    examples = list(topic_phrases("train"))
    assert len(examples) > 10_000
    assert {usual_name(e.opinions[0].topic) for e in examples if e.opinions[0].topic} == set(
        topics_for(examples[:1], {})
    )


@pytest.mark.parametrize(("title", "sides"), [("The kettle is out", [0, 0, 0, 1]), ("It is out", [0, 1, 0, 0])])
def test_a_stance_is_taught_as_unnamed_only_where_its_subject_is_out_of_sight(tokenizer, title, sides):
    example = Example(Passage("It is awful", title=title), stances=(LabelledStance(("kettle",), "negative"),))
    targets = stance_targets([example], readings_of([example.passage], tokenizer))
    assert targets.mentions[-1].tolist() == [0, 0, 0]
    assert targets.sides[targets.groups[-1]].tolist() == sides


def test_a_topic_that_nobody_was_asked_for_is_not_taught_as_none(tokenizer):
    unasked = Example(Passage("bad"), stances=(LabelledStance(("kettle",), "negative", topics=None),))
    examples = [unasked, *(replace(judging(topic), topical=False) for topic in (None, "", "speed"))]
    assert [case.classes for case in _cases(examples, {"speed": ()}, tokenizer)] == [[0], [1]]


@pytest.mark.parametrize(("unnamed", "mentions"), [((UNNAMED,), [[0, 1, 1]]), ((), [[0, 1, 1], [0, 0, 0]])])
def test_names_that_nobody_was_asked_about_teach_nothing(tokenizer, unnamed, mentions):
    stances = (LabelledStance(("kettle",), None),)
    example = Example(Passage("kettle and editor and kettle screen"), stances=stances)
    readings = readings_of([example.passage], tokenizer)
    targets = stance_targets([replace(example, unasked=("kettle screen", *unnamed))], readings)
    assert (targets.mentions[1:].tolist(), targets.known.nonzero().tolist()) == (mentions, [[0, 1]])
    assert stance_targets([example], readings).known.all()


def test_each_composed_span_lies_in_its_comment():
    examples = [example for split in ("train", "dev", "test") for example in composed_threads(split)]
    ends = [(end, len(e.passage.text)) for e in examples for o in e.opinions for _, end in o.expression + o.target]
    assert len(ends) > 1_000
    assert all(end <= length for end, length in ends)
    assert {example.language for example in examples} == {"en", "zh"}


def test_a_written_verdicts_brackets_mark_its_expression_and_leave_its_text():
    examples = list(topic_phrases("train"))
    parts = [(each.passage.text, *each.opinions[0].expression[0]) for each in examples]
    assert not any("[" in text or "]" in text or not 0 <= start < end <= len(text) for text, start, end in parts)
    assert sum(end - start < len(text) for text, start, end in parts) > 5_000


def test_the_check_set_in_other_languages_is_never_trained_on():
    assert [*other_languages("train"), *other_languages("dev")] == []
    assert {each.language for each in other_languages("test")} == {"de", "es", "fr", "ja", "pt"}


@pytest.mark.parametrize(
    ("about", "rival", "chances", "wanted"),
    [
        ("Foldo", None, (0.1, 0.8), "Pleat"),
        ("Foldo", None, (0.3, 0.8), "Foldo"),
        ("Foldo", None, (0.1, 0.3), "Foldo"),
        ("Foldo", "Pleat", (0.1, 0.8), "Foldo"),
        ("Pleat 2", None, (0.1, 0.8), "Pleat 2"),
        ("hinge", None, (0.1, 0.8), "hinge"),
        (None, None, (0.1, 0.8), None),
    ],
)
def test_an_opinion_is_about_a_name_on_which_the_writer_takes_its_side(about, rival, chances, wanted):
    opinion = Opinion(Span(0, 3, "bad"), "negative", "negative", about=about, compared_to=rival)
    stances = tuple(Stance(name, 0, chance, 0) for name, chance in zip(("Foldo", "Pleat"), chances, strict=True))
    assert agreeing(Analysis((opinion,), stances=stances, nouns=("hinge",))).opinions[0].about == wanted
