"""SQLite's index of the words in the comments."""

import sqlalchemy as sa
from alembic import op

from threadtone.storage.db import postings

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        op.execute("DROP TABLE IF EXISTS word_index")
        op.execute("CREATE TABLE word_index (id INTEGER PRIMARY KEY, zeros BLOB, words TEXT, ends BLOB, places BLOB)")
        postings.add(connection, connection.execute(sa.text("SELECT pk, text, words FROM comments ORDER BY pk")))
