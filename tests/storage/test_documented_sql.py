"""Each query of docs/sql.md, run as it is written."""

import re
from pathlib import Path

import pytest
from sqlalchemy import inspect

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import save_subject
from threadtone.core.subjects import Subject
from threadtone.storage.comments.results import save_label
from threadtone.storage.db.views import VIEWS

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text(encoding="utf-8")
QUERIES = dict(re.findall(r"^### (.+?)\n.*?```sql\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
DAY_1, DAY_2 = "2026-03-01 09:00:00", "2026-03-02 09:00:00"
THIRD = 0.33
ANSWERS = {
    "What is discussed most": [("Brewlark", 3, 2, 1, 2, -THIRD), ("Tinwick", 1, 1, 1, 0, 1)],
    "Net sentiment by day": [(DAY_1[:10], 1, 1, 1, 1), (DAY_2[:10], -1, 2, -1, 1)],
    "Net sentiment by hour": [(DAY_1, 1, 1, 1, 1), (DAY_2, -1, 2, -1, 1)],
    "What is praised and blamed": [
        ("negative", "bad", 1, 2, 1, 3),
        ("negative", "taste", 1, 2, 1, 3),
        ("positive", "good", 1, 2, 1, 3),
    ],
    "Two subjects head to head": [("Brewlark", -THIRD, 3, 0, 2, 0, 1), ("Tinwick", 1, 1, 1, 1, 1, 1)],
    "What turned in the last day": [("Brewlark", 1, 1, -1, 1, 2)],
    "The comments behind a number": [
        ("a", "2026-03-02 09:30:00", "Brewlark is bad", None),
        ("b", DAY_2, "Lovely, says Mum", None),
    ],
    "How far sarcasm changes the picture": [("Brewlark", THIRD, -THIRD, 1, 3, 2), ("Tinwick", 1, 1, 0, 1, 1)],
    "Who is quoted as holding which view": [("mum", "negative", 1, 1)],
    "The most contested threads": [("reddit", "kettle", "Kettles", 1, 1, 2, 1, 3), ("hn", "c", None, 1, 0, 1, 0, 1)],
    "Replies that oppose their parent": [("b", "Brewlark is bad", "Lovely, says Mum", None)],
    "One thread as a tree": [
        (0, "kettle", "Brewlark-K2 is good"),
        (1, "a", "Brewlark is bad"),
        (2, "b", "Lovely, says Mum"),
    ],
    "One platform against another": [("reddit", -THIRD, 3, 0, 2)],
}


@pytest.fixture
def discussed(db, step):
    thread = {"platform": "reddit", "thread_id": "kettle"}
    step.process(
        [
            Comment(id="kettle", title="Kettles", text="Brewlark-K2 is good", author="1", created_at=DAY_1, **thread),
            Comment(
                id="a", parent_id="kettle", text="Brewlark is bad", author="2", created_at="2026-03-02T09:30", **thread
            ),
            Comment(id="b", parent_id="a", text="Lovely, says Mum", author="2", created_at=DAY_2, **thread),
            Comment(id="c", platform="hn", text="Tinwick wins", created_at=DAY_2),
        ]
    )
    mocking = Opinion(
        Span(0, 6, "Lovely"), "positive", "negative", holder=Span(13, 16, "Mum"), about="Brewlark", topic="taste"
    )
    save_label(db, "reddit", "b", Analysis((mocking,), sarcasm=1, attitude="oppose"), "someone")
    comparing = Opinion(Span(8, 12, "wins"), "positive", "positive", about="Tinwick", compared_to="brewlark k2")
    save_label(db, "hn", "c", Analysis((comparing,)), "someone")
    save_subject(db, Subject("Brewlark K2", parent="Brewlark"))


def plain(value):
    if value is None or isinstance(value, int):
        return value
    if re.match(r"\d{4}-\d\d-", str(value)):
        return str(value)[:19]
    return value if isinstance(value, str) else round(float(value), 2)


def test_each_documented_query_gives_the_right_answer(rows, discussed):
    answers = {name: [tuple(map(plain, row)) for row in rows(query)] for name, query in QUERIES.items()}
    sarcasm = answers["How far sarcasm changes the picture"]
    sarcasm.remove(("Brewlark K2", 1, 1, 0, 1, 1))
    # Which of two new topics gets which id is not promised.
    answers["What is praised and blamed"] = sorted(row[:-1] for row in answers["What is praised and blamed"])
    assert answers == ANSWERS


@pytest.mark.parametrize("year", [1970, 2099])
def test_one_wrong_date_changes_no_answer_over_time(step, rows, discussed, year):
    step.process([Comment(id="stray", text="Brewlark is good", created_at=f"{year}-01-01T00:00Z")])
    for name in ("Net sentiment by day", "Net sentiment by hour", "What turned in the last day"):
        assert [tuple(map(plain, row)) for row in rows(QUERIES[name])] == ANSWERS[name]


def test_every_view_and_column_is_documented(db):
    for view in VIEWS:
        names = [view, *(column["name"] for column in inspect(db.engine).get_columns(view))]
        assert [name for name in names if f"`{name}`" not in PAGE] == []
