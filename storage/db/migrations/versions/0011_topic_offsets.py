"""Offsets beside the rows, and an outbox that fills only where a worker sends it."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "topic_offsets",
        sa.Column("consumer_group", sa.Text, primary_key=True),
        sa.Column("topic", sa.Text, primary_key=True),
        sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("topic_id", sa.Text, nullable=False),
        sa.Column("next_offset", sa.BigInteger, nullable=False),
    )
    # Every result used to be marked, so one without a mark has been sent, and the next must be too.
    op.execute(
        "INSERT INTO meta (name, value) SELECT 'output_sequence', '0' WHERE EXISTS (SELECT 1 FROM results r "
        "WHERE r.is_current AND NOT EXISTS (SELECT 1 FROM outbox o WHERE o.comment_pk = r.comment_pk))"
    )
