"""The words of the comments, and PostgreSQL's index of them."""

import sqlalchemy as sa
from alembic import op

from threadtone.core.words import stored_words

revision = "0023"
down_revision = "0022"

_NEXT = sa.text("SELECT pk, text FROM comments WHERE pk > :after AND text != '' ORDER BY pk LIMIT 500")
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
    connection, after = op.get_bind(), 0
    op.add_column("comments", sa.Column("words", sa.Text))
    while rows := connection.execute(_NEXT, {"after": after}).all():
        found = [(pk, text, stored_words(text)) for pk, text in rows]
        if stored := [{"pk": pk, "words": words} for pk, _, words in found if words is not None]:
            connection.execute(sa.text("UPDATE comments SET words = :words WHERE pk = :pk"), stored)
        after = rows[-1].pk
    if connection.dialect.name == "postgresql":
        op.execute(_FUNCTION)
        # Every search reads the list of new entries, and the writer that fills it waits until it is sorted in.
        op.execute(
            "CREATE INDEX word_index ON comments USING gin (threadtone_words(text, words)) "
            "WITH (gin_pending_list_limit = 512)"
        )
