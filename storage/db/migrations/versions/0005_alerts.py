"""The episodes of alerts, and who has been told of each."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pk, time = sa.BigInteger().with_variant(sa.Integer, "sqlite"), sa.DateTime(timezone=True)
    op.create_table(
        "alert_episodes",
        sa.Column("pk", pk, primary_key=True),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("started_at", time, nullable=False),
        sa.Column("raised_at", time, nullable=False),
        sa.Column("ended_at", time),
    )
    op.create_index("alert_episodes_by_rule", "alert_episodes", ["rule", "pk"])
    op.create_table(
        "alert_deliveries",
        sa.Column("episode_pk", pk, sa.ForeignKey("alert_episodes.pk"), primary_key=True, autoincrement=False),
        sa.Column("target", sa.Text, primary_key=True),
        sa.Column("held_until", time),
        sa.Column("sent_at", time),
    )
