"""The ledger of what a judge was asked, and what it proposes."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0018"
down_revision = "0017"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_JSON = sa.JSON().with_variant(JSONB(), "postgresql")


def upgrade() -> None:
    op.create_table(
        "judge_requests",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("model", "way")),
        sa.Column("asked", _JSON, nullable=False),
        sa.Column("cost", sa.Integer, nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("held_until", sa.DateTime(timezone=True)),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("input_tokens", "output_tokens")),
        sa.Index("judge_requests_by_time", "made_at"),
        sa.Index("judge_requests_by_hold", "held_until"),
    )
    comment, request = (sa.ForeignKey(key, ondelete="CASCADE") for key in ("comments.pk", "judge_requests.id"))
    op.create_table(
        "judge_entries",
        sa.Column("comment_pk", _PK, comment, primary_key=True, autoincrement=False),
        sa.Column("request_id", sa.Text, request, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("entry", "digest", "why")),
        sa.Column("outcome", sa.Text),
        sa.Index("judge_entries_by_request", "request_id"),
        sa.Index("judge_entries_by_digest", "digest"),
    )
    op.create_table(
        "judge_proposals",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("kind", "thing")),
        sa.Column("proposal", sa.Text),
    )
