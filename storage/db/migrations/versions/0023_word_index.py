"""An index of the words in the comments."""

import sqlalchemy as sa
from alembic import op

from threadtone.core.words import stored_words
from threadtone.storage.comments.word_index import reindex

revision = "0023"
down_revision = "0022"

_NEXT = sa.text("SELECT pk, text FROM comments WHERE pk > :after ORDER BY pk LIMIT 500")
# The cost tells the planner that reading a comment's words is far slower than finding them in the index.
_FUNCTION = """
    CREATE FUNCTION threadtone_words(body text, words text) RETURNS tsvector
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 AS $$ BEGIN
        RETURN array_to_tsvector(array_remove(
            CASE WHEN words IS NULL THEN regexp_split_to_array(lower(body COLLATE "C"), '[^a-z0-9]+')
            ELSE string_to_array(words, ' ') END,
            ''
        ));
    END $$
"""


def upgrade() -> None:
    op.add_column("comments", sa.Column("words", sa.Text))
    connection, after = op.get_bind(), 0
    while rows := connection.execute(_NEXT, {"after": after}).all():
        if filled := [{"pk": pk, "words": words} for pk, text in rows if (words := stored_words(text)) is not None]:
            connection.execute(sa.text("UPDATE comments SET words = :words WHERE pk = :pk"), filled)
        after = rows[-1].pk
    if connection.dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE word_index USING fts5(words, content='', tokenize='ascii')")
        reindex(connection)
    else:
        op.execute(_FUNCTION)
        op.execute("CREATE INDEX word_index ON comments USING gin (threadtone_words(text, words))")
