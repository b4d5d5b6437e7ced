"""A post's title, repeated on other rows, goes with the post, whichever of them comes first."""

import json
from itertools import permutations
from pathlib import Path

import pytest

from threadtone import Comment
from threadtone.core.comments import Unreadable
from threadtone.core.unreadable_owners import as_stored, without_post
from threadtone.sources.files.reader import read_comments
from threadtone.storage.db.tables import metadata
from threadtone.storage.erasure.choosing import Selection
from threadtone.storage.erasure.forgetting import forget

TABLE = '''post_title,comment_id,post_id,body,selftext,likes
"Zebra, ""new""",{0}1,{0},Kept0,Zebra's *stripes*,1
"Zebra, ""new""",{0}2,{0},#NAME?,Zebra's *stripes*,Kept1
"Zebra, ""new""",{0}3,{0},Kept2, unquoted,Zebra's *stripes*,1
"Zebra, ""new""",{0}4,{0},"Kept3" badly,Zebra's *stripes*,1
Kept4,{0}5,other,#NAME?,,1
'''


@pytest.fixture
def stored(db):
    def dump():
        with db.read() as connection:
            return str([tuple(row) for table in metadata.tables.values() for row in connection.execute(table.select())])

    return dump


def cut_short(**fields):
    return Unreadable("topic", "cut short", json.dumps(fields)[:-2])


def test_rivals_and_replies_that_name_no_thread_lose_it_in_any_order(step, stored):
    for number, order in enumerate(permutations(range(3))):
        post, link, deep, far = (f"{name}{number}" for name in "pldf")
        step.process([Comment(id=post, text="Hello", title="Zebra")])
        titled = [
            *(Comment(id=deep, parent_id=link, text=f"Kept{n}-{number}", title="Zebra") for n in (0, 1)),
            Comment(id=far, thread_id="other", parent_id="other", text="Elsewhere", observed_at="2026-01-02"),
            Comment(id=far, thread_id=post, parent_id=post, text=f"Kept2-{number}", title="Zebra"),
            cut_short(id=f"b{number}", parent_id=link, story_title="Zebra", text=f"Kept3-{number}"),
            cut_short(id=f"c{number}", text=f"Kept4-{number}", link_id=post, link_title="Zebra"),
            cut_short(id=link, text=f"Kept5-{number}", title="Zebra"),
        ]
        steps = [titled, [Comment(id=link, parent_id=post, text="Link")], [Comment(id=post, deleted=True)]]
        for at in order:
            step.process(steps[at])
        left = stored()
        assert ("Zebra" in left, [n for n in range(6) if f"Kept{n}-{number}" not in left]) == (False, []), order


def test_a_rival_keeps_the_title_of_the_other_thread_that_it_names(step, stored):
    step.process([Comment(id="r", thread_id="p", parent_id="p", text="One", observed_at="2026-01-02")])
    step.process([Comment(id="r", thread_id="q", parent_id="q", text="Two", title="Okapi")])
    step.process([Comment(id="p", deleted=True)])
    assert '"title":"Okapi"' in stored()


def test_broken_rows_of_a_table_lose_the_posts_cells_and_keep_their_own(db, step, stored):
    def read(post):
        Path("a.csv").write_text(TABLE.format(post))
        list(step.store(read_comments(Path("a.csv"))))

    step.process([Comment(id="p", text="Hello", author="ann"), Comment(id="q", deleted=True)])
    read("p")
    assert "Zebra" in stored()
    forget(db, Selection(author="ann"))
    read("q")
    read("p")
    assert ("Zebra" in stored(), [stored().count(f"Kept{n}") for n in (1, 2, 3)]) == (False, [2, 2, 2])
    assert "Kept4,p5" in stored()


def test_an_unreadable_parent_keeps_no_words_of_the_replies_inside_it(step, stored, jsonl):
    file = jsonl({"id": "a", "text": "Kept", "score": {}, "url": [], "replies": [{"id": "b", "text": "Zebra"}]})
    assert [tally.unreadable for tally in step.store(read_comments(file))] == [1]
    step.process([Comment(id="b", deleted=True)])
    assert ("Zebra" in stored(), "Kept" in stored()) == (False, True)


@pytest.mark.parametrize(
    ("content", "title", "left"),
    [
        ('{"subject": "\\u8336 a\\/b", "text": "x"}', "茶 a/b", '{"subject": "", "text": "x"}'),
        (as_stored("1,茶壶,x".encode("gb18030").decode(errors="surrogateescape")), "茶壶", "1,,x"),
        ('1;Pots;"Pots, they said";Teapots', "Pots", '1;;"Pots, they said";Teapots'),
        ('{"version":1,"text":"a,1,b"}', "1", '{"version":1,"text":"a,1,b"}'),
        ('{"text":"x","post.title":"a \\"b\\" c"}', "text", '{"text":"x","post.title":""}'),
    ],
)
def test_only_whole_cells_are_emptied_however_they_are_spelt(content, title, left):
    assert without_post(content, [title]) == left
