from dataclasses import replace

from threadtone import Passage
from threadtone.learning.replay import replayed, replayed_for_topics
from threadtone.models.corpora.examples import Example, LabelledOpinion, share_present


def comment(n):
    """One in a hundred is a pun, and another one in a hundred does not mean its praise."""
    opinion = LabelledOpinion(((0, 4),), "positive", meant="negative" if n % 100 == 1 else "positive")
    return Example(Passage(f"good {n}"), (opinion,), labels={"homophone": share_present(float(n % 100 == 0))})


SHIPPED = [comment(n) for n in range(3_000)]


def test_a_short_replay_holds_each_rare_kind():
    drawn = replayed(SHIPPED, 300, seed=0)
    assert len(drawn) == 300
    assert sum(each.labels["homophone"][2] for each in drawn) >= 20
    assert sum(each.opinions[0].meant == "negative" for each in drawn) >= 20


def test_topics_are_replayed_from_the_comments_that_have_them():
    examples = [replace(each, topical=n < 100) for n, each in enumerate(SHIPPED)]
    assert [each.topical for each in replayed_for_topics(examples, seed=0)] == [True] * 100


def test_the_seed_alone_decides_what_is_replayed():
    assert replayed(SHIPPED, 300, 1) == replayed(SHIPPED, 300, 1) != replayed(SHIPPED, 300, 2)


def test_a_network_that_reads_no_shipped_comment_replays_none():
    assert replayed([], 300, 0) == []
