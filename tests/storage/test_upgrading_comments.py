"""What the migrations work out for the comments that the first release stored."""

from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from threadtone import Comment
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.db.database import Database
from threadtone.storage.db.schema import MIGRATIONS, VERSION_TABLE

STORED = """
    INSERT INTO comments (platform, id, thread_id, parent_id, title, text, deleted, precedence) VALUES
    ('x', 'post', 't', NULL, 'Pots', 'a', FALSE, {0}), ('x', 'reply', NULL, 'post', NULL, 'b', FALSE, {0}),
    ('x', 'deeper', NULL, 'reply', NULL, 'c', FALSE, {0}), ('y', 'orphan', NULL, 'reply', NULL, 'd', FALSE, {0})
"""


@contextmanager
def at_revision(db_url, revision):
    engine = create_engine(db_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, revision)
        yield connection
    engine.dispose()


def zero(connection):
    return "x'00'" if connection.dialect.name == "sqlite" else "'\\x00'"


def test_old_comments_get_their_threads_and_ages_and_old_unreadable_rows_their_owners(db_url):
    with at_revision(db_url, "0005") as connection:
        connection.exec_driver_sql(STORED.format(zero(connection)))
        connection.exec_driver_sql("UPDATE comments SET created_at = '1970-01-01 00:00:00.000000' WHERE id = 'post'")
        connection.exec_driver_sql("INSERT INTO threads VALUES ('t', 'x', 'Pots')")
        connection.exec_driver_sql("""INSERT INTO unreadable VALUES ('d', 's', 'r', '{"id": "gone', '2026-01-01')""")
        connection.exec_driver_sql("""INSERT INTO unreadable VALUES ('e', 's', 'r', '{"id": "a", "t', '2026-01-01')""")
    with Database(db_url) as db:
        save_comments(db, [Comment(platform="x", id="a", deleted=True)])
        with db.read() as connection:
            run = connection.exec_driver_sql
            threads = dict(run("SELECT id, thread FROM comments WHERE stored_at IS NOT NULL AND NOT deleted").all())
            assert threads == {"post": "t", "reply": "t", "deeper": "t", "orphan": "reply"}
            assert run("SELECT id FROM pending JOIN comments ON pk = comment_pk").scalars().all() == ["deeper"]
            assert run("SELECT digest FROM unreadable").scalars().all() == ["d"]


def test_titles_of_posts_that_were_deleted_earlier_go_and_those_of_others_go_with_them_later(db_url):
    broken = {
        "named": '{"id": "n", "thread_id": "p", "title": "Zebra", "text": "One',
        "reply": '{"id": "loose", "story_title": "Zebra", "text": "Two',
        "table": "t,q,Okapi,Three,",
    }
    with at_revision(db_url, "0030") as connection:
        run, rank = connection.exec_driver_sql, zero(connection)
        run(f"""
            INSERT INTO comments (platform, id, thread, parent_id, title, text, deleted, removed, withheld, precedence)
            VALUES ('x', 'p', 'p', NULL, NULL, '', TRUE, FALSE, NULL, {rank}),
            ('x', 'loose', 'p', 'p', 'Zebra', 'a', FALSE, FALSE, NULL, {rank}),
            ('x', 'hidden', 'p', 'p', NULL, '', TRUE, TRUE, '{{"text": "Hid", "title": "Zebra"}}', {rank}),
            ('x', 'q', 'q', NULL, 'Okapi', '', FALSE, FALSE, NULL, {rank})
        """)
        run("INSERT INTO threads VALUES ('q', 'x', 'Okapi')")
        for name, content in broken.items():
            id_ = "loose" if name == "reply" else name[0]
            run(f"INSERT INTO unreadable VALUES ('{name}', 's', 'r', '{content}', '2026-01-01', NULL, '{id_}')")

    def everything():
        with db.read() as connection:
            tables = (connection.exec_driver_sql(f"SELECT * FROM {name}") for name in ("comments", "unreadable"))
            return str([tuple(row) for table in tables for row in table])

    with Database(db_url) as db:
        assert [word for word in ("Zebra", "Okapi,", "One", "Two", "Hid") if word not in everything()] == ["Zebra"]
        save_comments(db, [Comment(platform="x", id="q", deleted=True)])
        assert ("Okapi" in everything(), "t,q,,Three," in everything()) == (False, True)
