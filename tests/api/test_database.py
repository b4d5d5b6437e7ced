import re
import subprocess
import sys
from datetime import UTC, date, datetime

import pandas
import polars
import pyarrow
import pytest

import threadtone
from threadtone import Comment, ThreadtoneError

NINE = datetime(2026, 3, 2, 9, tzinfo=UTC)
LONG = 5241200000000001234
COLUMNS = {"Comment ID": [LONG, 2], "parent_id": [None, LONG], "Body": ["X is bad", "NA"], "date": [NINE, None]}
RECORDS = [dict(zip(COLUMNS, values, strict=True)) for values in zip(*COLUMNS.values(), strict=True)]


@pytest.fixture
def opened(db_url, fake_loads):
    with threadtone.connect(db_url) as database:
        yield database


def nullable():
    return pandas.DataFrame(COLUMNS | {"parent_id": pandas.array(COLUMNS["parent_id"], "Int64")})


def saved():
    nullable().to_csv("comments.csv", index=False)
    return "comments.csv"


WAYS = {
    "dictionaries": lambda: iter(RECORDS),
    "comments": lambda: [Comment(id=LONG, text="X is bad", created_at=NINE), Comment(id=2, parent_id=LONG, text="NA")],
    "file": saved,
    "pandas": nullable,
    "pandas with an index": lambda: nullable().set_index("Comment ID"),
    "polars": lambda: polars.DataFrame(COLUMNS),
    "arrow": lambda: pyarrow.table(COLUMNS),
}


def test_the_pages_examples_run(root, fake_loads, capsys):
    examples = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), names := {})
    names["db"].close()
    assert capsys.readouterr().out.splitlines() == [
        *("Brewlark 1 1.0", "Tinwick 1 -1.0", "1 1"),
        "[{'comment_id': '7', 'text': 'Brewlark is wonderful'}]",
        "Brewlark positive slow",
    ]
    assert list(names["opinions"]["extra"]) == ['{"region": "north"}']


@pytest.mark.parametrize("way", WAYS)
def test_every_way_in_gives_the_same_comments_once(fake_loads, way):
    with threadtone.connect("a.db") as opened:
        first, again = (opened.add(WAYS[way](), platform="shop", tag="first") for _ in range(2))
        found = opened.rows("comment_facts")
    assert (first.new, first.analyzed, again.unchanged, again.analyzed) == (2, 2, 2, 0)
    assert [
        tuple(map(row.get, ("platform", "tag", "comment_id", "parent_id", "text", "created_at"))) for row in found
    ] == [
        ("shop", "first", str(LONG), None, "X is bad", NINE),
        ("shop", "first", "2", str(LONG), "NA", None),
    ]


def test_a_frame_may_have_mixed_types_and_bad_rows(opened, caplog):
    frame = pandas.DataFrame({"text": ["X is bad", 10, None], "votes": [1, None, None]})
    frame["labels"] = list(pandas.array([[1, 2]] * 3, pandas.ArrowDtype(pyarrow.list_(pyarrow.int8()))).to_numpy())
    added = opened.add(frame, keep="labels", analyze=False)
    assert (added.new, added.unreadable, added.analyzed) == (2, 1, 0)
    assert "`unreadable`" in caplog.text
    assert opened.rows("SELECT source FROM unreadable") == [{"source": "DataFrame: row 3"}]
    assert [(row["text"], row["extra"]) for row in opened.rows("comment_facts")] == [
        (text, {"labels": [1, 2]}) for text in ("X is bad", "10")
    ]
    assert opened.analyze().analyzed == 2


def test_views_and_queries_come_as_rows_and_as_arrow(opened):
    text = "X is 100%';--"
    opened.add({"id": 1, "text": text, "created_at": NINE, "extra": {"a": 1}})
    [day] = opened.rows("subject_days", subject="x", since=date(2026, 3, 2))
    assert (day["day"], day["comments"]) == (date(2026, 3, 2), 1)
    assert opened.arrow("subject_days").to_pylist() == [day]
    assert opened.arrow("subject_days", until=NINE).schema == opened.arrow("subject_days").schema
    assert len(opened.rows("subject_themes")) == 1
    query = "SELECT text, id AS text, AVG(pk) AS mean FROM comments WHERE text = :text AND id LIKE '1%' GROUP BY 1, 2"
    assert opened.rows(query, text=text) == [{"text": text, "text_2": "1", "mean": 1}]
    assert opened.arrow(query, text=text).to_pylist() == opened.rows(query, text=text)
    assert opened.arrow(query, text="other").shape == (0, 3)
    assert opened.arrow("SELECT extra FROM comments").to_pylist() == [{"extra": '{"a": 1}'}]


def test_a_mistake_is_explained_and_changes_nothing(opened):
    opened.add(Comment(id="1", text="X is bad"))
    for call, message in [
        (lambda: opened.add(["X is bad"]), "A str is no comment"),
        (lambda: opened.add(pandas.DataFrame({"a": [1], "b": ["X is bad"]})), "no text column. Its columns are: a, b"),
        (lambda: opened.add("absent.csv"), "absent.csv"),
        (lambda: opened.rows("opinion"), "The views are"),
        (lambda: opened.rows("DELETE FROM comments"), "The query failed"),
        (lambda: opened.rows("SELECT :a, :b", a=1), "The query failed.*'b'"),
        (lambda: threadtone.connect(devise="cpu"), "devise"),
    ]:
        with pytest.raises(ThreadtoneError, match=message):
            call()
    assert len(opened.rows("comment_facts")) == 1


def test_no_library_of_frames_is_needed():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None); import threadtone; "
        "assert 'sqlalchemy' not in sys.modules; db = threadtone.connect('a.db'); "
        "db.add({'text': 'a'}, analyze=False); print(db.rows('SELECT text FROM comments'))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[{'text': 'a'}]\n"
