"""The tables through which writers on PostgreSQL work side by side."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.create_table("name_locks", sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False))
    op.create_table(
        "uncounted",
        sa.Column("pk", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("comment_pks", sa.JSON().with_variant(JSONB, "postgresql"), nullable=False),
    )
