"""Splits, the model registry, evaluations and drift checks."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0004"
down_revision = "0003"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_JSON = sa.JSON().with_variant(JSONB, "postgresql")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    label = sa.text("source = 'person'")
    op.create_index("results_by_people", "results", ["comment_pk"], sqlite_where=label, postgresql_where=label)
    comment = sa.ForeignKey("comments.pk", ondelete="CASCADE")
    op.create_table(
        "label_splits",
        sa.Column("comment_pk", _PK, comment, primary_key=True, autoincrement=False),
        sa.Column("split", sa.Text, nullable=False),
        sa.Column("sampled", sa.Boolean, nullable=False),
    )
    op.create_table(
        "model_files",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "model_versions",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("parent", sa.Text),
        sa.Column("networks", _JSON, nullable=False),
        sa.Column("data_fingerprint", sa.Text),
        sa.Column("recipe", _JSON),
        sa.Column("last_label", sa.BigInteger, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
    )
    op.create_table(
        "promotions",
        sa.Column("pk", _PK, primary_key=True),
        sa.Column("versions", _JSON, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("made_at", _TIME, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "evaluations",
        sa.Column("pk", _PK, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("baseline", sa.Text),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("figures", _JSON, nullable=False),
        sa.Column("test_fingerprint", sa.Text, nullable=False),
        sa.Column("made_at", _TIME, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "drift_checks",
        sa.Column("pk", _PK, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("drifted", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("measures", _JSON, nullable=False),
        sa.Column("made_at", _TIME, nullable=False),
        sqlite_autoincrement=True,
    )
