"""The tables through which writers on PostgreSQL work side by side."""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    op.create_table("name_locks", sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False))
    op.create_table(
        "ungrouped",
        sa.Column("pk", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("usage", sa.JSON, nullable=False),
        sa.Column("reserved_until", sa.BigInteger, nullable=False),
    )
    op.add_column("stale", sa.Column("reserved_until", sa.BigInteger, nullable=False, server_default="0"))
