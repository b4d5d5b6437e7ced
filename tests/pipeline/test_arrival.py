"""Whatever the order, the batching and the number of writers, the rows end the same."""

from concurrent.futures import ThreadPoolExecutor, wait

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event

from threadtone import Comment, Passage
from threadtone.core.batches import batched
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.db.database import Database

from fake import FakeModel, answer

COPIES = st.builds(
    Comment,
    id=st.sampled_from("abc"),
    parent_id=st.sampled_from([None, None, *"abc"]),
    thread_id=st.sampled_from([None, "a", "t"]),
    text=st.sampled_from(["", "tea is good", "tea is foul", "Pots"]),
    title=st.sampled_from([None, None, "Pots", "Pans"]),
    author=st.sampled_from([None, "one", "two"]),
    score=st.sampled_from([None, 0, 1]),
    edited_at=st.sampled_from([None, 60, 120]),
    observed_at=st.sampled_from([None, 60, 120]),
    deleted=st.sampled_from([False] * 5 + [True]),
    removed=st.sampled_from([False] * 3 + [True]),
    tag=st.sampled_from([None, "x", "y"]),
    extra=st.sampled_from([None, {"k": 1.5}]),
    # Whether a reply's title goes with the post `a` would depend on which of two threads it was last said to be in.
).filter(lambda copy: not (copy.id == "a" and copy.deleted))
ODD = st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\r\n\ud83d👩\u200d好Ａ"), max_size=8)


def has_one_outcome(copies):
    """A deletion that names no place may be a post's, and takes the titles under it until a copy says otherwise."""
    has_loose_title = any(copy.title and not copy.thread_id for copy in copies)
    return not (has_loose_title and any(copy.deleted for copy in copies))


def empty(db):
    with db.write() as connection:
        connection.exec_driver_sql("DELETE FROM comments")
        connection.exec_driver_sql("DELETE FROM threads")


def contents(db):
    queries = (
        "SELECT * FROM comments ORDER BY id",
        "SELECT * FROM comment_facts ORDER BY comment_id",
        "SELECT * FROM opinion_facts ORDER BY comment_id",
        "SELECT * FROM pending",
    )
    with db.read() as connection:
        tables = [connection.exec_driver_sql(query).mappings().all() for query in queries]
    return [
        [{name: row[name] for name in row if not name.endswith(("pk", "theme_id", "stored_at"))} for row in table]
        for table in tables
    ]


@settings(max_examples=30)
@given(copies=st.lists(COPIES, min_size=3, max_size=8).filter(has_one_outcome), data=st.data())
def test_order_repeats_and_batching_never_change_the_result(db, step, copies, data):
    empty(db)
    step.process(copies)
    expected = contents(db)
    empty(db)
    for batch in batched(data.draw(st.permutations(copies + copies[:2])), data.draw(st.integers(1, 3))):
        step.process(batch)
    assert contents(db) == expected


@settings(max_examples=40)
@given(before=ODD, after=ODD)
def test_every_stored_span_is_a_slice_of_the_stored_text(db, step, rows, before, after):
    empty(db)
    step.process([Comment(id="1", text=f"{before} 👩‍🔧 is 好 . x{before} is y{after}")])
    ((text,),) = rows("SELECT text FROM comments")
    for role in ("target", "expression"):
        length = f"{role}_end - {role}_start"
        spans = rows(
            f"SELECT {role}, {role}_start, {role}_end, substr(text, {role}_start + 1, {length}) FROM opinions, comments"
        )
        assert spans
        assert all(span == text[start:end] == in_sql for span, start, end, in_sql in spans)


def test_a_reply_that_arrives_while_its_parent_is_uncommitted_still_finds_it(db, db_url, step, rows):
    reply, replying = Comment(id="r", parent_id="p", text="reply"), []
    with Database(db_url) as other, ThreadPoolExecutor(1) as pool:

        def overtake(_):
            replying.append(pool.submit(BatchStep(other, FakeModel).process, [reply]))
            # Time enough for the other writer to finish, were it not made to wait its turn.
            wait(replying, timeout=0.5)

        event.listen(db.engine, "commit", overtake, once=True)
        step.process([Comment(id="p", text="parent")])
        replying[0].result()
    informed = answer(Passage("reply", "parent")).subtext
    assert rows("SELECT subtext FROM comment_facts WHERE comment_id = 'r'") == [(informed,)]
