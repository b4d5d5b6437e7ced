"""Keep what each label judged, and stop taking imported labels for random ones."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# An edit used to delete a label, so each stored one judged its comment's present text. One that is neither current
# nor a vote was overruled, by a label that may since have been withdrawn.
_KEEP = """
    INSERT INTO labels (result_pk, text, parent, title, parent_id, thread_id, outdated, overruled_by)
    SELECT pk, text, NULLIF(parent, ''),
           CASE WHEN parent_id IS NOT NULL OR SUBSTR(text, 1, LENGTH(title)) <> title THEN title END,
           parent_id, thread, FALSE,
           CASE WHEN NOT is_current AND made_by NOT LIKE '% (blind)' THEN COALESCE(later, 0) END
    FROM (
        SELECT r.pk, r.is_current, r.made_by, c.text, c.parent_id, c.thread, SUBSTR(p.text, 1, 1000) AS parent,
               SUBSTR(COALESCE(c.title, t.title, p.title), 1, 1000) AS title,
               (SELECT MIN(l.pk) FROM results l WHERE l.comment_pk = c.pk AND l.pk > r.pk AND l.source = 'person'
                AND l.made_by NOT LIKE '% (blind)') AS later
        FROM results r
        JOIN comments c ON c.pk = r.comment_pk
        LEFT JOIN comments p ON p.id = c.parent_id AND p.platform = c.platform
        LEFT JOIN threads t ON t.id = c.thread_id AND t.platform = c.platform
        WHERE r.source = 'person'
    ) judged
"""
# An import marked its comments as random unless the file denied it, and nothing says which labels it brought. But the
# review queue marks only test comments that the model has read, so any other marked comment came by an import.
# Then so may all that its first labeller has marked.
_DOUBT_IMPORTS = """
    UPDATE label_splits SET assumed = TRUE WHERE comment_pk IN (
        WITH firsts AS (
            SELECT s.comment_pk, s.split, r.made_by
            FROM label_splits s JOIN results r ON r.comment_pk = s.comment_pk
            WHERE s.sampled
              AND r.pk = (SELECT MIN(pk) FROM results WHERE comment_pk = s.comment_pk AND source = 'person')
        )
        SELECT comment_pk FROM firsts WHERE made_by IN ('import', 'import (blind)') OR made_by IN (
            SELECT made_by FROM firsts f WHERE split = 'train' OR NOT (
                EXISTS (SELECT 1 FROM results WHERE comment_pk = f.comment_pk AND source = 'model')
            )
        )
    )
"""


def upgrade() -> None:
    result = sa.ForeignKey("results.pk", ondelete="CASCADE")
    op.create_table(
        "labels",
        sa.Column("result_pk", _PK, result, primary_key=True, autoincrement=False),
        sa.Column("text", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("parent", "title", "parent_id", "thread_id")),
        sa.Column("outdated", sa.Boolean, nullable=False),
        sa.Column("overruled_by", _PK),
    )
    op.create_index("labels_by_parent", "labels", ["parent_id"])
    op.create_index("labels_by_thread", "labels", ["thread_id"])
    op.execute(_KEEP)
    op.add_column("label_splits", sa.Column("assumed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(_DOUBT_IMPORTS)
