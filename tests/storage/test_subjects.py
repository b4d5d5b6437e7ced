from datetime import date

import pytest
from oracle import FAMILY_TABLES

from threadtone import Analysis, Comment, Opinion, Span, ThreadtoneError
from threadtone.answers.subjects import remove_subject, save_subject, set_default_subject
from threadtone.core.names import name_key
from threadtone.core.settings import load_settings
from threadtone.core.subjects import Rules, Subject
from threadtone.storage.comments.results import save_label
from threadtone.storage.counts.time_zone import set_time_zone
from threadtone.storage.opening import database_from

QWEN = Subject("Qwen", ("qwen*",), ("qwen code",))
SMALL = Subject("Qwen3-30B", ("*30b*",), parent="Qwen")
TOTALS = "SELECT subject, comments, positive, negative FROM subject_totals ORDER BY comments DESC, LOWER(subject)"


@pytest.fixture
def launch(step):
    texts = ["qwen3 is good", "Qwen3-30B-A3B is bad and QWEN is sad", "30b is nice", "qwen-code is bad"]
    step.process([Comment(id=str(number), text=text) for number, text in enumerate(texts)])


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("ＱＷＥＮ 2.5", "qwen"),
        ("Qwen's", "qwen"),
        ("Qwen3 30B A3B", "qwen3-30b"),
        ("qwen-code", "qwencode"),
        ("Seed 30B", "seed"),
        ("my qwen", "myqwen"),
    ],
)
def test_a_name_goes_to_the_most_specific_subject(name, subject):
    assert Rules([QWEN, SMALL, Subject("Seed", ("seed-30b",))]).subject_of(name_key(name)) == subject


@pytest.mark.parametrize(
    ("pattern", "taken", "left"),
    [
        ("*gpt oss*", ("OpenAI's GPT-OSS-120B", "gptoss"), ("gpt 5",)),
        ("qwen*", ("Qwen3-8B", "Qwen 38B", "QWEN"), ("my qwen",)),
        ("120b*", ("120B", "120 b model"), ("20b",)),
        ("qwen3 8b*", ("Qwen3-8B-Instruct",), ("Qwen 38B",)),
        ("*.js", ("Node.js", "next js"), ("json",)),
        (".net*", (".NET 8",), ("Netflix",)),
        ("US", ("U.S.",), ("us",)),
        ("us", ("US", "us"), ("USA",)),
        ("US*", ("US", "USA"), ("bus",)),
    ],
)
def test_a_pattern_is_folded_as_names_are(pattern, taken, left):
    rules = Rules([Subject("Mine", (pattern,))])
    assert tuple(name for name in (*taken, *left) if rules.subject_of(name_key(name)) == "mine") == taken


def test_subjects_apply_with_no_model_and_roll_up(db, rows, model, launch):
    model.seen.clear()
    save_subject(db, SMALL)
    save_subject(db, QWEN)
    assert rows(TOTALS) == [("Qwen", 3, 2, 1), ("Qwen3-30B", 2, 1, 1), ("qwen-code", 1, 0, 1)]
    assert rows("SELECT * FROM attribution") == [(5, 4, 1, 0)]
    assert model.seen == []


def test_removing_subjects_brings_back_the_names(db, rows, launch):
    before = rows(TOTALS)
    save_subject(db, QWEN)
    save_subject(db, SMALL)
    remove_subject(db, "qwen")
    remove_subject(db, "Qwen3-30B")
    assert rows(TOTALS) == before


def test_a_threads_default_takes_only_opinions_that_name_nothing(db, step, rows):
    step.process([Comment(id="t", title="Launch", text="tea is good"), Comment(id="r", thread_id="t", text="awful")])
    save_label(db, "unknown", "r", Analysis((Opinion(Span(0, 5, "awful"), "negative", "negative"),)), "someone")
    assert rows("SELECT unattributed FROM attribution") == [(1,)]
    set_default_subject(db, "t", "Kettle")
    assert rows(TOTALS) == [("Kettle", 1, 0, 1), ("tea", 1, 1, 0)]
    remove_subject(db, "Kettle")
    assert rows("SELECT unattributed FROM attribution") == [(1,)]


def test_a_long_comment_and_a_loud_account_each_count_once(step, rows):
    loud = [Comment(id=str(number), author="loud", text="tea is bad " * 5) for number in range(4)]
    step.process([*loud, Comment(id="q", author="quiet", text="tea is good")])
    assert rows("SELECT opinions, comments, net, authors, net_by_author FROM subject_totals") == [(21, 5, -0.6, 2, 0)]


