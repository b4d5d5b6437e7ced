"""People and judges label stances on subjects, and audits draw comments for them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0014"
down_revision = "0013"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_JSON = sa.JSON().with_variant(JSONB(), "postgresql")


def _comment(primary_key: bool) -> sa.Column[int]:
    target = sa.ForeignKey("comments.pk", ondelete="CASCADE")
    return sa.Column("comment_pk", _PK, target, primary_key=primary_key, nullable=False, autoincrement=False)


def upgrade() -> None:
    words = ("subject_key", "subject", "stance", "source", "made_by", "text")
    op.create_table(
        "stance_labels",
        sa.Column("pk", _PK, primary_key=True),
        _comment(primary_key=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in words),
        sa.Column("topics", _JSON),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_current", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("stance_labels_by_comment", "stance_labels", ["comment_pk", "subject_key"])
    op.create_index("stance_labels_by_subject", "stance_labels", ["subject_key"])
    op.create_table(
        "audit_draws",
        sa.Column("pk", _PK, primary_key=True),
        sa.Column("subject_key", sa.Text, nullable=False),
        sa.Column("rate", sa.Double, nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit_frame",
        sa.Column("subject_key", sa.Text, primary_key=True),
        _comment(primary_key=True),
        sa.Column("first_draw", _PK, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("weight", "positive", "negative", "neutral")),
    )
    op.create_index("audit_frame_by_comment", "audit_frame", ["comment_pk"])
    op.create_table(
        "audit_picks",
        sa.Column("subject_key", sa.Text, primary_key=True),
        _comment(primary_key=True),
        sa.Column("draw_pk", _PK, nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("asked", sa.Boolean, nullable=False),
    )
    op.create_index("audit_picks_by_comment", "audit_picks", ["comment_pk"])
