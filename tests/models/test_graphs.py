from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from threadtone.models.network.arcs import Arc, Label, WordTuple, arcs_of
from threadtone.models.network.decoding import decode
from threadtone.models.network.heads import Heads
from threadtone.models.network.parser import GraphScores
from threadtone.models.network.sasicm import StrengthenAttention

SURE = 12.0


def span(first, last):
    return frozenset(range(first, last + 1)) if first else frozenset()


def scores_of(opinions, length):
    roots, polarities = torch.full((1, length), -SURE), torch.zeros(1, length, 3)
    arcs = torch.full((1, len(Label), length, length), -SURE)
    for opinion in opinions:
        roots[0, min(opinion.expression)] = polarities[0, min(opinion.expression), opinion.polarity] = SURE
    for label, head, dependent in arcs_of(opinions):
        arcs[0, label, head, dependent] = SURE
    return GraphScores(roots, polarities, arcs, polarities)


def decoded(scores, unusable=()):
    usable = torch.tensor([[position not in (0, *unusable) for position in range(scores.roots.shape[1])]])
    found = decode(scores, usable)
    return {
        WordTuple(span(*expression), span(*target), span(*holder), polarity): confidence
        for _, expression, target, holder, polarity, confidence in zip(*(each.tolist() for each in found), strict=True)
        if confidence
    }


@st.composite
def graphs(draw):
    """Spans of one role do not overlap. Spans of different roles can, and opinions can share them."""
    length = draw(st.integers(2, 30))

    def spans():
        edges = sorted(draw(st.sets(st.integers(1, length), min_size=2, max_size=8)))
        return [span(first, stop - 1) for first, stop in pairwise(edges)]

    expressions, targets, holders = spans(), spans(), [*spans(), frozenset()]
    opinions = set()
    for expression in draw(st.sets(st.sampled_from(expressions))):
        holder, polarity = draw(st.sampled_from(holders)), draw(st.integers(0, 2))
        judged = draw(st.sets(st.sampled_from(targets), max_size=3)) or [frozenset()]
        opinions |= {WordTuple(expression, target, holder, polarity) for target in judged}
    return opinions, length


@given(graphs())
def test_tuples_come_back_from_their_arcs(graph):
    opinions, length = graph
    assert decoded(scores_of(opinions, length)).keys() == opinions


def test_a_span_with_a_gap_hangs_from_its_first_word():
    assert arcs_of([WordTuple(frozenset({2, 5}), frozenset({1}), frozenset(), 0)]) == {
        Arc(Label.IN_EXPRESSION, 2, 5),
        Arc(Label.TARGET, 2, 1),
    }


def test_overlapping_guesses_pool_their_confidence():
    very_good, good = (WordTuple(span(first, 3), span(1, 1), span(0, 0), 0) for first in (2, 3))
    scores = scores_of([very_good, good], 5)
    scores.roots[0, 2:4] = torch.tensor([0.4, 0.3]).logit()
    assert decoded(scores) == {very_good: pytest.approx(0.7, abs=1e-3)}


def test_no_span_reaches_into_quoted_words():
    scores = scores_of([WordTuple(span(2, 5), span(1, 1), span(0, 0), 0)], 6)
    assert [*decoded(scores, unusable=[1, 4])] == [WordTuple(span(2, 3), span(0, 0), span(0, 0), 0)]


def test_padding_changes_no_score():
    torch.manual_seed(0)
    heads, row = Heads(24).eval(), torch.randn(1, 12, 24)
    kinds = torch.tensor([[1, 2, 2, 2, 5, 6, 6, 0, 0, 0, 0, 0]])
    alone, padded = (heads.score(row[:, :m], kinds[:, :m], kinds[:, :n] == 2) for m, n in ((7, 4), (12, 9)))
    torch.testing.assert_close(alone.subtext.logits, padded.subtext.logits)
    torch.testing.assert_close(alone.graph.arcs, padded.graph.arcs[..., :4, :4])


def test_the_constraint_charges_only_for_values_out_of_range():
    attention = StrengthenAttention(8, 4)
    assert attention.constraint() == 0
    attention.gain.data[0], attention.cut.data[1] = 3, 1.5
    assert attention.constraint().item() == pytest.approx(0.01 * (2 + 0.5))
