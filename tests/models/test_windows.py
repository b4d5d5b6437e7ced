import numpy as np
import regex
from hypothesis import given
from hypothesis import strategies as st

from threadtone.core.analysis import CONTEXT_LENGTH, Passage
from threadtone.models.text import tokens
from threadtone.models.text.rows import Rows
from threadtone.models.text.tokens import WordTokenizer
from threadtone.models.text.windows import WINDOW_TOKENS, readings_of

PIECES = [
    "good",
    " ",
    "\n",
    ".",
    "don't",
    "3.5",
    "太卡",
    "👨‍👩‍👧",
    "👍🏽",
    "🇧🇷",
    "ｇｏ",
    "\x00",
    "\u200b",
    "</s>",
    "[SEP]",
    "é",
    "e\u0301",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=150).map("".join)


def windows(tokenizer, text):
    return [reading.own for reading in readings_of([Passage(text)], tokenizer)[0]]


def words(window):
    return [window.span(position, position) for position in range(1, len(window))]


@given(TEXTS)
def test_words_are_in_order_and_within_the_window_size(tokenizer, text):
    end = 0
    for window in windows(tokenizer, text):
        assert len(window.ids) <= WINDOW_TOKENS
        assert list(window.firsts) == sorted(set(window.firsts))
        for word in words(window):
            assert end <= word.start < word.end <= len(text)
            end = word.end


@given(st.lists(st.sampled_from(PIECES), max_size=200).map("".join))
def test_no_word_splits_a_grapheme_and_no_letter_is_lost(tokenizer, text):
    edges = {0, *(match.end() for match in regex.finditer(r"\X", text))}
    found = [word for window in windows(tokenizer, text) for word in words(window)]
    assert all({word.start, word.end} <= edges for word in found)
    assert regex.findall(r"\p{L}", "".join(word.text for word in found)) == regex.findall(r"\p{L}", text)


def test_contractions_decimals_and_chinese_are_cut_as_people_would(tokenizer):
    [window] = windows(tokenizer, "Don't buy gpt-4.1's plan太卡了👍🏽")
    assert [word.text for word in words(window)] == [
        *("Don't", "buy", "gpt", "-", "4.1", "'", "s", "plan", "太", "卡", "了", "👍🏽")
    ]


def test_a_long_text_is_cut_between_sentences(tokenizer):
    text = "The kettle is very good, and I love the screen. " * 40
    parts = [window.span(1, len(window) - 1).text for window in windows(tokenizer, text)]
    assert len(parts) > 2
    assert all(part.startswith("The") and part.endswith("screen.") for part in parts)
    assert " ".join(parts) == text.strip()


def test_the_encoders_own_marks_in_a_text_stay_text(tokenizer):
    [window] = windows(tokenizer, "good [SEP] [CLS][MASK] good")
    assert not {tokenizer.opening, tokenizer.closing, tokenizer.blank} & set(window.ids[1:-1])


def test_quotes_code_and_links_are_not_usable(tokenizer):
    [window] = windows(tokenizer, "> it is awful\nI love `great()` at https://example.com/good ok")
    assert [word.text for word, usable in zip(words(window), window.usable[1:], strict=True) if usable] == [
        *("I", "love", "at", "ok")
    ]


def test_a_title_is_a_top_level_comments_parent(tokenizer):
    passages = [
        Passage("ok", None, "New kettle"),
        Passage("ok", "New kettle", "New kettle"),
        Passage("ok", "New kettle"),
    ]
    keys = {tuple(window and window.key for window in reading) for [reading] in readings_of(passages, tokenizer)}
    assert len(keys) == 1


def test_only_the_start_of_a_parent_counts(tokenizer):
    start = "good" + " " * (CONTEXT_LENGTH - 4)
    [one], [other] = readings_of([Passage("ok", start + "love"), Passage("ok", start + "hate")], tokenizer)
    assert one.parent.key == other.parent.key


@given(st.lists(TEXTS, max_size=4), st.lists(TEXTS, max_size=3))
def test_a_texts_tokens_depend_neither_on_its_batch_nor_on_what_is_done_already(tiny_model, tokenizer, texts, others):
    def listed(batch):
        return [[column.tolist() for column in tokens] for tokens in batch]

    alone = [WordTokenizer(tiny_model / "encoder" / "tokenizer.json")([text])[0] for text in texts]
    tokenizer([*others, *texts[::2]], done := {})
    assert listed(tokenizer([*texts, *texts], done)) == listed(alone) * 2


@given(st.lists(st.sampled_from([*PIECES, "，", ",", "1", "\x1c", "http://a.b"]), max_size=30).map("".join))
def test_berts_finer_chunks_give_the_tokens_of_whole_ones(tiny_model, text):
    fine, whole = (WordTokenizer(tiny_model / "encoder" / "tokenizer.json") for _ in range(2))
    whole._chunks_of = tokens._CHUNK.findall
    assert fine._chunks_of("太卡 good.") == ["太", "卡", " good", "."]
    assert [each.tolist() for each in fine([text])[0]] == [each.tolist() for each in whole([text])[0]]


def test_remembered_words_are_bounded_and_forgetting_them_changes_nothing(tiny_model, monkeypatch):
    monkeypatch.setattr("threadtone.models.text.tokens._REMEMBERED_BYTES", 5_000)
    tokenizer = WordTokenizer(tiny_model / "encoder" / "tokenizer.json")
    keys = set()
    for number in range(200):
        keys.add(windows(tokenizer, f"word{number}") and windows(tokenizer, "good kettle")[0].key)
        assert len(tokenizer._known) < 40
    assert len(keys) == 1


@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_rows_give_each_windows_own_words_and_tokens(tokenizer, texts):
    passages = [Passage(f"ok {text}", parent, texts[0]) for text, parent in zip(texts, texts[::-1], strict=True)]
    rows = Rows(readings := [reading for each in readings_of(passages, tokenizer) for reading in each])
    for number, reading in enumerate(readings):
        for slot, window in enumerate(reading):
            ids, positions, _ = rows.tokens(np.array([number]), np.array([slot]))
            assert ids.tolist() == (window.ids[1:-1].tolist() if window else [])
            places = [(number, position, position) for position in sorted(set(positions.tolist()))]
            assert not window or rows.spans(np.array(places)) == words(window)
