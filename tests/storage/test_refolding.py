"""What was counted while names folded further, and any time was believed, ends as if it were counted today."""

from importlib import import_module

import regex
from alembic.migration import MigrationContext
from alembic.operations import Operations
from oracle import FAMILY_TABLES

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import save_subject, set_default_subject
from threadtone.core import names
from threadtone.core.subjects import Subject
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.results import save_label
from threadtone.storage.counts import recount, stances
from threadtone.storage.db.database import Database

NAMES = ("Qwen3-8B", "Qwen 38B", "Qwen3-8B-Chat", "US", "us", "Llama 370B", "Gemma3 4B", "Gemma 34B", "GPT-5", None)
READ = ("subjects", "thread_subjects", "spellings", "opinions", "mentions", "tally_subjects", "tally_days")


def fill(db):
    for n, name in enumerate(NAMES):
        year = (1970, 2099, 2026)[n % 3]
        save_comments(db, [Comment(id=n, thread_id="t", text="good", created_at=f"{year}-01-01T00:00Z")])
        opinion = Opinion(Span(0, 4, "good"), "positive", "positive", about=name, compared_to=NAMES[n - 3])
        save_label(db, "unknown", str(n), Analysis((opinion,)), "someone")
    save_subject(db, Subject("Qwen3-8B", ("qwen3 8b*",), parent="Qwen3-2507"))
    save_subject(db, Subject("Llama3-70B"))
    set_default_subject(db, "t", "US")


def contents(db):
    with db.read() as connection:
        return {table: sorted(map(str, connection.exec_driver_sql(f"SELECT * FROM {table}"))) for table in READ}


def forget_keys():
    names.name_key.cache_clear()
    recount._rules.cache_clear()


def test_the_migration_parts_names_keeps_declared_subjects_and_drops_wrong_days(db, new_db_url, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(names, "_BETWEEN_NUMBERS", regex.compile("(?!)"))
        earlier.setattr(names, "_CAPITALS", ())
        earlier.setattr(stances, "is_credible", bool)
        forget_keys()
        fill(db)
    forget_keys()
    with Database(new_db_url()) as fresh:
        fill(fresh)
        wanted = contents(fresh)
    assert all(contents(db)[table] != wanted[table] for table in READ)

    with db.write() as connection, Operations.context(MigrationContext.configure(connection)):
        import_module("threadtone.storage.db.migrations.versions.0010_names_and_dates").upgrade()
        # As the later migration that brings families leaves it.
        for table in (*FAMILY_TABLES, "stale"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
        connection.exec_driver_sql("INSERT INTO stale (comment_pk) SELECT pk FROM comments")
    recount.finish_recount(db)
    assert contents(db) == wanted
