"""An index of the counts that writers have taken on."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    reserved = sa.text("reserved_until > 0")
    op.create_index("stale_reserved", "stale", ["comment_pk"], sqlite_where=reserved, postgresql_where=reserved)