def test_days_and_hours_follow_the_time_zone(db, step, rows):
    step.process([Comment(id="1", text="tea is good", created_at="2026-03-01T20:10:00Z")])
    set_time_zone(db, "Asia/Kolkata")
    step.process([Comment(id="2", text="tea is good", created_at="2026-03-01T19:40:00Z")])
    assert [(str(day), n) for day, n in rows("SELECT day, comments FROM subject_days")] == [(str(date(2026, 3, 2)), 2)]
    assert [str(hour)[:16] for (hour,) in rows("SELECT hour FROM subject_hours")] == ["2026-03-01 19:30"]


def test_only_a_new_database_takes_the_zone_of_the_settings(cli, db_url, rows, jsonl, fake_loads, monkeypatch, caplog):
    file = jsonl({"id": "1", "text": "tea is good", "created_at": "2026-03-01T20:10:00Z"})
    monkeypatch.setenv("THREADTONE_DB", db_url)
    monkeypatch.setenv("THREADTONE_TIME_ZONE", "America/Lima")
    cli("sql", "SELECT 1")
    for zone in ("Asia/Kolkata", "America/Lima"):
        monkeypatch.setenv("THREADTONE_TIME_ZONE", zone)
        caplog.clear()
        cli("analyze", file)
        cli("sql", "SELECT 1")
        assert (cli("time-zone").stdout, str(*rows("SELECT day FROM subject_days")[0])) == (
            "Asia/Kolkata\n",
            "2026-03-02",
        )
    assert "threadtone time-zone America/Lima" in caplog.text
    assert "is not a time zone" in cli("time-zone", "Mars/Olympus", code=1).stderr
    cli("time-zone", "America/Lima")
    assert str(*rows("SELECT day FROM subject_days")[0]) == "2026-03-01"


def test_a_deletion_leaves_no_name_behind(step, rows):
    step.process([Comment(id="1", text="Secret is bad")])
    step.process([Comment(id="1", deleted=True)])
    for table in ("subjects", "spellings", "mentions", "stances", "tally_subjects", "tally_platforms", *FAMILY_TABLES):
        assert rows(f"SELECT * FROM {table}") == []


def test_an_upgrade_counts_what_awaits_it(db, db_url, rows, launch):
    before = rows(TOTALS)
    with db.write() as connection:
        for table in ("subjects", "spellings", "mentions", "stances", "tally_subjects", *FAMILY_TABLES):
            connection.exec_driver_sql(f"DELETE FROM {table}")
        connection.exec_driver_sql("INSERT INTO stale (comment_pk) SELECT pk FROM comments")
        connection.exec_driver_sql("UPDATE meta SET value = 'older' WHERE name = 'schema'")
    database_from(load_settings(db=db_url)).close()
    assert rows(TOTALS) == before


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        (Subject("Qwen", parent="Qwen3-30B"), "under itself"),
        (Subject("Loop", parent="loop"), "under itself"),
        (Subject(" "), "needs a name"),
        (Subject("All", ("*-*",)), "no letters"),
        (Subject("x" * 201), "at most"),
    ],
)
def test_a_subject_that_makes_no_sense_is_refused(db, rows, subject, message):
    save_subject(db, SMALL)
    with pytest.raises(ThreadtoneError, match=message):
        save_subject(db, subject)
    assert rows("SELECT COUNT(*) FROM subjects") == [(2,)]


def test_the_commands_declare_suggest_and_remove(cli, db_url, launch):
    assert "qwen-code" in cli("subjects", "add", "Qwen", "--match", "qwen*", "--db", db_url).stdout
    assert "qwen-code" not in cli("subjects", "add", "Qwen", "--exclude", "qwen code", "--db", db_url).stdout
    declared, _, suggested = cli("subjects", "list", "--db", db_url).stdout.partition("commonest")
    assert ("qwen*" in declared, "30b" in suggested, "60%" in suggested) == (True, True, True)
    cli("subjects", "default", "0", "Qwen", "--db", db_url)
    assert "Did you mean Qwen?" in cli("themes", "show", "Qwan", "--db", db_url, code=1).stderr
    cli("subjects", "remove", "Qwen", "--db", db_url)
    assert "not a declared subject" in cli("subjects", "remove", "Qwen", "--db", db_url, code=1).stderr


def test_an_unknown_time_zone_is_refused(cli, monkeypatch):
    monkeypatch.setenv("THREADTONE_TIME_ZONE", "Mars/Olympus")
    assert "is not a time zone" in cli("subjects", "list", code=1).stderr
