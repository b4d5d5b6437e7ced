"""An index of the counts that writers have taken on, and none of the mentions' voices, which the stances have too."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    op.drop_index("mentions_by_voice")
    reserved = sa.text("reserved_until > 0")
    op.create_index("stale_reserved", "stale", ["comment_pk"], sqlite_where=reserved, postgresql_where=reserved)
