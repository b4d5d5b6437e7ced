import re
from pathlib import Path
from random import Random
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from threadtone import Comment, ThreadtoneError
from threadtone.answers.searching import search_comments
from threadtone.core.batches import batched
from threadtone.core.search import parse_search
from threadtone.core.words import plain_words, stored_words, words_of
from threadtone.storage.comments import word_index
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.db import postings
from threadtone.storage.db.tables import comments

TEXTS = {
    "arm": "The ARM chip isn't slow",
    "karma": "Karma: it isn’t fast",
    "lines": "“Battery\nlife” is fine",
    "apart": "life, battery, and so on",
    "zh": "这个iPhone很好用，太卡了",
    "gap": "很好，用了三天",
    "ko": "삼성은 좋다",
    "accent": "Un CAFE\u0301 à Straße, ＡＭＤ",
    "cpp": "C++ or C# 👍🏽",
    "c": "plan c; a+b 100%_",
    "long": "x" * 3_000 + " " + "so " * 20_000 + "far away",
    "empty": "",
}
FOUND = {
    "arm": "arm",
    "ar*": "arm",
    "f*": "karma lines long",
    "isn't": "arm karma",
    "isn’t -chip": "karma",
    '"battery life"': "lines",
    "“battery life": "lines",
    '"battery li"*': "lines",
    '"battery li"': "",
    "battery life": "lines apart",
    "battery AND life": "lines apart",
    'battery -"battery life"': "apart",
    "(slow OR fast) chip": "arm",
    "or": "cpp",
    "好用": "zh",
    "卡 iphone": "zh",
    "很好，用了": "gap",
    "很好 -「好用」": "gap",
    "삼성": "ko",
    "café strasse amd": "accent",
    "c++": "cpp",
    "c": "cpp c",
    "👍": "cpp",
    '"far away" ' + "x" * 80: "long",
    "-is -isn't -so -c -好 -un": "ko empty",
    "'); NEAR(a b) : ^ \\ \0 {words} !": "",
}


@pytest.fixture
def find(db):
    def ids(typed):
        with db.read() as connection:
            fits = word_index.Hits(connection, parse_search(typed)).hold(comments.c.pk) & ~comments.c.deleted
            return set(connection.scalars(select(comments.c.id).where(fits)))

    return ids


def test_each_search_finds_what_a_person_means(db, find):
    save_comments(db, [Comment(id=id_, text=text) for id_, text in TEXTS.items()])
    assert {typed: find(typed) for typed in FOUND} == {typed: set(ids.split()) for typed, ids in FOUND.items()}


WORDS = {"tea": "TEA", "teapot": "Teapot", "pot": "pot", "it": "It", "7": "7", "uber": "Über", "好": "好", "用": "用"}


def spelt(rng, words, gaps):
    """Also gives the plain form, in which words are set off by spaces, and Chinese ones that do not touch by a bar."""
    text, plain = "", " "
    for before, word in zip([None, *words], words, strict=False):
        chinese = [each in "好用" for each in (before or "x", word)]
        gap = "" if not before or (any(chinese) and rng.random() < 0.6) else rng.choice(gaps)
        text += gap + rng.choice([word, WORDS[word]])
        plain += "| " * bool(gap and all(chinese)) + word + " "
    return text, plain


def random_term(rng):
    text, plain = spelt(rng, rng.choices([*WORDS], k=rng.choice([1, 1, 2, 2, 3])), [" "])
    return (f'"{text}"*', plain[:-1]) if rng.random() < 0.3 else (f'"{text}"', plain)


