"""A model says which stance labels there were when it was trained."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("model_versions", sa.Column("last_reading", sa.BigInteger, nullable=False, server_default="0"))
