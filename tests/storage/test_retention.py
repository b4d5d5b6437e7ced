import re
from datetime import UTC, datetime

import pytest
from sqlalchemy import event

from threadtone import Comment
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.erasure import choosing, forgetting
from threadtone.storage.erasure.choosing import Selection

OLD = Selection(before=datetime(2021, 1, 1, tzinfo=UTC))
SUMS = "comments, positive, negative, opinions, worded_positive, worded_negative, subtext, sarcastic, opposing"
HISTORY = f"SELECT subject, day, {SUMS}, net FROM subject_history"


@pytest.fixture
def history(step, rows, monkeypatch):
    monkeypatch.setattr(choosing, "BATCH", 2)
    texts = ["Tea is fine", "Tea is bad /s", "Tea is good and Milk is bad", "Milk is bad", "Tea is foul", "Pot is odd"]
    days = ["2020-01-01", "2020-01-01", "2020-01-02", "2020-12-31T23:00", "2024-01-01", "2020-01-01"]
    dated = [Comment(id=n, text=texts[n], created_at=day, platform="ab"[n % 2]) for n, day in enumerate(days)]
    step.process([*dated, Comment(id="u", text="Tea is bad", observed_at=days[0]), Comment(id="v", text="Tea is so")])
    before = set(rows(HISTORY))
    assert {row for row in before if row[1]} == set(rows(f"SELECT subject, day, {SUMS}, net FROM subject_days"))
    assert [row[:5] for row in before if not row[1]] == [("Tea", None, 2, 1, 1)]
    return before


def test_totals_outlive_their_comments_if_asked_and_a_repeat_adds_nothing(history, cli, db_url, rows):
    for flags in (["--platform", "a"], [], []):
        cli("forget", "--before", "2021-01-01", "--keep-totals", "--db", db_url, *flags)
        assert set(rows(HISTORY)) == history
    assert rows("SELECT subject, comments FROM subject_totals") == [("Tea", 2)]
    erased = rows("SELECT subject, SUM(erased) FROM subject_history GROUP BY 1 ORDER BY 1")
    assert erased == [("Milk", 2), ("Pot", 1), ("Tea", 4)]


def test_a_crash_or_a_second_run_meanwhile_counts_no_comment_twice(history, db, rows, monkeypatch):
    def erase_after_another_run(*arguments):
        monkeypatch.setattr(forgetting, "_erase", erase)
        with monkeypatch.context() as patch:
            patch.setattr(forgetting, "erase", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                forgetting.forget(db, OLD, keep_totals=True)
        forgetting.forget(db, OLD, keep_totals=True)
        erase(*arguments)

    erase = forgetting._erase
    monkeypatch.setattr(forgetting, "_erase", erase_after_another_run)
    forgetting.forget(db, OLD, keep_totals=True)
    assert set(rows(HISTORY)) == history


def test_nothing_is_kept_unasked_nor_of_a_thread_or_an_author(history, cli, db_url, rows, monkeypatch):
    assert "only for erasing by age" in cli("forget", "--thread", "4", "--keep-totals", "--db", db_url, code=1).output
    cli("forget", "--before", "2020-01-02", "--db", db_url)
    monkeypatch.setenv("THREADTONE_KEEP_TOTALS", "1")
    cli("forget", "--thread", "4", "--db", db_url)
    assert rows("SELECT * FROM kept_totals") == []
    cli("forget", "--before", "2021-01-01", "--db", db_url)
    assert rows("SELECT SUM(erased) FROM subject_history") == [(3,)]


def old_thread(step, name):
    post = Comment(id=name, thread_id=name, title="Tea", text="Tea is bad", created_at="2020-01-01")
    step.process([post, Comment(id=f"{name}-1", parent_id=name, text="Tea is fine", created_at="2020-01-02")])


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_its_work_grows_with_neither_the_comments_that_stay_nor_the_tombstones(db, step):
    def steps_to_erase(name):
        old_thread(step, name)
        steps.clear()
        assert forgetting.forget(db, OLD, keep_totals=True).comments == {"unknown": 2}
        return len(steps)

    steps = []
    event.listen(db.engine, "checkout", lambda raw, *_: raw.set_progress_handler(lambda: steps.append(1), 10))
    step.process([Comment(id="first", text="Tea is fine", created_at="2024-01-01")])
    few = steps_to_erase("a")
    step.process([Comment(id=n, text="Tea is fine", created_at="2024-01-01") for n in range(500)])
    save_comments(db, [Comment(id=f"gone{n}", deleted=True, created_at="2020-01-01") for n in range(500)])
    assert steps_to_erase("b") < few + 100


@pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
def test_postgresql_finds_the_old_comments_by_an_index(db, step):
    def explain(connection, cursor, statement, parameters, *_):
        if "LEAST" in statement:
            with cursor.connection.cursor() as own:
                own.execute("SET LOCAL enable_seqscan = off")
                plans.append(str(own.execute(f"EXPLAIN {statement}", parameters).fetchall()))

    plans = []
    old_thread(step, "a")
    event.listen(db.engine, "before_cursor_execute", explain)
    forgetting.find(db, OLD)
    assert re.search(r"comments_by_age.*Index Cond: [^)]*\) AND \(LEAST", plans.pop())
