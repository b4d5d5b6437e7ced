import json
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from sqlalchemy import inspect, update

from threadtone import Comment
from threadtone.core.analysis import Analysis, Passage
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.results import save_label
from threadtone.storage.db.tables import comments, results
from threadtone.storage.erasure import sqlite_files

from fake import answer

pytestmark = pytest.mark.usefixtures("fake_loads")

OLD, NEW = "2020-01-01T00:00:00Z", datetime.now(UTC).isoformat()
FEED = [
    {"id": "post", "title": "Pots", "text": "Pots", "author": "one", "created_at": OLD},
    {"id": "a", "thread_id": "post", "parent_id": "post", "text": "Zyxt is vile", "author": "茶客", "created_at": OLD},
    {"id": "b", "thread_id": "post", "parent_id": "a", "text": "tea is fine", "author": "two", "created_at": OLD},
    {"id": "c", "parent_id": "b", "text": "milk is fine", "author": "two", "created_at": NEW},
    {"id": "far", "text": "tea is foul", "author": "two", "created_at": OLD},
    {"id": "undated", "text": "so"},
]
BROKEN = {
    "by name": json.dumps({"author": "茶客", "text": "Zyxt"})[:-1],
    "by id": '{"id": "a", "text": "Zyxt is',
    "by thread": '{"id": "z", "thread_id": "post", "te',
    "by time": '{"id": "y", "created_at": "2019-05-05", "observed_at": "2999-01-01", "te',
    "a mention": '{"id": "x", "parent_id": "a", "text": "as 茶客 said in a post',
}


@pytest.fixture
def forget(cli, db_url):
    def run(*flags, db=db_url, code=0):
        return cli("forget", "--db", db, *flags, code=code).output

    return run


@pytest.fixture
def load(cli, jsonl, db_url):
    return lambda *flags: cli("analyze", jsonl(*FEED, *BROKEN.values()), "--db", db_url, *flags)


@pytest.fixture
def erased(rows):
    def find():
        left = {content for (content,) in rows("SELECT content FROM unreadable")}
        ids = {id_ for (id_,) in rows("SELECT id FROM comments WHERE deleted")}
        return ids | {name for name, content in BROKEN.items() if content not in left}

    return find


@pytest.mark.parametrize(
    ("flags", "gone"),
    [
        (["--author", "茶客"], {"a", "by name", "by id"}),
        (["--thread", "post"], {"post", "a", "b", "c", "by id", "by thread"}),
        (["--older-than", "30d"], {"post", "a", "b", "far", "by id", "by time"}),
        (["--author", "two", "--before", "2021-01-01"], {"b", "far"}),
        (["--author", "two", "--platform", "other"], set()),
        (["--author", "two", "--dry-run"], set()),
    ],
)
def test_what_is_named_is_erased_and_nothing_else(load, forget, erased, flags, gone):
    load()
    forget(*flags)
    assert erased() == gone


def test_an_author_is_found_by_stored_hash_or_stored_name(load, forget, erased, rows, cli, jsonl, db_url):
    load()
    cli("analyze", jsonl({"id": "named", "text": "hi", "author": "one"}), "--author-names", "--db", db_url)
    forget("--author", rows("SELECT author FROM comments WHERE id = 'a'")[0][0])
    forget("--author", "one")
    assert erased() == {"a", "by name", "by id", "post", "named"}


def test_no_table_keeps_the_words_and_a_replay_does_not_bring_them_back(load, forget, db, rows, cli, jsonl, db_url):
    load()
    save_label(db, "unknown", "a", answer(Passage("Zyxt is vile")), "reviewer")
    assert ("vile",) in rows("SELECT label FROM themes")
    assert "1 await analysis" in forget("--author", "茶客")
    load()
    everything = [rows(f"SELECT * FROM {table}") for table in inspect(db.engine).get_table_names()]
    assert "zyxt" not in str(everything).lower()
    assert "vile" not in str(everything)
    assert "tea is fine" in str(everything)


