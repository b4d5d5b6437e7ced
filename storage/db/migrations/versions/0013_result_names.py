"""A result says which names its comment has, and which of the things that it judges are common nouns."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "result_names",
        sa.Column("result_pk", _PK, sa.ForeignKey("results.pk", ondelete="CASCADE"), primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "name_key")),
        sa.Column("is_noun", sa.Boolean, nullable=False),
    )
    op.create_index("result_names_by_name", "result_names", ["name_key"])
