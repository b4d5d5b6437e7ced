"""A comment that names no thread is in its ancestors' thread, whenever they arrive."""

import pytest

from threadtone import Comment, Passage
from threadtone.core.threads import inherited_threads
from threadtone.storage.comments.trees import load_tree

POST = Comment(id="post", thread_id="t", title="Pots", text="tea is good")
CHAIN = [POST, *(Comment(id=id_, parent_id=to, text=f"{id_} is fine") for id_, to in ("ba", "cb", ("a", "post")))]


def test_a_chain_takes_a_known_thread_or_its_top_id_and_a_cycle_its_least_id():
    parents = {"a": "known", "b": "a", "c": "absent", "t": "z", "z": "y", "y": "z"}
    assert inherited_threads(parents, {"known": "T"}) == dict(zip("abctzy", ["T", "T", "absent", *"yyy"], strict=True))


@pytest.mark.parametrize("order", [(0, 3, 1, 2), (2, 1, 3, 0), (2, 0, 3, 1)])
def test_replies_follow_their_ancestors_into_the_thread_its_totals_and_its_title(db, step, model, rows, order):
    for at in order:
        step.process([CHAIN[at]])
    list(step.catch_up())
    assert rows("SELECT DISTINCT thread, title FROM comment_facts") == [("t", "Pots")]
    assert rows("SELECT thread_id, comments FROM thread_totals") == [("t", 4)]
    assert Passage("c is fine", "b is fine", "Pots") in model.seen
    assert [node.id for node in load_tree(db, "t").nodes] == ["post", "a", "b", "c"]
    assert [node.id for node in load_tree(db, "b").nodes] == ["b", "c"]
