"""Processes reserve the queued comments that they analyse in the background."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("pending", sa.Column("reserved_until", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("pending_by_reservation", "pending", ["reserved_until"])
