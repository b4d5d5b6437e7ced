"""An opinion has a topic, and the model's vector for it."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    for name in ("topic", "topic_code"):
        op.add_column("opinions", sa.Column(name, sa.Text))
