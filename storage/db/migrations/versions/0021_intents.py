"""Count intents by subject and labelled comments, and count subtext and sarcasm from lower probabilities."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "intents",
        sa.Column("comment_pk", _PK, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("subject_key", "intent")),
    )
    op.create_index("intents_by_subject", "intents", ["subject_key", "intent"])
    op.add_column("stances", sa.Column("labelled", sa.Integer, nullable=False, server_default="0"))
    for name in ("subjects", "hours", "days", "platforms", "threads"):
        op.add_column(f"tally_{name}", sa.Column("labelled", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("INSERT INTO stale SELECT comment_pk FROM results EXCEPT SELECT comment_pk FROM stale")
