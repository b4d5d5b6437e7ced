"""A result has intents, and a stance on each name."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    for intent in ("request", "question", "problem"):
        op.add_column("results", sa.Column(intent, sa.Double))
    op.create_table(
        "name_stances",
        sa.Column("result_pk", _PK, sa.ForeignKey("results.pk", ondelete="CASCADE"), primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "name_key")),
        *(sa.Column(side, sa.Double, nullable=False) for side in ("positive", "negative", "neutral")),
    )
    op.create_index("name_stances_by_name", "name_stances", ["name_key"])
    op.add_column("stances", sa.Column("spelling", sa.Text))
