"""What a quote shows, and which words may be quoted at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadtone.core.sentences import is_asserted, passage_round


def marked(text):
    return text.replace("[", "").replace("]", ""), text.index("["), text.index("]") - 1


@pytest.mark.parametrize(
    "text",
    [
        "It's not '[utter garbage]', it only needs descaling.",
        "It isn't [utter garbage].",
        "I don't think that the lid is [flimsy].",
        'My neighbour called it "[too loud]" and moved on.',
        "Is the lid really [flimsy]?",
        "If the lid is [flimsy], send it back.",
        "> The lid is [flimsy].\nMine is fine.",
        "Log:\n```\nthe lid is [flimsy]\n```",
        "这个水壶并不[难用]。",
        "这个水壶真的[难用]吗",
    ],
)
def test_words_that_are_asked_quoted_denied_or_supposed_are_not_the_writers(text):
    assert not is_asserted(*marked(text))


@pytest.mark.parametrize(
    "text",
    [
        "The lid is [not sturdy].",
        "Why buy it? The lid is [flimsy].",
        "It's not cheap, but it's [sturdy] and that's what counts.",
        "> Any good?\nThe lid is [flimsy].",
        "不贵，而且[很好用]。",
    ],
)
def test_plain_verdicts_are(text):
    assert is_asserted(*marked(text))


def test_a_short_sentence_comes_with_its_neighbours_but_not_with_a_quoted_line():
    text, start, end = marked("> Lovely lid.\nI have the 1.7 litre one. It [leaks]. Avoid.\n\n" + "More words " * 40)
    assert text[slice(*passage_round(text, start, end))] == "I have the 1.7 litre one. It leaks. Avoid."


@given(st.lists(st.sampled_from(["kettle ", "水壶", ". ", "\n", "> ", "x" * 90]), max_size=60), st.integers(0, 60))
def test_a_passage_holds_its_words_and_is_never_long(pieces, place):
    text, start, end = marked("".join([*pieces[:place], "[leaks]", *pieces[place:]]))
    left, right = passage_round(text, start, end)
    assert 0 <= left <= start < end <= right <= min(len(text), left + 320)