@pytest.mark.parametrize(("flag", "hint"), [("--author", "account's id"), ("--thread", "not its address")])
def test_a_name_that_fits_nothing_gets_a_hint(load, forget, flag, hint):
    load()
    assert hint in forget(flag, "absent")


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_sqlites_files_keep_no_trace_while_another_program_has_them_open(load, forget, db):
    load()
    forget("--author", "茶客")
    assert b"Zyxt" not in b"".join(path.read_bytes() for path in Path().glob("*.db*"))


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_beside_a_reader_it_lets_writers_in_and_claims_nothing_until_the_files_are_clean(load, forget, db, monkeypatch):
    def write(_):
        with closing(sqlite3.connect(db.engine.url.database, timeout=0)) as writer:
            written.append(writer.execute("BEGIN IMMEDIATE"))
        monkeypatch.setattr(sqlite_files, "PATIENCE_SECONDS", 0)

    load()
    written = []
    monkeypatch.setattr(sqlite_files, "time", SimpleNamespace(monotonic=time.monotonic, sleep=write))
    with db.read() as reader:
        reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT * FROM comments").all()
        said = forget("--author", "茶客", code=1)
    assert (len(written), "Erased" in said, "still in the database's files" in said) == (1, False, True)
    assert "Erased" in forget("--author", "茶客")
    assert b"Zyxt" not in b"".join(path.read_bytes() for path in Path().glob("*.db*"))


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_no_copy_stays_in_the_gaps_of_sqlites_pages(db, forget):
    lengths = Random(1)
    for edit in range(4):
        texts = {n: f"{('kept', 'Zyxt')[n % 2]} " * lengths.randint(1, 90) for n in lengths.sample(range(900), 600)}
        save_comments(db, [Comment(id=n, text=text, author=text[:4], edited_at=edit) for n, text in texts.items()])
    forget("--author", "Zyxt")
    assert b"Zyxt" not in b"".join(path.read_bytes() for path in Path().glob("*.db*"))


def test_age_reaches_undated_and_wrongly_dated_comments_by_when_they_were_stored(cli, jsonl, db_url, forget, db):
    wrong = [{"created_at": "2099-01-01"}, {"created_at": "1970-01-02"}, {"observed_at": "1970-01-02"}]
    lines = ({"id": number, "text": "so", **times} for number, times in enumerate([{}, *wrong]))
    cli("analyze", jsonl(*lines), "--db", db_url)
    assert "Erased 0 comments" in forget("--older-than", "1d")
    with db.write() as connection:
        connection.execute(update(comments).values(stored_at=datetime.fromisoformat(OLD)))
    assert "Erased 4 comments" in forget("--older-than", "1d")


def test_a_text_that_a_rival_displaced_leaves_the_labels_with_its_author(step, forget, db, rows):
    post = Comment(id="1", title="Zyxt pots", text="Zyxt is vile", author="u", observed_at=60)
    step.process([post, Comment(id="2", parent_id="1", text="it is fine")])
    save_label(db, "unknown", "1", answer(Passage(post.text)), "reviewer")
    (opinion,) = answer(Passage("it is fine")).opinions
    save_label(db, "unknown", "2", Analysis((replace(opinion, about="Zyxt"),)), "reviewer")
    step.process([Comment(id="1", title="Pans", text="kept", author="v", observed_at=120)])
    save_label(db, "unknown", "1", Analysis(), "reviewer")
    forget("--author", "u")
    everything = [rows(f"SELECT * FROM {table}") for table in inspect(db.engine).get_table_names()]
    assert "zyxt" not in str(everything).lower()
    assert sorted(rows("SELECT text FROM labels")) == [("it is fine",), ("kept",)]


def test_a_removed_comment_and_a_rival_text_are_erased_with_their_author(step, forget, rows):
    step.process([Comment(id="1", text="Zyxt", author="u"), Comment(id="1", removed=True)])
    step.process([Comment(id="2", text="Zyxt", author="u"), Comment(id="2", text="kept", author="v", observed_at=60)])
    assert "Erased 1 comments (1 on unknown) and 1 unreadable" in forget("--author", "u")
    assert "Zyxt" not in str([rows("SELECT * FROM comments"), rows("SELECT * FROM unreadable")])


def test_age_spares_labelled_comments_and_their_context_unless_told(load, forget, erased, db, rows):
    load()
    ((pk,),) = rows("SELECT pk FROM comments WHERE id = 'b'")
    with db.write() as connection:
        connection.execute(update(results).filter_by(comment_pk=pk).values(source="person"))
    said = forget("--older-than", "1y")
    assert erased() == {"far", "by time"}
    assert "3 are spared" in said
    forget("--older-than", "1y", "--include-labelled")
    assert erased() >= {"post", "a", "b"}


def test_a_name_is_found_in_a_row_of_another_encoding(cli, forget, rows, db_url):
    Path("a.csv").write_bytes("id,author,text\n1,茶客,好\n2,other,fine\n".encode("gbk"))
    cli("analyze", "a.csv", "--db", db_url)
    assert "1 unreadable" in forget("--author", "茶客")
    assert rows("SELECT * FROM unreadable") == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Say what to forget"),
        (["--author", "", "--older-than", "1d"], "--author is empty"),
        (["--older-than", "3m"], "30d"),
        (["--older-than", "99999y"], "30d"),
        (["--before", "01/02/2026"], "2026-03-02"),
        (["--thread", "post"], "--platform"),
        (["--author", "one"], "--platform"),
    ],
)
def test_a_doubtful_request_erases_nothing(cli, jsonl, forget, rows, db_url, flags, message):
    cli("analyze", jsonl(FEED[0], FEED[0] | {"platform": "other"}), "--db", db_url)
    assert message in forget(*flags, code=1)
    assert rows("SELECT id FROM comments WHERE deleted") == []
