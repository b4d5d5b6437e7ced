import re
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pkgutil import iter_modules

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from threadtone import Comment, ThreadtoneError, storage
from threadtone.answers.sql import run_query
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.db.bulk import insert_rows
from threadtone.storage.db.database import Database
from threadtone.storage.db.schema import VERSION_TABLE
from threadtone.storage.db.sql import among
from threadtone.storage.db.tables import metadata, threads


@pytest.fixture
def _quick_migrations():
    """Here every database goes through Alembic."""


def execute(db, *statements):
    with db.write() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_build_exactly_the_tables(db):
    for module in iter_modules(storage.db.__path__):
        import_module(f"threadtone.storage.db.{module.name}")
    import_module("threadtone.storage.cursors")
    import_module("threadtone.storage.searches")
    with db.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        # These are another thing on each database, and only their migrations declare them.
        differences = map(str, compare_metadata(context, metadata))
        assert [
            each
            for each in differences
            if not re.search("word_index|comments_by_age|(stances|intents)_by_subject|uses_by_name", each)
        ] == []


def test_opinion_facts_keeps_its_public_columns(db):
    public = "platform comment_id holder target expression expression_start expression_end polarity meant about"
    assert {column["name"] for column in inspect(db.engine).get_columns("opinion_facts")} >= set(public.split())


def test_any_text_is_written_in_bulk_and_found_as_it_is(db):
    with db.write() as connection:
        for odd in ("", "null", "NULL", " a, b ", "{a}", "[1]", "it's 50%s", 'a "b"', "a\\n", "\n", "好😀"):
            insert_rows(connection, threads, [(odd, "x", odd)])
            assert connection.execute(threads.select().where(among(threads.c.id, [odd]))).all() == [(odd, "x", odd)]


def test_sqlite_uses_a_write_ahead_log():
    with Database("a.db") as db, db.read() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_writers_that_open_a_new_database_at_once_share_one_author_key(db_url):
    def hashed(_):
        with Database(db_url) as db:
            return db.stored_author("reddit", "account")

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(hashed, range(4)))) == 1


def test_authors_are_hashed_with_each_databases_own_key(db, rows, new_db_url):
    save_comments(db, [Comment(id="1", platform="a", author="account")])
    with Database(new_db_url()) as other:
        assert rows("SELECT author FROM comments") == [(db.stored_author("a", "account"),)]
        assert db.stored_author("a", "account") not in ("account", other.stored_author("a", "account"))


def test_an_upgrade_remakes_the_views_and_keeps_rows_and_key(db, db_url, rows):
    save_comments(db, [Comment(id="1", text="kept")])
    execute(db, "UPDATE meta SET value = 'older' WHERE name = 'schema'", "DROP VIEW comment_facts")
    with Database(db_url) as upgraded:
        assert upgraded.stored_author("a", "b") == db.stored_author("a", "b")
    assert rows("SELECT text FROM comment_facts") == [("kept",)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"INSERT INTO {VERSION_TABLE} VALUES ('future')", "newer threadtone"),
        (f"DROP TABLE {VERSION_TABLE}", "another program"),
    ],
)
def test_a_database_that_this_release_does_not_know_is_refused(db, db_url, statement, message):
    execute(db, "UPDATE meta SET value = 'other' WHERE name = 'schema'", statement)
    with pytest.raises(ThreadtoneError, match=message):
        Database(db_url)


def test_a_query_cannot_write_and_leaves_the_connection_writable(db, rows):
    save_comments(db, [Comment(id="1")])
    with pytest.raises(ThreadtoneError, match=r"read-?only"), run_query(db, "DELETE FROM comments RETURNING id"):
        pass
    save_comments(db, [Comment(id="2")])
    assert rows("SELECT COUNT(*) FROM comments") == [(2,)]
