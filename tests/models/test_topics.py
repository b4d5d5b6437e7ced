from dataclasses import replace

import numpy as np
import pytest

from threadtone import Passage
from threadtone.core.analysis import UNNAMED
from threadtone.core.stances import sides_taken
from threadtone.core.topics import topic_codes, topic_vectors
from threadtone.models.corpora.examples import Example, LabelledOpinion, LabelledStance
from threadtone.models.corpora.threads import composed_threads
from threadtone.models.corpora.topics import topics_for
from threadtone.models.spec import FIRST_TOPIC, NO_TOPIC, OWN_WORDS
from threadtone.models.text.windows import readings_of
from threadtone.models.training.stance_targets import stance_targets
from threadtone.models.training.topic_targets import topic_targets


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
    assert english @ chinese > english @ other + 0.2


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


@pytest.mark.parametrize(
    ("topic", "right"),
    [
        (None, [NO_TOPIC]),
        ("cost", [FIRST_TOPIC]),
        ("hinge strength", [OWN_WORDS]),
        ("wobble", [OWN_WORDS, FIRST_TOPIC, FIRST_TOPIC + 1]),
    ],
)
def test_a_label_is_a_known_topic_or_the_targets_words_or_else_any_topic(tokenizer, topic, right):
    example = judging(topic)
    targets = topic_targets([example], readings_of([example.passage], tokenizer), dict.fromkeys(("price", "speed")))
    assert targets.opinions[1].nonzero()[:, 0].tolist() == right


def test_a_stance_teaches_its_reasons_where_the_opinions_have_no_topics(tokenizer):
    stance = LabelledStance(("kettle",), "negative", topics=(("negative", "speed"),))
    full = replace(judging("speed"), stances=(stance,))
    examples = [full, replace(judging(None), stances=(stance,), topical=False)]
    targets = topic_targets(examples, readings_of([full.passage] * 2, tokenizer), dict.fromkeys(("price", "speed")))
    assert targets.reasons[1:].tolist() == [[1, 1]]
    assert targets.given[1].nonzero()[:, 0].tolist() == [FIRST_TOPIC + 1]
    assert targets.opinions[2].all()


@pytest.mark.parametrize(("title", "sides"), [("The kettle is out", [0, 0, 0, 1]), ("It is out", [0, 1, 0, 0])])
def test_a_stance_is_taught_as_unnamed_only_where_its_subject_is_out_of_sight(tokenizer, title, sides):
    example = Example(Passage("It is awful", title=title), stances=(LabelledStance(("kettle",), "negative"),))
    targets = stance_targets([example], readings_of([example.passage], tokenizer))
    assert targets.mentions[-1].tolist() == [0, 0, 0]
    assert targets.sides[targets.groups[-1]].tolist() == sides


def test_a_topic_that_nobody_was_asked_for_is_not_taught_as_none(tokenizer):
    unasked = Example(Passage("bad"), stances=(LabelledStance(("kettle",), "negative", topics=None),))
    examples = [unasked, *(replace(judging(topic), topical=False) for topic in (None, "", "speed"))]
    targets = topic_targets(examples, readings_of([each.passage for each in examples], tokenizer), {"speed": ()})
    assert targets.given.all()
    assert targets.opinions[1:].int().tolist() == [[1, 1, 1], [1, 0, 0], [0, 0, 1]]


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