def test_through_edits_removals_and_deletions_it_agrees_with_a_plain_matcher(db, find, monkeypatch):
    monkeypatch.setattr(word_index, "MOST_LISTED", 10)
    monkeypatch.setattr(postings, "_BLOCK", 16)
    monkeypatch.setattr(postings, "_BLOCKS_AT_ONCE", 2)
    rng, shown, deleted, sizes = Random(19), {}, set(), set()
    for turn in range(1, 7):
        batch = []
        for id_ in map(str, rng.sample(range(80), 40)):
            words = rng.choices([*WORDS][: rng.choice([5, 8])], k=rng.randrange(9))
            text, shown[id_] = spelt(rng, words, [" ", " ", "\n", ", ", "’", "-", "，", "_"])
            fate = rng.choices([{}, {"removed": True}, {"deleted": True}], [14, 3, 1])[0]
            batch.append(Comment(id=id_, text=text, edited_at=turn * 60, observed_at=turn * 60, **fate))
            if "deleted" in fate:
                deleted.add(id_)
            if fate or id_ in deleted:
                del shown[id_]
        save_comments(db, batch)
        for _ in range(20):
            wanted = [[random_term(rng) for _ in range(rng.randint(1, 3))] for _ in range(rng.randrange(3))]
            unwanted = [random_term(rng) for _ in range(rng.randint(not wanted, 2))]
            groups = [" OR ".join(typed for typed, _ in group) for group in wanted]
            typed = " ".join([*groups, *(f"-{typed}" for typed, _ in unwanted)])
            expected = {
                id_
                for id_, plain in shown.items()
                if all(any(part in plain for _, part in group) for group in wanted)
                and not any(part in plain for _, part in unwanted)
            }
            assert find(typed) == expected, typed
            sizes.add(len(expected))
    assert len(sizes) > 20


@given(st.text() | st.text("aZ1 +#’—é\u0301\xad_好ﷺ…\u2028"))
def test_the_stored_words_are_those_of_a_search_and_need_no_escaping(text):
    words, stored = [word.folded for word in words_of(text)], stored_words(text)
    assert (plain_words(text) if stored is None else stored) == " ".join(words)
    assert all(re.fullmatch("[a-z0-9\x80-\U0010ffff]+", word) for word in words)


def test_english_is_not_stored_twice():
    assert stored_words("It isn’t “fine” — at 9°, #tea") is None


def test_the_total_leaves_out_what_is_not_analysed_yet_but_not_what_is_queued_again(db, step, monkeypatch):
    step.process([Comment(id=n, parent_id="post", text="Tea is good") for n in range(3)])
    save_comments(db, [Comment(id="post", text="Tea"), Comment(id="1", text="More tea", edited_at=60)])
    for most in (0, 10):
        monkeypatch.setattr(word_index, "MOST_LISTED", most)
        found = search_comments(db, "tea", 10)
        assert (found.total, {each["id"] for each in found.comments}) == (2, {"0", "2"})


def test_the_marks_are_where_the_wanted_terms_are():
    spans = parse_search('"battery life" uber* 好用 -karma arm').spans("Karma: Battery\nlife, Übermut 好，用 很好用")
    assert [span.text for span in spans] == ["Battery\nlife", "Übermut", "好用"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        *((typed, "OR needs") for typed in ("OR a", "a OR", "a OR -b", "-a OR b", "a OR OR b")),
        *((typed, "no word") for typed in ("*", '""', "?!")),
        ("a " * 21, "at most 20"),
        ("好" * 1_001, "at most 1,000"),
    ],
)
def test_a_search_that_means_nothing_or_too_much_is_refused(typed, message):
    with pytest.raises(ThreadtoneError, match=message):
        parse_search(typed)


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_an_edit_or_a_deletion_leaves_no_word_of_the_index_in_the_file(db, find):
    def on_disk():
        db.engine.dispose()
        return set(re.findall(rb"[a-z]\d+qz", b"".join(path.read_bytes() for path in Path().glob("*.db*"))))

    # The texts are in capitals, so that what is found in small letters is the index's.
    rng, size = Random(1), 5_000
    words = [f"{rng.choice(ascii_lowercase)}{number}qz" for number in range(size)]
    for first in range(0, size, 1_000):
        save_comments(db, [Comment(id=n, text=f"Tea {words[n].upper()}") for n in range(first, first + 1_000)])
    assert len(on_disk()) > 0.99 * size
    gone = rng.sample(range(size), 400)
    for numbers in batched(gone, 100):
        edits = (Comment(id=n, text="Tea", edited_at=60) for n in numbers[::2])
        save_comments(db, [*edits, *(Comment(id=n, deleted=True) for n in numbers[1::2])])
    assert not on_disk() & {words[number].encode() for number in gone}
    assert len(find("tea")) == size - 200


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_deleted_text_is_nowhere_in_the_file_once_it_is_closed(db, step):
    step.process([Comment(id="1", text="Qwzyxt is bad 𠮷"), Comment(id="2", text="Tea is good")])
    step.process([Comment(id="1", deleted=True)])
    db.engine.dispose()
    stored = b"".join(path.read_bytes() for path in Path().glob("*.db*")).lower()
    assert [word.encode() in stored for word in ("tea", "wzyxt", "𠮷")] == [True, False, False]
