"""SQLite's index of the words in the comments, and three that cover its counts."""

import sqlalchemy as sa
from alembic import op

from threadtone.storage.db import postings

revision = "0027"
down_revision = "0026"

_COVERING = {
    "intents_by_subject": "intents (subject_key, intent, comment_pk)",
    "name_uses_by_name": "name_uses (key, comment_pk, own)",
    "stances_by_subject": """stances (
        subject_key, created_at, comment_pk, hour, platform, voice,
        opinions, sign, worded_sign, subtext, sarcastic, labelled, confidence
    )""",
}


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        op.execute("DROP TABLE IF EXISTS word_index")
        op.execute("CREATE TABLE word_index (id INTEGER PRIMARY KEY, zeros BLOB, words TEXT, ends BLOB, places BLOB)")
        postings.add(connection, connection.execute(sa.text("SELECT pk, text, words FROM comments ORDER BY pk")))
        for name, columns in _COVERING.items():
            op.drop_index(name)
            op.execute(f"CREATE INDEX {name} ON {columns}")
