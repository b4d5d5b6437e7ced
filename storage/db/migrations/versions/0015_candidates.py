"""What each comment names, and which comments have a stance on a thing that their context does not name."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "namings",
        sa.Column("comment_pk", _PK, primary_key=True, autoincrement=False),
        sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("thread_id", "platform")),
        sa.Column("lot", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("subject_key", "name")),
    )
    op.create_index("namings_in_order", "namings", ["thread_id", "platform", "lot", "place"])
    op.create_table(
        "unnamed_stances",
        sa.Column("comment_pk", _PK, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("thread_id", "platform")),
        sa.Column("community_key", sa.Text),
    )
    op.create_index("unnamed_stances_by_thread", "unnamed_stances", ["thread_id", "platform"])
    op.create_index("unnamed_stances_by_community", "unnamed_stances", ["community_key"])
