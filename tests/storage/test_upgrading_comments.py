"""What the migrations work out for the comments that the first release stored."""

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


def test_old_comments_get_their_threads_and_ages_and_old_unreadable_rows_their_owners(db_url):
    engine = create_engine(db_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0005")
        connection.exec_driver_sql(STORED.format("x'00'" if engine.name == "sqlite" else "'\\x00'"))
        connection.exec_driver_sql("UPDATE comments SET created_at = '1970-01-01 00:00:00.000000' WHERE id = 'post'")
        connection.exec_driver_sql("INSERT INTO threads VALUES ('t', 'x', 'Pots')")
        connection.exec_driver_sql("""INSERT INTO unreadable VALUES ('d', 's', 'r', '{"id": "gone', '2026-01-01')""")
        connection.exec_driver_sql("""INSERT INTO unreadable VALUES ('e', 's', 'r', '{"id": "a", "t', '2026-01-01')""")
    engine.dispose()
    with Database(db_url) as db:
        save_comments(db, [Comment(platform="x", id="a", deleted=True)])
        with db.read() as connection:
            run = connection.exec_driver_sql
            threads = dict(run("SELECT id, thread FROM comments WHERE stored_at IS NOT NULL AND NOT deleted").all())
            assert threads == {"post": "t", "reply": "t", "deeper": "t", "orphan": "reply"}
            assert run("SELECT id FROM pending JOIN comments ON pk = comment_pk").scalars().all() == ["deeper"]
            assert run("SELECT digest FROM unreadable").scalars().all() == ["d"]
